// Package declare turns the tasks of Ansible and the states of Salt into resources.
// Both name an object, give it arguments, and say each time how its server is reached.
package declare

import (
	"cmp"
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// Arguments turns those of a task or a state into fields. Any that nobody reads is left out by name.
type Arguments struct {
	Engine *jinja.Engine
	At     input.Place
	Fields *draft.Struct

	given *draft.Struct
	read  map[string]bool
}

// NewArguments returns a reader of some arguments.
func NewArguments(engine *jinja.Engine, at input.Place, given *draft.Struct) *Arguments {
	return &Arguments{Engine: engine, At: at, Fields: &draft.Struct{}, given: given, read: map[string]bool{}}
}

// Into returns a reader of the same arguments that writes other fields.
func (a *Arguments) Into(fields *draft.Struct) *Arguments {
	other := *a
	other.Fields = fields
	return &other
}

// A Conversion makes an argument's value into a field's.
type Conversion func(draft.Expr) draft.Expr

// AsIs changes nothing.
func AsIs(value draft.Expr) draft.Expr { return value }

// Text leaves alone a value whose type is not known.
func Text(value draft.Expr) draft.Expr {
	if draft.TypeOf(value) == draft.AnyType {
		return value
	}
	return draft.AsText(value)
}

// Texts converts a list, or a text with commas. It leaves the text of a reference whole.
func Texts(value draft.Expr) draft.Expr {
	return draft.Map(value, func(value draft.Expr) draft.Expr {
		if _, isReference := value.(draft.Handle); isReference || draft.TypeOf(value) == draft.NumberType {
			return draft.ListOf(Text(value))
		}
		list, isWritten := draft.AsList(value).(*draft.List)
		if !isWritten {
			return draft.AsList(value)
		}
		var texts []draft.Expr
		for _, item := range list.Entries {
			texts = append(texts, Text(item.Value))
		}
		return draft.ListOf(texts...)
	})
}

// find returns the first of an argument's names that is given, or nil.
func (a *Arguments) find(names []string) (found *draft.Entry) {
	for _, name := range names {
		if entry := a.given.Find(name); entry != nil && entry.Value != nil && found == nil {
			a.read[name], found = true, entry
		}
	}
	return found
}

// Take returns an argument as a template has given it, or nil.
func (a *Arguments) Take(names ...string) draft.Expr {
	if entry := a.find(names); entry != nil {
		return entry.Value
	}
	return nil
}

// Or returns an argument, or else the tool's default.
func (a *Arguments) Or(otherwise draft.Expr, names ...string) draft.Expr {
	return orElse(a.Take(names...), otherwise)
}

func orElse(value, otherwise draft.Expr) draft.Expr {
	if choice, isChoice := value.(draft.Choice); isChoice {
		return draft.If(choice.Condition, orElse(choice.Then, otherwise), orElse(choice.Else, otherwise))
	}
	return draft.First(value, otherwise)
}

// Flag returns an argument that is a truth.
func (a *Arguments) Flag(otherwise bool, names ...string) draft.Expr {
	return a.Engine.Truth(a.At, draft.AsBool(jinja.Plain(a.Or(draft.Bool(otherwise), names...))))
}

// Word returns an argument that decides which fields there are, and so has to be written out.
func (a *Arguments) Word(otherwise string, names ...string) string {
	value := a.Or(draft.Text(otherwise), names...)
	word, isKnown := Text(value).(draft.Text)
	if !isKnown {
		a.Fail(a.Engine.Need(a.At, value))
	}
	return string(word)
}

// Set makes a field without which the rest would mean something else.
func (a *Arguments) Set(field string, value draft.Expr) {
	if value != nil {
		a.Fields.Add(field, jinja.Plain(value))
	}
}

// Need sets a field to an argument.
func (a *Arguments) Need(field string, convert Conversion, names ...string) {
	if value := a.Take(names...); value != nil {
		a.Set(field, convert(jinja.Plain(value)))
	}
}

// Copy makes a field that can be left out alone.
func (a *Arguments) Copy(field string, convert Conversion, names ...string) {
	if entry := a.find(names); entry != nil {
		a.Fields.Append(&draft.Entry{Key: field, Name: entry.Key, At: cmp.Or(entry.At, a.At), Value: convert(jinja.Plain(entry.Value))})
	}
}

// Usual passes over an argument if it says what plan does anyway.
func (a *Arguments) Usual(value draft.Expr, names ...string) {
	for _, name := range names {
		given := a.given.Get(name)
		if draft.TypeOf(value) == draft.BoolType && jinja.IsKnown(given) {
			given = draft.AsBool(given)
		}
		a.read[name] = a.read[name] || draft.Same(given, value)
	}
}

// Ignore passes over arguments that say nothing about the object.
func (a *Arguments) Ignore(names ...string) {
	for _, name := range names {
		a.read[name] = true
	}
}

// Refuse leaves everything out for an argument that has no counterpart, since another object would be meant without it.
func (a *Arguments) Refuse(names ...string) {
	for _, entry := range a.unread() {
		if slices.Contains(names, entry.Key) {
			a.Fail(draft.Gapf(cmp.Or(entry.At, a.At), "%s has no counterpart", entry.Key))
		}
	}
}

// Fail leaves everything out.
func (a *Arguments) Fail(gap draft.Gap) { a.Fields.Add("", gap) }

func (a *Arguments) unread() (entries []*draft.Entry) {
	for _, entry := range a.given.Entries {
		isEmpty := slices.ContainsFunc([]draft.Expr{nil, draft.Text(""), &draft.List{}, &draft.Struct{}}, func(empty draft.Expr) bool { return draft.Same(entry.Value, empty) })
		if !a.read[entry.Key] && !isEmpty {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Finish returns the fields, with a note for each argument that was not read.
func (a *Arguments) Finish() *draft.Struct {
	for _, entry := range a.unread() {
		a.read[entry.Key] = true
		a.Fields.LeaveOut(entry.Key, draft.Gapf(cmp.Or(entry.At, a.At), "it has no counterpart"))
	}
	return a.Fields
}

// Within reads a mapping whose keys have other names in plan, and returns its fields.
func (a *Arguments) Within(value draft.Expr, read func(inner *Arguments)) draft.Expr {
	return draft.Map(value, func(value draft.Expr) draft.Expr {
		given, isWritten := value.(*draft.Struct)
		if !isWritten {
			return a.Engine.Unfit(a.At, "a mapping", value)
		}
		inner := NewArguments(a.Engine, a.At, given)
		read(inner)
		return inner.Finish()
	})
}

// Each returns the conversion of a list whose items have to be written out.
func (a *Arguments) Each(convert Conversion) Conversion {
	return func(list draft.Expr) draft.Expr {
		return draft.Map(list, func(list draft.Expr) draft.Expr {
			if draft.TypeOf(list) != draft.ListType {
				return a.Engine.Unfit(a.At, "a list", list)
			}
			items, gap := a.Engine.Items(a.At, list)
			if gap != nil {
				return *gap
			}
			for i, item := range items {
				items[i] = convert(item)
			}
			return draft.ListOf(items...)
		})
	}
}

// Structs returns the conversion of a list of mappings.
func (a *Arguments) Structs(read func(item *Arguments)) Conversion {
	return a.Each(func(item draft.Expr) draft.Expr { return a.Within(item, read) })
}

// Include adds the fields that a mapping gives, but for those that are there already.
func (a *Arguments) Include(mapping draft.Expr, read func(*Arguments)) {
	value := a.Within(mapping, read)
	fields, isWritten := value.(*draft.Struct)
	if !isWritten {
		a.Fail(a.Engine.Need(a.At, value))
		return
	}
	for _, field := range fields.Entries {
		if field.Key == "" || a.Fields.Find(field.Key) == nil {
			a.Fields.Append(field)
		}
	}
}
