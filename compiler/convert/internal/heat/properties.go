package heat

import (
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// properties turns those of a resource, or of a struct in them, into fields. Any that nobody reads is left out by name.
type properties struct {
	in     *template
	given  *draft.Struct
	fields *draft.Struct
	read   map[string]bool
	// description is that of something that has no field for one, and becomes its comment.
	description string
}

func newProperties(t *template, given *draft.Struct) properties {
	return properties{in: t, given: &draft.Struct{Entries: slices.Clone(given.Entries)}, fields: &draft.Struct{}, read: map[string]bool{}}
}

// A conversionOf makes a property's value into a field's.
type conversionOf func(draft.Expr) draft.Expr

// text leaves alone a value whose type is not known.
func text(value draft.Expr) draft.Expr {
	if draft.TypeOf(value) == draft.AnyType {
		return value
	}
	return draft.AsText(value)
}

// texts converts the items of a list that is written out.
func texts(list draft.Expr) draft.Expr {
	return draft.Map(list, func(list draft.Expr) draft.Expr {
		if _, isWritten := list.(*draft.List); isWritten {
			return each(list, text)
		}
		return list
	})
}

// each converts the items of a list, and keeps its loops and conditions.
func each(list draft.Expr, convert conversionOf) draft.Expr {
	return draft.Map(list, func(list draft.Expr) draft.Expr {
		converted := &draft.List{}
		for _, entry := range entriesOf(list) {
			entry = entry.With(draft.Map(entry.Value, convert))
			entry.Kept = false
			converted.Entries = append(converted.Entries, entry)
		}
		return converted
	})
}

// optional converts a text that Heat takes for unset if it is empty.
func (p *properties) optional(value draft.Expr) draft.Expr {
	return draft.Map(text(value), func(value draft.Expr) draft.Expr {
		if code, isCode := value.(draft.Code); isCode && code.Parameter != nil && draft.Same(code.Parameter.Default, draft.Text("")) {
			return draft.If(p.in.isNotEmpty(value), value, nil)
		}
		if draft.Same(value, draft.Text("")) {
			return nil
		}
		return value
	})
}

// find returns the first of some properties that is given, or nil.
func (p *properties) find(names ...string) (found *draft.Entry) {
	for _, name := range names {
		if entry := p.given.Find(name); entry != nil && entry.Value != nil && found == nil {
			p.read[name], found = true, entry
		}
	}
	return found
}

// take returns the value of the first of some properties that is given, or nil.
func (p *properties) take(names ...string) draft.Expr {
	if entry := p.find(names...); entry != nil {
		return entry.Value
	}
	return nil
}

// copy makes a field that can be left out alone.
func (p *properties) copy(field string, convert conversionOf, names ...string) {
	if entry := p.find(names...); entry != nil {
		p.fields.Append(&draft.Entry{Key: field, Name: entry.Name, At: entry.At, Value: convert(entry.Value)})
	}
}

// need makes a field without which the rest would mean something else.
func (p *properties) need(field string, convert conversionOf, names ...string) {
	if value := p.take(names...); value != nil {
		p.fields.Add(field, convert(value))
	}
}

// usual passes over a property if it says what plan does anyway.
func (p *properties) usual(name string, values ...draft.Expr) {
	given := p.given.Get(name)
	if _, wantsBool := values[0].(draft.Bool); wantsBool {
		given = draft.AsBool(given)
	}
	if slices.ContainsFunc(values, func(value draft.Expr) bool { return draft.Same(given, value) }) {
		p.read[name] = true
	}
}

// fixed returns a property that decides what the spec looks like. A parameter there counts with its default, which is noted.
func (p *properties) fixed(name string) string {
	entry := p.find(name)
	if entry == nil {
		return ""
	}
	value := entry.Value
	if code, _ := value.(draft.Code); code.Parameter != nil {
		value = code.Parameter.Default
	}
	if constant(entry.Value) == "" {
		p.fields.LeaveOut(name, draft.Gapf(entry.At, "it has to be written out, and is taken to be %q", constant(value)))
	}
	return constant(value)
}

// describe takes the description for a comment.
func (p *properties) describe() {
	if written, isText := p.given.Get("description").(draft.Text); isText {
		p.description, p.read["description"] = string(written), true
	}
}

// unread returns, once, the properties that say something and that nobody has read.
func (p *properties) unread() (entries []*draft.Entry) {
	for _, entry := range p.given.Entries {
		isEmpty := slices.ContainsFunc([]draft.Expr{nil, draft.Text(""), &draft.List{}, &draft.Struct{}}, func(empty draft.Expr) bool { return draft.Same(entry.Value, empty) })
		if !p.read[entry.Key] && !isEmpty {
			p.read[entry.Key], entries = true, append(entries, entry)
		}
	}
	return entries
}

// finish returns the fields, with a note for each property that was not read.
func (p *properties) finish() *draft.Struct {
	for _, entry := range p.unread() {
		p.fields.LeaveOut(entry.Name, noCounterpart(entry.At))
	}
	return p.fields
}

// within reads a struct among the properties. What is left out of it is noted in the fields.
func (p *properties) within(name string, read func(inner *properties)) {
	entry := p.find(name)
	if entry == nil {
		return
	}
	given, isWritten := entry.Value.(*draft.Struct)
	if !isWritten {
		p.fields.LeaveOut(name, notWrittenOut(entry.Value, entry.At))
		return
	}
	inner := newProperties(p.in, given)
	inner.fields = p.fields
	read(&inner)
	inner.finish()
}

func notWrittenOut(value draft.Expr, at input.Place) draft.Gap {
	if gap := draft.GapIn(value); gap != nil {
		return *gap
	}
	return draft.Gapf(at, "its keys have other names in plan, so it has to be written out")
}

// structs returns the conversion of a list of structs.
func (p *properties) structs(read func(item *properties)) conversionOf {
	return func(list draft.Expr) draft.Expr {
		if code, isCode := list.(draft.Code); isCode {
			return notWrittenOut(code, input.Place{})
		}
		return each(list, func(item draft.Expr) draft.Expr {
			given, isWritten := item.(*draft.Struct)
			if !isWritten {
				return notWrittenOut(item, input.Place{})
			}
			inner := newProperties(p.in, given)
			read(&inner)
			if inner.finish(); inner.description != "" && len(inner.fields.Entries) > 0 {
				inner.fields.Entries[0].Doc = inner.description
			}
			return inner.fields
		})
	}
}

// metadata converts a map whose values Heat stores as texts, and any other as JSON.
func metadata(value draft.Expr) draft.Expr {
	given, isWritten := value.(*draft.Struct)
	if !isWritten {
		return value
	}
	converted := &draft.Struct{}
	for _, entry := range given.Entries {
		if kind := draft.TypeOf(entry.Value); kind == draft.ListType || kind == draft.StructType {
			entry = entry.With(draft.AsText(entry.Value))
		}
		converted.Append(entry)
	}
	return converted
}
