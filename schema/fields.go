package schema

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
)

// A Field is one field of a [Definition], read from the CUE source without evaluating it.
type Field struct {
	Name string
	Doc  string
	// Type is the field's CUE expression, with "{…}" for each struct.
	Type string
	// Form is what the value is once it is normalised.
	Form     *Form
	Required bool
	// Fields are those of the structs that the value, or each element of it, can be.
	Fields Fields
	// Open says that such a struct takes other keys too.
	Open bool
	// Values describes the value under any other key, where a pattern gives it.
	Values *Field
	// Keys describe those other keys that the platform is known to give a meaning.
	// Any key is allowed, but one that is a near miss of these is taken for a mistake, in a spec or a policy.
	Keys Fields

	Attributes
}

// Fields are in the order of their source.
type Fields []*Field

// Get returns the field of that name, or nil.
func (fs Fields) Get(name string) *Field {
	for _, field := range fs {
		if field.Name == name {
			return field
		}
	}
	return nil
}

// Names returns the name of each field.
func (fs Fields) Names() []string {
	names := make([]string, len(fs))
	for i, field := range fs {
		names[i] = field.Name
	}
	return names
}

// Along yields the field of each key of a path, as far as there are any. The path leaves out the elements of lists.
func (fs Fields) Along(path Path) iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		field := &Field{Fields: fs}
		for _, key := range path {
			field = field.member(key)
			if field == nil || !yield(field) {
				return
			}
		}
	}
}

func (f *Field) member(key string) *Field {
	return cmp.Or(f.Keys.Get(key), f.Fields.Get(key), f.Values)
}

// Fill sets, in place, each missing field that has a default, also in the structs and lists below.
func (fs Fields) Fill(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			fs.Fill(item)
		}
	case Props:
		for _, field := range fs {
			if _, set := v[field.Name]; !set && field.Default != nil {
				v[field.Name] = MapStrings(field.Default, Escape)
			}
			field.Fields.Fill(v[field.Name])
		}
	}
}

// A site is a field at any depth, with the keys that lead to it.
type site struct {
	*Field
	keys []string
}

// anyKey stands, among a site's keys, for each key of a struct with free keys.
const anyKey = "*"

// sites returns the fields at any depth that are wanted.
func (fs Fields) sites(wanted func(*Field) bool) []site {
	var sites []site
	var add func(field *Field, keys []string)
	add = func(field *Field, keys []string) {
		if wanted(field) {
			sites = append(sites, site{field, keys})
		}
		for _, inner := range slices.Concat(field.Fields, field.Keys) {
			add(inner, append(slices.Clip(keys), inner.Name))
		}
		if field.Values != nil {
			add(field.Values, append(slices.Clip(keys), anyKey))
		}
	}
	for _, field := range fs {
		add(field, []string{field.Name})
	}
	return sites
}

// visit calls f with each value that props have at the site, and with each element of one that is a list.
func (s site) visit(props Props, f func(Path, any)) { visitValues(props, nil, s.keys, f) }

// visitIn is visit for a resource, whose name is not among its props.
func (s site) visitIn(r *Resource, f func(Path, any)) {
	if s.keys[0] == "name" {
		f(Path{"name"}, r.Name)
		return
	}
	s.visit(r.Props, f)
}

func visitValues(value any, at Path, keys []string, visit func(Path, any)) {
	list, isList := value.([]any)
	members, _ := value.(Props)
	switch {
	case value == nil:
	case isList:
		for i, item := range list {
			visitValues(item, at.below(strconv.Itoa(i)), keys, visit)
		}
	case len(keys) == 0:
		visit(at, value)
	case keys[0] == anyKey:
		for _, key := range SortedKeys(members) {
			visitValues(members[key], at.below(key), keys[1:], visit)
		}
	case members[keys[0]] != nil:
		visitValues(members[keys[0]], at.below(keys[0]), keys[1:], visit)
	}
}

func (p Path) below(key string) Path { return append(slices.Clip(p), key) }
