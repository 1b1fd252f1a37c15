package specgen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// normalize returns what the compiler would make of a resource with these props, and its errors.
func normalize(kind *schema.Kind, resource *schema.Resource, props schema.Props) (*schema.Resource, schema.Problems) {
	normal := *resource
	normal.Adopt = true
	normal.Props = schema.MapStrings(props, func(s string) string { return s }).(schema.Props) // the next steps edit in place
	for _, field := range kind.Fields() {
		if schema.CommonDefinition.Fields().Get(field.Name) == nil {
			schema.Fields{field}.Fill(normal.Props)
		}
	}
	var problems schema.Problems
	for _, step := range []func(*schema.Resource, schema.Report){kind.Normalize, kind.Check} {
		if problems.Err() == nil {
			step(&normal, schema.Report{Problems: &problems})
		}
	}
	return &normal, slices.DeleteFunc(problems, func(p schema.Problem) bool { return p.Warning })
}

// shortest returns the least that a spec must say to mean a normalised resource.
// It knows no kind's defaults: it tries each omission, and keeps those that change nothing.
func shortest(kind *schema.Kind, resource *schema.Resource) schema.Props {
	s := shortener{kind: kind, resource: resource, props: resource.Props}
	s.members(nil, kind.Fields())
	return s.props
}

type shortener struct {
	kind     *schema.Kind
	resource *schema.Resource
	props    schema.Props
}

// try puts a value, or nothing for nil, at a path if the meaning stays the same.
func (s *shortener) try(path schema.Path, value any) bool {
	shorter := edit(s.props, path, value).(schema.Props)
	normal, problems := normalize(s.kind, s.resource, shorter)
	same := len(problems) == 0 && schema.Equal(normal.Props, s.resource.Props)
	if same {
		s.props = shorter
	}
	return same
}

// members shortens the struct at a path, or each struct of the list there.
func (s *shortener) members(at schema.Path, fields schema.Fields) {
	switch value := at.Lookup(s.props).(type) {
	case []any:
		length := 1 // what a kind adds to a list comes last
		for length < len(value) && !s.try(at, value[:length]) {
			length++
		}
		for i := range min(length, len(value)) {
			s.members(below(at, strconv.Itoa(i)), fields)
		}
	case schema.Props:
		for _, field := range slices.Backward(fields) { // of two that imply each other, the first stays
			path := below(at, field.Name)
			stays := path.Lookup(s.props) != nil
			if stays && !field.Required {
				stays = !s.try(path, nil)
			}
			if stays && len(field.Fields) > 0 {
				s.members(path, field.Fields)
				s.collapse(path, field)
			}
		}
		for i, field := range fields {
			s.abbreviate(at, field, fields[:i])
		}
	}
}

// abbreviate moves a field's value to an earlier field that is its short form:
// port for portMin, or cidr for subnets: [{cidr}].
func (s *shortener) abbreviate(at schema.Path, field *schema.Field, earlier schema.Fields) {
	value := below(at, field.Name).Lookup(s.props)
	for _, short := range earlier {
		var moved any
		if list, ok := value.([]any); ok && len(list) == 1 {
			moved = schema.Path{short.Name}.Lookup(list[0])
		} else if strings.HasPrefix(field.Name, short.Name) {
			moved = value
		}
		if moved != nil && below(at, short.Name).Lookup(s.props) == nil &&
			s.try(at, schema.Overlay(at.Lookup(s.props).(schema.Props), schema.Props{field.Name: nil, short.Name: moved})) {
			return
		}
	}
}

// collapse writes a struct of one field as that field's value, where the type has such a short form.
func (s *shortener) collapse(path schema.Path, field *schema.Field) {
	switch value := path.Lookup(s.props).(type) {
	case []any:
		for i := range value {
			s.collapse(below(path, strconv.Itoa(i)), field)
		}
	case schema.Props:
		if len(value) > 1 {
			return
		}
		var only any = true // what an empty struct can stand for
		if keys := schema.SortedKeys(value); len(keys) == 1 {
			only = value[keys[0]]
		}
		_, isText := only.(string)
		_, isBool := only.(bool)
		fitsAsText := isText && slices.Contains(words(field.Type), "string")
		fitsAsBool := isBool && strings.HasPrefix(field.Type, "bool ")
		if fitsAsText || fitsAsBool {
			s.try(path, only)
		}
	}
}
