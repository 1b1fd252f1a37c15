// Package shape checks JSON values against an embedded CUE definition.
//
// Unifying each resource with its schema costs several times the evaluation of
// the spec itself. So a [Shape] asks CUE about each key and each constrained
// scalar once and remembers the answer. That is the same as unifying as long as
// no constraint spans two fields, which the tests hold every schema to.
package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
)

// A Shape is what one value may be. It is not safe for concurrent use.
type Shape struct {
	context *cue.Context
	value   cue.Value
	field   *schema.Field // for messages; its Fields are those of the structs below

	scalars  map[any]bool
	anyOf    map[cue.Kind]bool // whether every value of a kind fits
	members  *members
	elements map[int][]*Shape // by the list's length; nil if that does not fit
}

// members describe the struct that a value may be.
type members struct {
	value    cue.Value
	possible bool
	named    map[string]*Shape // nil for a key that is not allowed
	others   *Shape            // for any other key, if all are alike
	required []string
}

// Of returns the shape of one definition in a schema's source, with the fields of base that it does not restate.
func Of(context *cue.Context, definition *schema.Definition, base *Shape) *Shape {
	value := context.CompileString(definition.CUE).LookupPath(cue.MakePath(cue.Def("#Spec")))
	if err := value.Err(); err != nil {
		panic(fmt.Sprintf("embedded schema: %v", err))
	}
	s := &Shape{context: context, value: value, field: &schema.Field{Fields: slices.Clone(definition.Fields())}}
	if base != nil {
		for _, field := range base.field.Fields {
			if own := s.field.Fields.Get(field.Name); own == nil {
				s.field.Fields = append(s.field.Fields, field)
				s.asStruct().named[field.Name] = base.member(field.Name)
			} else {
				merged := *own
				merged.Also = slices.Concat(own.Also, field.Also)
				s.field.Fields[slices.Index(s.field.Fields, own)] = &merged
			}
		}
	}
	return s
}

// Check reports each part of a struct that does not fit, and each required field that it lacks.
func (s *Shape) Check(value schema.Props, report schema.Report) {
	s.check(value, make(schema.Path, 0, 8), report)
}

// CheckGiven is [Shape.Check] for a struct of which only some fields are at hand.
func (s *Shape) CheckGiven(value schema.Props, report schema.Report) {
	s.checkMembers(value, nil, report)
}

func (s *Shape) check(value any, at schema.Path, report schema.Report) {
	fits := false
	switch v := value.(type) {
	case schema.Props:
		fits = s.asStruct().possible
		if fits {
			s.checkMembers(v, at, report)
			s.checkRequired(v, at, report)
		}
	case []any:
		elements := s.asList(len(v))
		fits = elements != nil
		if fits {
			for i, item := range v {
				elements[min(i, len(elements)-1)].check(item, append(at, strconv.Itoa(i)), report)
			}
		}
	case nil:
	default:
		fits = s.admits(v)
	}
	if !fits {
		message, hint := s.mismatch(value)
		report.Error(slices.Clone(at), message, hint)
	}
}

func (s *Shape) checkMembers(value schema.Props, at schema.Path, report schema.Report) {
	for key, item := range value {
		nested, _ := item.(schema.Props)
		switch member := s.member(key); {
		case member == nil:
			kind, _ := value["kind"].(string)
			report.Error(slices.Concat(at, schema.Path{key}), "unknown field", s.suggestFor(kind, key))
		case len(nested) > 0 && member == s.asStruct().others && !member.asStruct().possible:
			message, _ := member.mismatch(item)
			report.Error(slices.Concat(at, schema.Path{key}), message, suggestDotted(key, nested))
		default:
			member.check(item, append(at, key), report)
		}
	}
}

func (s *Shape) checkRequired(value schema.Props, at schema.Path, report schema.Report) {
	for _, key := range s.asStruct().required {
		if _, given := value[key]; !given {
			report.Error(slices.Concat(at, schema.Path{key}), "the field is required", cmp.Or(s.member(key).purpose(), "give it "+s.member(key).wanted()))
		}
	}
}

func (s *Shape) asStruct() *members {
	if s.members != nil {
		return s.members
	}
	m := &members{named: map[string]*Shape{}}
	s.members = m
	m.possible = s.value.IncompleteKind()&cue.StructKind != 0
	if !m.possible {
		return m
	}
	if s.value.IncompleteKind() == cue.TopKind {
		m.others = s
		return m
	}
	m.value = s.value.Unify(s.context.CompileString("{}"))
	fields, _ := m.value.Fields(cue.Optional(true), cue.Patterns(true)) // it is a struct
	patterns := 0
	for fields.Next() {
		if fields.Selector().ConstraintType() == cue.PatternConstraint {
			patterns++
			continue
		}
		key := fields.Selector().Unquoted()
		m.named[key] = s.below(key, fields.Value())
		if fields.FieldType()&cue.OptionalConstraint == 0 {
			m.required = append(m.required, key)
		}
	}
	if others := m.value.LookupPath(cue.MakePath(cue.AnyString)); others.Exists() && patterns <= 1 && m.value.Allows(cue.AnyString) {
		m.others = s.below("", others)
	}
	return m
}

// below returns the shape of a member. Fields lists the members of every struct
// that a field holds, also through a list or a pattern, so those keep their parent's.
func (s *Shape) below(key string, value cue.Value) *Shape {
	field := s.field.Fields.Get(key)
	if field == nil {
		field = &schema.Field{Fields: s.field.Fields}
	}
	return &Shape{context: s.context, value: value, field: field}
}

func (s *Shape) member(key string) *Shape {
	m := s.asStruct()
	if member, known := m.named[key]; known {
		return member
	}
	if m.others != nil {
		return m.others
	}
	path := cue.MakePath(cue.Str(key))
	var member *Shape
	if m.value.Allows(cue.Str(key)) {
		if value := m.value.FillPath(path, s.context.CompileString("_")).LookupPath(path); value.Validate() == nil {
			member = s.below("", value)
		}
	}
	m.named[key] = member
	return member
}

// asList returns the shapes of a list's first elements; the last stands for the rest.
func (s *Shape) asList(length int) []*Shape {
	const distinct = 4
	if shapes, known := s.elements[length]; known {
		return shapes
	}
	if s.value.IncompleteKind() == cue.TopKind {
		return []*Shape{s}
	}
	var shapes []*Shape
	if s.value.IncompleteKind()&cue.ListKind != 0 {
		context := s.context
		list := s.value.Unify(context.NewList(slices.Repeat([]cue.Value{context.CompileString("_")}, length)...))
		if elements, err := list.List(); err == nil && list.Validate() == nil {
			shapes = []*Shape{}
			for len(shapes) < distinct && elements.Next() {
				shapes = append(shapes, s.below("", elements.Value()))
			}
		}
	}
	if s.elements == nil {
		s.elements = map[int][]*Shape{}
	}
	s.elements[length] = shapes
	return shapes
}

func (s *Shape) admits(scalar any) bool {
	if s.scalars == nil {
		s.scalars, s.anyOf = map[any]bool{}, map[cue.Kind]bool{}
	}
	kind, literal := cue.BoolKind, scalar
	switch v := scalar.(type) {
	case string:
		kind = cue.StringKind
	case float64:
		kind = cue.FloatKind
		if v == float64(int64(v)) {
			kind, literal = cue.IntKind, int64(v)
		}
	}
	context := s.context
	all, known := s.anyOf[kind]
	if !known {
		all = slices.ContainsFunc(s.alternatives(), func(alternative cue.Value) bool {
			return alternative.Subsume(context.CompileString(kind.String())) == nil
		})
		s.anyOf[kind] = all
	}
	if all {
		return true
	}
	fits, known := s.scalars[scalar]
	if !known {
		fits = s.value.Unify(context.Encode(literal)).Validate(cue.Concrete(true)) == nil
		s.scalars[scalar] = fits
	}
	return fits
}
