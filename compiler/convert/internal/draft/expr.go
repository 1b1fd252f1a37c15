// Package draft is the spec that a converter writes: CUE expressions that remember where they came from.
//
// What has no counterpart becomes a [Gap], which a converter passes on like any value. When the spec is printed,
// the nearest [Entry] around it that has a place turns into a comment, and is reported as left out.
package draft

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/input"
)

// An Expr is a CUE expression. nil is null, and an entry with that value is not written unless it is Kept.
type Expr interface{ isExpr() }

// A Text is taken literally, even where it holds "${{".
type Text string

// A Number is spelled as in CUE.
type Number string

// A Bool is true or false.
type Bool bool

// A Name is a label that code can refer to, such as that of a hidden field or a definition.
type Name string

// A Secret is a reference to one, such as "env.TOKEN".
type Secret struct{ Name Expr }

// A Concat is a text that is made of parts. Make one with [Join].
type Concat []Expr

// A List holds entries without keys.
type List struct{ Entries []*Entry }

// A Struct holds entries in the order in which they are written.
type Struct struct{ Entries []*Entry }

// A Choice is one of two values. Make one with [If].
type Choice struct{ Condition, Then, Else Expr }

// A Type says what a [Code] gives, if that is known.
type Type int

// The types of values.
const (
	AnyType Type = iota
	TextType
	NumberType
	BoolType
	ListType
	StructType
)

// Code is any other expression. Each %s of its Format stands for one of its Args.
// It may call the packages in [imports], and name a variable that [Variable] gave.
type Code struct {
	Type   Type
	Format string
	Args   []Expr
	// Parameter is the one whose value this is, if any.
	Parameter *Parameter
}

// A Gap stands for what cannot be converted. Why is a clause such as "OS::Heat::WaitCondition has no counterpart".
type Gap struct {
	At  input.Place
	Why string
}

// A Flawed value is written, although a part of it was left out.
type Flawed struct {
	Value Expr
	Gap   Gap
}

// A Handle is a value together with what a converter knows of it, such as the resource whose id it is.
type Handle struct {
	Value Expr
	Of    any
}

func (Text) isExpr()    {}
func (Number) isExpr()  {}
func (Bool) isExpr()    {}
func (Name) isExpr()    {}
func (Secret) isExpr()  {}
func (Concat) isExpr()  {}
func (*List) isExpr()   {}
func (*Struct) isExpr() {}
func (Choice) isExpr()  {}
func (Code) isExpr()    {}
func (Gap) isExpr()     {}
func (Flawed) isExpr()  {}
func (Handle) isExpr()  {}

// An Entry is a field of a struct or an item of a list.
type Entry struct {
	// Key names a field. Label is used in its place: a [Name], or a text that is computed.
	Key   string
	Label Expr
	Value Expr
	// Clauses are the "if" and "for" that the entry stands under.
	Clauses   []Expr
	Doc       string
	Attribute string
	// At is the entry's source. Without one it cannot be left out, and takes what encloses it along.
	At input.Place
	// Name is what the source calls it, for messages.
	Name string
	// Kept says that a null is written, Apart that a blank line comes first, and Embeds that the value stands without a key.
	Kept, Apart, Embeds bool

	// MayLack says that the field adds to one that some values of the parameters do not make, so a trial does not insist on it.
	MayLack bool

	// refusal is why the compiler did not take it.
	refusal string
}

// Codef returns the code of a type.
func Codef(t Type, format string, args ...Expr) Code {
	return Code{Type: t, Format: format, Args: args}
}

// Raw returns code that is written as it is.
func Raw(t Type, code string) Code { return Codef(t, strings.ReplaceAll(code, "%", "%%")) }

// Gapf returns a gap.
func Gapf(at input.Place, format string, args ...any) Gap {
	return Gap{at, fmt.Sprintf(format, args...)}
}

// Int returns a whole number.
func Int(n int) Number { return Number(strconv.Itoa(n)) }

// Variable returns the variable of a loop that lies inside depth others. Its word is "index", "item", "key" or "member".
func Variable(t Type, word string, depth int) Code {
	if depth > 0 {
		word += strconv.Itoa(depth + 1)
	}
	return Raw(t, word)
}

// Select returns a field of a struct.
func Select(t Type, from Expr, key string) Code {
	if isIdentifier(key) {
		return Codef(t, "%s."+key, from)
	}
	return Codef(t, "%s[%s]", from, Text(key))
}

// Out returns an attribute of the resource with a key.
func Out(key, attribute string) Code {
	return Codef(TextType, "%s.#out."+attribute, Select(StructType, Name("resources"), key))
}

// If returns one of two values, and decides at once where it can.
func If(condition, then, otherwise Expr) Expr {
	switch known, isKnown := condition.(Bool); {
	case isKnown && bool(known):
		return then
	case isKnown:
		return otherwise
	case then == nil && otherwise == nil:
		return nil
	}
	return Choice{condition, then, otherwise}
}

// Not returns the opposite of a condition.
func Not(condition Expr) Expr {
	if known, isKnown := condition.(Bool); isKnown {
		return !known
	}
	return Codef(BoolType, "!%s", Grouped(condition))
}

// Grouped returns an expression that an operator can take.
func Grouped(e Expr) Expr {
	if code, isCode := e.(Code); isCode && strings.Contains(code.Format, " ") && !strings.HasSuffix(code.Format, ")") {
		return Codef(code.Type, "(%s)", e)
	}
	return e
}

// Join returns the text that some texts and numbers make.
func Join(parts ...Expr) Expr {
	var joined Concat
	var flaws []Gap
	var add func(part Expr)
	add = func(part Expr) {
		switch part := part.(type) {
		case nil:
		case Concat:
			for _, inner := range part {
				add(inner)
			}
		case Flawed:
			flaws = append(flaws, part.Gap)
			add(part.Value)
		case Number:
			add(Text(part))
		case Text:
			if last := len(joined) - 1; last >= 0 && isText(joined[last]) {
				joined[last] = joined[last].(Text) + part
			} else if part != "" {
				joined = append(joined, part)
			}
		default:
			joined = append(joined, part)
		}
	}
	add(Concat(parts))
	var whole Expr = joined
	if len(joined) == 0 {
		whole = Text("")
	} else if len(joined) == 1 && TypeOf(joined[0]) == TextType {
		whole = joined[0]
	}
	for _, gap := range flaws {
		whole = Flawed{whole, gap}
	}
	return whole
}

func isText(e Expr) bool { _, is := e.(Text); return is }

// TypeOf returns what an expression gives.
func TypeOf(e Expr) Type {
	switch e := e.(type) {
	case Text, Concat, Secret:
		return TextType
	case Number:
		return NumberType
	case Bool:
		return BoolType
	case *List:
		return ListType
	case *Struct:
		return StructType
	case Code:
		return e.Type
	case Flawed:
		return TypeOf(e.Value)
	case Handle:
		return TypeOf(e.Value)
	case Choice:
		if e.Else == nil || TypeOf(e.Then) == TypeOf(e.Else) {
			return TypeOf(e.Then)
		}
	}
	return AnyType
}

// Map applies a function to each value that an expression can turn out to be, but for null and gaps.
func Map(e Expr, f func(Expr) Expr) Expr {
	switch e := e.(type) {
	case nil, Gap:
		return e
	case Choice:
		return If(e.Condition, Map(e.Then, f), Map(e.Else, f))
	case Flawed:
		return Flawed{Map(e.Value, f), e.Gap}
	}
	return f(e)
}

// Rewrite returns a copy of an expression in which a function has replaced each part that has no parts itself.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	all := func(parts []Expr) []Expr {
		parts = slices.Clone(parts)
		for i := range parts {
			parts[i] = Rewrite(parts[i], f)
		}
		return parts
	}
	entries := func(from []*Entry) (to []*Entry) {
		for _, entry := range from {
			to = append(to, entry.With(Rewrite(entry.Value, f)))
		}
		return to
	}
	switch e := e.(type) {
	case *Struct:
		return &Struct{entries(e.Entries)}
	case *List:
		return &List{entries(e.Entries)}
	case Concat:
		return Join(all(e)...)
	case Choice:
		return If(e.Condition, Rewrite(e.Then, f), Rewrite(e.Else, f))
	case Flawed:
		return Flawed{Rewrite(e.Value, f), e.Gap}
	case Code:
		if e.Parameter == nil {
			e.Args = all(e.Args)
			return e
		}
	}
	return f(e)
}

// With returns a copy of an entry that has another value.
func (e *Entry) With(value Expr) *Entry {
	other := *e
	other.Value = value
	return &other
}

// ListOf returns a list whose items cannot be left out alone.
func ListOf(items ...Expr) *List {
	list := &List{}
	for _, item := range items {
		list.Entries = append(list.Entries, &Entry{Value: item})
	}
	return list
}

// Add appends a field that cannot be left out alone, and returns it.
func (s *Struct) Add(key string, value Expr) *Entry {
	return s.Append(&Entry{Key: key, Value: value})
}

// Append adds an entry, and returns it.
func (s *Struct) Append(entry *Entry) *Entry {
	s.Entries = append(s.Entries, entry)
	return entry
}

// LeaveOut notes that something of the source is not in the struct.
func (s *Struct) LeaveOut(name string, gap Gap) {
	s.Append(&Entry{Name: name, At: gap.At, Value: gap})
}

// Find returns the entry with a key, or nil.
func (s *Struct) Find(key string) *Entry {
	if i := slices.IndexFunc(s.Entries, func(e *Entry) bool { return e.Key == key && e.Label == nil }); i >= 0 {
		return s.Entries[i]
	}
	return nil
}

// Get returns the value of a key, or nil.
func (s *Struct) Get(key string) Expr {
	if entry := s.Find(key); entry != nil {
		return entry.Value
	}
	return nil
}

// Constant returns a YAML value, in which no text is special.
func Constant(n *input.Node) Expr {
	return FromYAML(n, Constant)
}

// FromYAML returns a scalar, or a list or a struct of what a function makes of its parts. Those have no places.
func FromYAML(n *input.Node, part func(*input.Node) Expr) Expr {
	if n.IsNull() {
		return nil
	}
	switch value := n.Value.(type) {
	case []input.Pair:
		fields := &Struct{}
		for _, pair := range value {
			fields.Append(&Entry{Key: pair.Key, Value: part(pair.Value), Kept: true})
		}
		return fields
	case []*input.Node:
		list := &List{}
		for _, item := range value {
			list.Entries = append(list.Entries, &Entry{Value: part(item), Kept: true})
		}
		return list
	}
	return Scalar(n.Value)
}

// Scalar returns a bool, an int64, a float64 or a string, and null for anything else.
func Scalar(value any) Expr {
	switch value := value.(type) {
	case bool:
		return Bool(value)
	case int64:
		return Number(strconv.FormatInt(value, 10))
	case float64:
		text := strconv.FormatFloat(value, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return Number(text)
	case string:
		return Text(value)
	}
	return nil
}

// First returns the first value that is not null.
func First(values ...Expr) Expr {
	for _, value := range values {
		if value != nil {
			return value
		}
	}
	return nil
}
