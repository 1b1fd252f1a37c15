package pattern

import (
	"slices"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// Check reports each part of the pattern that no value of those shapes could match.
func (p *Pattern) Check(shapes shape.Set, report func(schema.Problem)) {
	p.root.check(shapes, checker{report: report})
}

// Narrow returns the shapes of the kinds that the pattern can match.
func (p *Pattern) Narrow(shapes shape.Set) shape.Set { return narrow(p.root, shapes) }

// Names reports whether the pattern has that field at its top level.
func (p *Pattern) Names(name string) bool { return len(patternsOf(p.root, name)) > 0 }

// Spells reports whether the pattern asks for that very string in a field at its top level.
func (p *Pattern) Spells(name, word string) bool {
	return slices.ContainsFunc(patternsOf(p.root, name), func(n node) bool {
		return n.match(word, nil) == Yes && slices.ContainsFunc(partsBeside(n), func(part node) bool {
			literal, ok := part.(*leaf)
			return ok && literal.word != nil && *literal.word == word
		})
	})
}

// partsBeside returns the nodes that judge the same value as n and combine no others.
func partsBeside(n node) (flat []node) {
	var parts []node
	switch n := n.(type) {
	case allOf:
		parts = n
	case anyOf:
		parts = n
	case *counted:
		parts = n.patterns
	default:
		return []node{n}
	}
	for _, part := range parts {
		flat = append(flat, partsBeside(part)...)
	}
	return flat
}

func patternsOf(n node, name string) (patterns []node) {
	for _, part := range partsBeside(n) {
		if f, ok := part.(*field); ok && f.name == name {
			patterns = append(patterns, f.pattern)
		}
	}
	return patterns
}

// narrow keeps all the shapes if none is left, since check reports the kind that is at fault.
func narrow(n node, shapes shape.Set) shape.Set {
	kept := slices.DeleteFunc(slices.Clone(shapes), func(s *shape.Shape) bool { return s.Kind != "" && !admits(n, s.Kind) })
	if len(kept) == 0 {
		return shapes
	}
	return kept
}

func admits(n node, kind string) bool {
	switch n := n.(type) {
	case *field:
		return n.name != "kind" || n.pattern.match(kind, nil) != No
	case allOf:
		return !slices.ContainsFunc(n, func(part node) bool { return !admits(part, kind) })
	case anyOf:
		return slices.ContainsFunc(n, func(part node) bool { return admits(part, kind) })
	}
	return true
}

type checker struct {
	at     schema.Path
	report func(schema.Problem)
}

func (c checker) below(key string) checker {
	c.at = append(slices.Clip(c.at), key)
	return c
}

// passes reports a mismatch, if there is one.
func (c checker) passes(source string, mismatch *shape.Mismatch) bool {
	if mismatch != nil {
		c.report(schema.Problem{Source: source, Path: c.at, Message: mismatch.Message, Hint: mismatch.Hint})
	}
	return mismatch == nil
}

func (never) check(shape.Set, checker) {}

func (n allOf) check(shapes shape.Set, c checker) {
	shapes = narrow(n, shapes)
	for _, part := range n {
		part.check(shapes, c)
	}
}

func (n anyOf) check(shapes shape.Set, c checker) {
	for _, alternative := range n {
		alternative.check(shapes, c)
	}
}

func (n *counted) check(shapes shape.Set, c checker) { anyOf(n.patterns).check(shapes, c) }

func (n *field) check(shapes shape.Set, c checker) {
	if !c.passes(n.source, shapes.Clash(cue.StructKind)) {
		return
	}
	inner, mismatch := shapes.Field(n.name)
	c = c.below(n.name)
	if c.passes(n.source, mismatch) {
		n.pattern.check(inner, c)
	}
}

func (n *members) check(shapes shape.Set, c checker) {
	if !c.passes(n.source, shapes.Clash(cue.StructKind)) {
		return
	}
	c = c.below(anyKey)
	n.key.check(shape.Text(), c)
	inner := shapes.Elements(cue.StructKind)
	if names, open := shapes.Names(); !open {
		inner = nil
		for _, name := range names {
			if found, _ := shapes.Field(name); n.key.match(name, nil) == Yes {
				inner = append(inner, found...)
			}
		}
		if inner == nil {
			c.passes(n.source, &shape.Mismatch{Message: "no field has such a name", Hint: schema.Suggest("", names)})
			return
		}
	}
	n.pattern.check(inner, c)
}

func (n *list) check(shapes shape.Set, c checker) {
	if !c.passes(n.source, shapes.Clash(cue.ListKind)) {
		return
	}
	shapes, c = shapes.Elements(cue.ListKind), c.below(anyKey)
	anyOf(n.first).check(shapes, c)
	if n.rest != nil {
		n.rest.check(shapes, c)
	}
}

func (n *elements) check(shapes shape.Set, c checker) { n.pattern.check(shapes, c) }

func (n *pieces) check(_ shape.Set, c checker) { n.pattern.check(shape.Text(), c.below(n.key)) }

func (n *leaf) check(shapes shape.Set, c checker) {
	words := shapes.Words()
	spelledNumber := n.numeric && words == nil && shapes.Types()&cue.StringKind != 0
	switch {
	case spelledNumber || !c.passes(n.source, shapes.Clash(n.types)):
	case n.word != nil:
		c.passes(n.source, shapes.Word(*n.word))
	case shapes.Types() == cue.StringKind && len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return n.match(word, nil) == Yes }):
		c.passes(n.source, &shape.Mismatch{Message: n.text + " matches nothing that occurs here", Hint: schema.Suggest("", words)})
	}
}
