package schema

import (
	"fmt"
	"math"
	"strconv"

	"cuelang.org/go/cue/token"
)

// A Form is the one shape that a value has once it is normalised, however a spec may write it.
type Form struct {
	Type ValueType
	// Fields are the named members of a struct.
	Fields Fields
	// Element is each member of a list, or of a struct with free keys.
	Element *Form
}

// A ValueType is one type of JSON value.
type ValueType int

// The types.
const (
	Any ValueType = iota
	Text
	Integer
	Number
	Bool
	List
	Struct
)

func (t ValueType) String() string {
	return [...]string{"a value", "a string", "an integer", "a number", "a boolean", "a list", "a struct"}[t]
}

var (
	identTypes   = map[string]ValueType{"string": Text, "int": Integer, "number": Number, "bool": Bool}
	literalTypes = map[token.Token]ValueType{token.STRING: Text, token.INT: Integer, token.FLOAT: Number, token.TRUE: Bool, token.FALSE: Bool}
)

// normalOf picks between two forms that a type allows: a struct, or else a list, or else the first.
func normalOf(first, second *Form) *Form {
	holdsMore := second.Type >= List && second.Type > first.Type
	if first.Type == Any || holdsMore {
		return second
	}
	return first
}

// Member returns the form of a struct's member, or nil if it has no such member.
func (f *Form) Member(key string) *Form {
	if field := f.Fields.Get(key); field != nil && !field.Short {
		return field.Form
	}
	return f.Element
}

func (f *Form) admits(value any) bool {
	switch v := value.(type) {
	case string:
		return f.Type == Text
	case float64:
		return f.Type == Number || f.Type == Integer && v == math.Trunc(v)
	case bool:
		return f.Type == Bool
	case []any:
		return f.Type == List
	case Props:
		return f.Type == Struct
	}
	return value == nil
}

func (f *Form) fits(value any, at Path) error {
	if f.Type == Any {
		return nil
	}
	if !f.admits(value) {
		return fmt.Errorf("%s is not %s", at, f.Type)
	}
	list, _ := value.([]any)
	for i, item := range list {
		if err := f.Element.fits(item, at.below(strconv.Itoa(i))); err != nil {
			return err
		}
	}
	members, _ := value.(Props)
	for _, key := range SortedKeys(members) {
		member := f.Member(key)
		if member == nil {
			return fmt.Errorf("%s is not a field", at.below(key))
		}
		if err := member.fits(members[key], at.below(key)); err != nil {
			return err
		}
	}
	return nil
}
