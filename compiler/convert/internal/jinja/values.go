package jinja

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// A Call holds the arguments of a function, a filter or a method.
type Call struct {
	At    input.Place
	Args  []draft.Expr
	Named *draft.Struct
}

// Has reports whether an argument is given, at a position or by a name.
func (c Call) Has(i int, name string) bool {
	return i < len(c.Args) || c.Named != nil && c.Named.Find(name) != nil
}

// Arg returns an argument, or nil.
func (c Call) Arg(i int, name string) draft.Expr {
	switch {
	case i < len(c.Args):
		return c.Args[i]
	case c.Named != nil:
		return c.Named.Get(name)
	}
	return nil
}

// These are what a [draft.Handle] can be to a template.
type (
	function func(Call) draft.Expr
	object   Variables
	// samples are the values that code has while the parameters are at their defaults.
	samples []draft.Expr
)

// An Optional value may be undefined. Exists gives a truth, and Or the value or else a fallback.
type Optional struct {
	Exists func() draft.Expr
	Or     func(fallback draft.Expr) draft.Expr
}

// Callable returns a function as a value.
func Callable(name string, f func(Call) draft.Expr) draft.Expr {
	return draft.Handle{Value: draft.Gap{Why: name + " is a function, and is not called"}, Of: function(f)}
}

// Members returns a value of which only the members can be asked for.
func Members(name string, member Variables) draft.Expr {
	return draft.Handle{Value: draft.Gap{Why: name + " is not known offline"}, Of: object(member)}
}

// Symbol returns code together with the values that it has by default.
func Symbol(code draft.Code, values ...draft.Expr) draft.Expr {
	code.Type = draft.AnyType
	for i, value := range values {
		if i > 0 && draft.TypeOf(value) != code.Type {
			code.Type = draft.AnyType
			break
		}
		code.Type = draft.TypeOf(value)
	}
	return draft.Handle{Value: code, Of: samples(values)}
}

// Undefined returns a value that is known not to be there. The gap stands for any use of it without a default.
func Undefined(gap draft.Gap) draft.Expr {
	return draft.Handle{Value: gap, Of: Optional{
		Exists: func() draft.Expr { return draft.Bool(false) },
		Or:     func(fallback draft.Expr) draft.Expr { return fallback },
	}}
}

func as[T any](e draft.Expr) (T, bool) {
	handle, _ := e.(draft.Handle)
	of, is := handle.Of.(T)
	return of, is
}

// defined returns a value that is taken to be there.
func defined(e draft.Expr) draft.Expr {
	if _, isOptional := as[Optional](e); isOptional {
		return e.(draft.Handle).Value
	}
	return e
}

// Plain returns a value without what only a template needs.
func Plain(e draft.Expr) draft.Expr {
	return draft.Rewrite(e, func(part draft.Expr) draft.Expr {
		handle, _ := part.(draft.Handle)
		switch handle.Of.(type) {
		case function, object, samples, Optional, outline:
			return Plain(handle.Value)
		}
		return part
	})
}

// Samples returns the values that an expression can have while the parameters are at their defaults, or none if those are not known.
func Samples(e draft.Expr) []draft.Expr {
	switch e := defined(e).(type) {
	case draft.Handle:
		var all []draft.Expr
		values, _ := e.Of.(samples)
		for _, value := range values {
			all = append(all, Samples(value)...)
		}
		return all
	case draft.Choice:
		return append(Samples(e.Then), Samples(e.Else)...)
	case draft.Concat:
		texts := []draft.Expr{draft.Text("")}
		for _, part := range e {
			var longer []draft.Expr
			for _, end := range Samples(part) {
				for _, start := range texts[:min(len(texts), max(maxSamples-len(longer), 0))] {
					longer = append(longer, draft.Join(start, end))
				}
			}
			texts = longer
		}
		return texts
	case draft.Code, draft.Gap, draft.Secret:
		return nil
	default:
		return []draft.Expr{e}
	}
}

// Parameters returns those that some expressions use.
func Parameters(values ...draft.Expr) (found []*draft.Parameter) {
	for _, value := range values {
		code, _ := value.(draft.Code)
		if code.Parameter != nil {
			found = append(found, code.Parameter)
		} else {
			found = append(found, Parameters(Parts(value)...)...)
		}
	}
	return found
}

// Parts returns what an expression is made of.
func Parts(e draft.Expr) (parts []draft.Expr) {
	switch e := e.(type) {
	case draft.Concat:
		return e
	case draft.Code:
		return e.Args
	case draft.Choice:
		return []draft.Expr{e.Condition, e.Then, e.Else}
	case draft.Flawed:
		return []draft.Expr{e.Value}
	case draft.Handle:
		return []draft.Expr{e.Value}
	}
	for _, entry := range entriesOf(e) {
		isLeftOut := entry.At != input.Place{} && draft.GapIn(append(slices.Clone(entry.Clauses), entry.Label, entry.Value)...) != nil
		if !isLeftOut {
			parts = append(append(parts, entry.Clauses...), entry.Label, entry.Value)
		}
	}
	return parts
}

// IsKnown reports whether some values are written out, with all that is in them.
func IsKnown(values ...draft.Expr) bool {
	return !slices.ContainsFunc(values, func(value draft.Expr) bool {
		switch value.(type) {
		case nil, draft.Text, draft.Number, draft.Bool:
			return false
		case *draft.List, *draft.Struct:
			return !IsKnown(Parts(value)...)
		}
		return true
	})
}

// Bounded returns a value that is to be kept, unless it is too large or holds the container that it is to go into.
func (e *Engine) Bounded(at input.Place, value, container draft.Expr) draft.Expr {
	size := 0
	var fits func(part draft.Expr, depth int) bool
	fits = func(part draft.Expr, depth int) bool {
		size++
		isContainer := container != nil && isCollection(part) && part == container
		return !isContainer && size < maxSteps && depth < maxDepth && !slices.ContainsFunc(Parts(part), func(inner draft.Expr) bool { return !fits(inner, depth+1) })
	}
	if !fits(value, 0) {
		return e.Stop(at, "a value is too large, or holds itself", "look for a list or a mapping that is put into itself")
	}
	return value
}

func isCollection(e draft.Expr) bool {
	switch e.(type) {
	case *draft.List, *draft.Struct:
		return true
	}
	return false
}

func entriesOf(e draft.Expr) []*draft.Entry {
	switch e := e.(type) {
	case *draft.List:
		return e.Entries
	case *draft.Struct:
		return e.Entries
	}
	return nil
}

// Field returns an entry of a mapping, which stays if it is null.
func Field(key string, value draft.Expr) *draft.Entry {
	return &draft.Entry{Key: key, Value: value, Kept: true}
}

// Items returns the items of a list, or the keys of a mapping.
func (e *Engine) Items(at input.Place, value draft.Expr) (items []draft.Expr, _ *draft.Gap) {
	switch value := unlessSpoilt(value).(type) {
	case *draft.List:
		for _, entry := range value.Entries {
			items = append(items, entry.Value)
		}
	case *draft.Struct:
		for _, entry := range value.Entries {
			items = append(items, draft.Text(entry.Key))
		}
	default:
		return nil, new(e.Unfit(at, "a list", value))
	}
	return items, nil
}

// Unfit returns the gap for a value that is not what is wanted, or is not written out.
func (e *Engine) Unfit(at input.Place, wanted string, value draft.Expr) draft.Gap {
	if !IsKnown(value) && !isCollection(value) {
		return e.Need(at, value)
	}
	found := map[draft.Type]string{
		draft.AnyType: "null", draft.TextType: "a text", draft.NumberType: "a number", draft.BoolType: "a truth", draft.ListType: "a list", draft.StructType: "a mapping",
	}[draft.TypeOf(value)]
	return draft.Gapf(at, "%s is wanted, and this is %s", wanted, found)
}

// Merge returns a mapping with the keys of another laid over it. Any other value takes its place.
func Merge(under, over draft.Expr, isDeep bool) draft.Expr {
	under, over = unlessSpoilt(under), unlessSpoilt(over)
	added, isMapping := over.(*draft.Struct)
	if gap, isGap := under.(draft.Gap); isGap && isMapping {
		return gap
	}
	base, hasBase := under.(*draft.Struct)
	if !isMapping || !hasBase {
		return over
	}
	merged := &draft.Struct{}
	for _, entry := range base.Entries {
		merged.Append(entry.With(entry.Value))
	}
	for _, entry := range added.Entries {
		switch earlier := merged.Find(entry.Key); {
		case earlier == nil:
			merged.Append(entry.With(entry.Value))
		case isDeep:
			earlier.Value = Merge(earlier.Value, entry.Value, true)
		default:
			earlier.Value = entry.Value
		}
	}
	return merged
}

// text returns a value as Python prints it.
func (e *Engine) text(at input.Place, value draft.Expr) draft.Expr {
	value = defined(value)
	switch {
	case value == nil || isCollection(value):
		return e.spell(at, value, python)
	case draft.TypeOf(value) == draft.ListType || draft.TypeOf(value) == draft.StructType:
		return e.Need(at, value)
	case draft.TypeOf(value) == draft.BoolType:
		return draft.AsText(value)
	}
	return draft.Join(value)
}

func (e *Engine) concat(at input.Place, parts ...draft.Expr) draft.Expr {
	var joined []draft.Expr
	var run strings.Builder // draft.Join alone would copy a long text once for each part
	size := 0
	for _, part := range parts {
		for _, piece := range append([]draft.Expr{part}, Parts(part)...) {
			text, _ := piece.(draft.Text)
			size += len(text) + 1
		}
		if size > maxText {
			return e.Stop(at, fmt.Sprintf("a template makes a text of more than %d MiB", maxText>>20), "look for a text that is added to itself")
		}
		if text, isText := part.(draft.Text); isText {
			run.WriteString(string(text))
			continue
		}
		joined = append(joined, draft.Text(run.String()), part)
		run.Reset()
	}
	return draft.Join(append(joined, draft.Text(run.String()))...)
}

// A notation has the words for null, true and false, and the way to quote a text.
type notation struct {
	null, yes, no string
	quote         func(string) string
}

var (
	python = notation{"None", "True", "False", func(text string) string {
		if quoted := strconv.Quote(text); strings.ContainsAny(quoted, `'\`) {
			return quoted
		}
		return "'" + text + "'"
	}}
	json = notation{"null", "true", "false", strconv.Quote}
)

// spell writes a value on one line. What is not known in it stays a gap of its own.
func (e *Engine) spell(at input.Place, value draft.Expr, n notation) draft.Expr {
	var parts []draft.Expr
	var add func(value draft.Expr)
	enclose := func(open, closing string, entries []*draft.Entry) {
		parts = append(parts, draft.Text(open))
		for i, entry := range entries {
			if i > 0 {
				parts = append(parts, draft.Text(", "))
			}
			if open == "{" {
				parts = append(parts, draft.Text(n.quote(entry.Key)+": "))
			}
			add(entry.Value)
		}
		parts = append(parts, draft.Text(closing))
	}
	add = func(value draft.Expr) {
		if !e.Step(at) {
			return
		}
		switch value := unlessSpoilt(value).(type) {
		case nil:
			parts = append(parts, draft.Text(n.null))
		case draft.Bool:
			parts = append(parts, draft.If(value, draft.Text(n.yes), draft.Text(n.no)))
		case draft.Number:
			parts = append(parts, draft.Text(value))
		case draft.Text:
			parts = append(parts, draft.Text(n.quote(string(value))))
		case *draft.List:
			enclose("[", "]", value.Entries)
		case *draft.Struct:
			enclose("{", "}", value.Entries)
		default:
			parts = append(parts, e.Need(at, value))
		}
	}
	add(value)
	return e.concat(at, parts...)
}
