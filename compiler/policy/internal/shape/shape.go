// Package shape describes what a rule can find in a plan, so that a rule which
// could never match is refused, and turns a plan's parts into values of those shapes.
package shape

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
)

// A Shape describes the values that can stand at one place.
type Shape struct {
	Types cue.Kind
	// Kind is the value of the field "kind" in a struct that belongs to one kind.
	Kind string
	// Fields are the members of a struct with fixed keys.
	Fields map[string]Set
	// Element is each member of a list, or of a struct with free keys.
	Element Set
	// Keys are the free keys that are known to have a meaning.
	Keys []string
	// Spell, with Keys, returns what a plan holds where a spec gives a key that value.
	Spell func(key, value string) string
	// spelled is Spell for the key that leads to this string.
	spelled func(value string) string
	// Words, if there are any, are all the strings that can occur.
	Words []string
	// Within, for a string that is a field path, is what the path leads into.
	Within Set
}

// A Set holds the alternatives for one place, such as one shape for each kind.
type Set []*Shape

// A Mismatch says why something can never be found in a plan.
type Mismatch struct{ Message, Hint string }

func of(types cue.Kind) Set { return Set{{Types: types}} }

// Text is any string.
func Text() Set { return of(cue.StringKind) }

// Types returns every type that a value can have.
func (s Set) Types() (types cue.Kind) {
	for _, shape := range s {
		types |= shape.Types
	}
	return types
}

// Words returns every string that can occur, or nil if any can.
func (s Set) Words() []string {
	var words []string
	for _, shape := range s {
		if shape.Types&cue.StringKind != 0 && shape.Words == nil {
			return nil
		}
		words = append(words, shape.Words...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// Names returns the fixed keys, and whether there can be others.
func (s Set) Names() (names []string, open bool) {
	var all []map[string]Set
	for _, shape := range s {
		all = append(all, shape.Fields)
		takesAnyKey := shape.Types&cue.StructKind != 0 && shape.Fields == nil
		open = open || takesAnyKey
	}
	return schema.SortedKeys(all...), open
}

// Elements returns the shapes of the members of those containers.
func (s Set) Elements(containers cue.Kind) (elements Set) {
	for _, shape := range s {
		switch {
		case shape.Types == cue.TopKind:
			return Set{shape}
		case shape.Types&containers != 0:
			elements = append(elements, shape.Element...)
			for _, name := range schema.SortedKeys(shape.Fields) {
				elements = append(elements, shape.Fields[name]...)
			}
		}
	}
	return elements
}

// Field returns the shapes of a struct's member, or why there is no such member.
func (s Set) Field(name string) (Set, *Mismatch) {
	var found Set
	for _, shape := range s {
		switch {
		case shape.Types == cue.TopKind:
			return Set{shape}, nil
		case shape.Fields != nil:
			found = append(found, shape.Fields[name]...)
		case slices.Contains(shape.Keys, name):
			found = append(found, &Shape{Types: cue.StringKind, spelled: func(value string) string { return shape.Spell(name, value) }})
		case shape.Types&cue.StructKind != 0:
			found = append(found, shape.Element...)
		}
	}
	if meant := s.nearMiss(name); meant != "" {
		return nil, &Mismatch{"the key is nearly, but not quite, one that the platform knows", fmt.Sprintf("did you mean %q? If not, match it with [=~%q]", meant, "^"+regexp.QuoteMeta(name)+"$")}
	}
	if len(found) > 0 {
		return found, nil
	}
	if s.Types()&cue.StructKind == 0 {
		return nil, s.Clash(cue.StructKind)
	}
	names, _ := s.Names()
	return nil, &Mismatch{s.lacksField(), schema.Suggest(name, names)}
}

// nearMiss returns the known key that name is a typo of. Keys such as ipv4.nat and ipv6.nat differ on purpose.
func (s Set) nearMiss(name string) string {
	var known []string
	for _, shape := range s {
		known = append(known, shape.Keys...)
	}
	if slices.Contains(known, name) {
		return ""
	}
	digits := strings.NewReplacer("4", "", "6", "")
	otherFamily := func(key string) bool { return digits.Replace(key) == digits.Replace(name) }
	return schema.NearMissWithin(2, name, slices.DeleteFunc(known, otherFamily))
}

func (s Set) lacksField() string {
	var kinds []string
	for _, shape := range s {
		if !slices.Contains(kinds, shape.Kind) {
			kinds = append(kinds, shape.Kind)
		}
	}
	switch {
	case slices.Contains(kinds, ""):
		return "a plan has no such field here"
	case len(kinds) == 1:
		return "in a plan, " + kinds[0] + " has no such field"
	}
	return "in a plan, no kind that the rule applies to has such a field"
}

// Clash says why no value is of one of the wanted types; it is nil if one can be.
func (s Set) Clash(wanted cue.Kind) *Mismatch {
	have := s.Types()
	if have&wanted != 0 {
		return nil
	}
	mismatch := &Mismatch{
		Message: fmt.Sprintf("the plan has %s here, and the rule expects %s", Describe(have), Describe(wanted)),
		Hint:    "rules see the normalised form that plan compile prints",
	}
	switch {
	case have == cue.StringKind && wanted&cue.BoolKind != 0:
		mismatch.Hint = `write "true" or "false", in quotes`
	case have == cue.StringKind && wanted&cue.NumberKind != 0:
		mismatch.Hint = "write the number in quotes, or use a bound such as >=2"
	case have == cue.StringKind && wanted == cue.StructKind:
		mismatch.Hint = `a key with dots in it goes in quotes, as in config: "limits.cpu"`
	case have == cue.ListKind:
		mismatch.Hint = "match the elements of a list with [...PATTERN]"
	}
	return mismatch
}

// Word says why a string can never occur; it is nil if it can.
func (s Set) Word(word string) *Mismatch {
	if words := s.Words(); len(words) > 0 && !slices.Contains(words, word) {
		return &Mismatch{fmt.Sprintf("%q never occurs here", word), schema.Suggest(word, words)}
	}
	for _, shape := range s {
		if shape.spelled != nil && shape.spelled(word) != word {
			return &Mismatch{fmt.Sprintf("%q never occurs here", word), fmt.Sprintf("a plan spells it %q", shape.spelled(word))}
		}
	}
	var within Set
	for _, shape := range s {
		if shape.Within == nil {
			return nil
		}
		within = append(within, shape.Within...)
	}
	path, err := schema.ParsePath(word)
	if err != nil {
		return &Mismatch{err.Error(), `write it as the plan does, such as "config.\"limits.cpu\""`}
	}
	for _, key := range path {
		// In a list, a path selects an element by its name or index.
		inner, mismatch := within.Field(key)
		within = append(inner, within.Elements(cue.ListKind)...)
		if len(within) == 0 {
			return &Mismatch{fmt.Sprintf("no change has the path %s", word), mismatch.Hint}
		}
	}
	return nil
}

// Describe names types in words.
func Describe(types cue.Kind) string {
	var names []string
	for _, entry := range []struct {
		kind cue.Kind
		name string
	}{
		{cue.StringKind, "a string"}, {cue.NumberKind, "a number"}, {cue.BoolKind, "a boolean"},
		{cue.ListKind, "a list"}, {cue.StructKind, "a struct"}, {cue.NullKind, "null"}, {cue.BytesKind, "bytes"},
	} {
		if types&entry.kind != 0 {
			names = append(names, entry.name)
		}
	}
	return strings.Join(names, " or ")
}

// TypeOf returns the type of a JSON value.
func TypeOf(value any) cue.Kind {
	switch value.(type) {
	case string:
		return cue.StringKind
	case float64:
		return cue.NumberKind
	case bool:
		return cue.BoolKind
	case []any:
		return cue.ListKind
	case schema.Props:
		return cue.StructKind
	}
	return cue.NullKind
}
