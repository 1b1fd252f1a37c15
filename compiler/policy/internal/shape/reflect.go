package shape

import (
	"maps"
	"math"
	"reflect"
	"strings"
	"sync"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
)

// A member is a field of a Go struct as JSON sees it.
type member struct {
	index               int
	name                string // "" if its own members stand beside the others
	omitZero, omitEmpty bool
}

var membersByType sync.Map

func membersOf(t reflect.Type) []member {
	if cached, ok := membersByType.Load(t); ok {
		return cached.([]member)
	}
	var members []member
	for i := range t.NumField() {
		field := t.Field(i)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		private := !field.IsExported() && !field.Anonymous
		if name == "-" || private {
			continue
		}
		if name == "" && !field.Anonymous && options != "embed" {
			name = field.Name
		}
		members = append(members, member{i, name, strings.Contains(options, "omitzero"), strings.Contains(options, "omitempty")})
	}
	membersByType.Store(t, members)
	return members
}

func ofType(t reflect.Type) *Shape {
	if t == reflect.TypeFor[schema.Path]() {
		return &Shape{Types: cue.StringKind}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return ofType(t.Elem())
	case reflect.Interface:
		return &Shape{Types: cue.TopKind}
	case reflect.String:
		return &Shape{Types: cue.StringKind}
	case reflect.Bool:
		return &Shape{Types: cue.BoolKind}
	case reflect.Slice:
		return &Shape{Types: cue.ListKind, Element: Set{ofType(t.Elem())}}
	case reflect.Map:
		return &Shape{Types: cue.StructKind, Element: Set{ofType(t.Elem())}}
	case reflect.Struct:
		fields := map[string]Set{}
		for _, m := range membersOf(t) {
			if inner := ofType(t.Field(m.index).Type); m.name == "" {
				maps.Copy(fields, inner.Fields)
			} else {
				fields[m.name] = Set{inner}
			}
		}
		return &Shape{Types: cue.StructKind, Fields: fields}
	}
	return &Shape{Types: cue.NumberKind}
}

// View returns a plan, or a struct in it, as its JSON has it. Placeholders stay
// templates, and a flag that JSON leaves out is there as false, so that a rule can match it.
func View(part any) schema.Props { return view(reflect.ValueOf(part)).(schema.Props) }

func view(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer:
		return view(v.Elem())
	case reflect.Interface:
		return v.Interface()
	case reflect.String:
		return v.String()
	case reflect.Bool:
		return v.Bool()
	case reflect.Int, reflect.Int64:
		return float64(v.Int())
	case reflect.Slice:
		if path, ok := reflect.TypeAssert[schema.Path](v); ok {
			return schema.Escape(path.String())
		}
		list := make([]any, v.Len())
		for i := range list {
			list[i] = view(v.Index(i))
		}
		return list
	case reflect.Map:
		if props, ok := reflect.TypeAssert[schema.Props](v); ok {
			return props
		}
		props := make(schema.Props, v.Len())
		for key, value := range v.Seq2() {
			props[key.String()] = view(value)
		}
		return props
	case reflect.Struct:
		return viewStruct(v)
	}
	return nil
}

func viewStruct(v reflect.Value) schema.Props {
	members := membersOf(v.Type())
	props := make(schema.Props, len(members)/2) // most are left out
	for _, m := range members {
		field := v.Field(m.index)
		if m.omitZero && field.Kind() != reflect.Bool && field.IsZero() {
			continue
		}
		value := view(field)
		empty := schema.Empty(value) || value == ""
		switch {
		case m.name == "":
			maps.Copy(props, value.(schema.Props))
		case !m.omitEmpty || !empty:
			props[m.name] = value
		}
	}
	return props
}

// ForCUE returns part of a [View] in the form to encode for CUE: placeholders
// as the plan's JSON spells them, and whole numbers as integers.
func ForCUE(value any) any { return withIntegers(schema.ToWire(value)) }

func withIntegers(value any) any {
	switch v := value.(type) {
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			return int64(v)
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = withIntegers(item)
		}
		return list
	case schema.Props:
		props := make(schema.Props, len(v))
		for key, item := range v {
			props[key] = withIntegers(item)
		}
		return props
	}
	return value
}
