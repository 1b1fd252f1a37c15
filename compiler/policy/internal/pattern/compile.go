package pattern

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"

	"github.com/plan/plan/schema"
)

// Options say how to compile a pattern.
type Options struct {
	// Every makes [string]: x and [...x] mean every element, not any.
	Every bool
	// Source returns the file:line of a value.
	Source func(cue.Value) string
	// Report receives each mistake; its path leads from the pattern's root.
	Report func(schema.Problem)
}

// maxDepth stops a pattern that contains itself. No part of a plan is nested so deep.
const maxDepth = 32

// Compile turns a CUE value into a pattern, which is of no use if a mistake was reported.
func Compile(v cue.Value, options Options) *Pattern {
	c := compiler{Options: options, root: v.Path().String() + "."}
	return &Pattern{c.compile(v)}
}

type compiler struct {
	Options
	root string
	at   schema.Path
	// outer is the source of the enclosing value, for one that has none of its own.
	outer string
	depth int
}

func (c *compiler) source(v cue.Value) string {
	if source := c.Source(v); source != "" {
		return source
	}
	return c.outer
}

func (c *compiler) fail(v cue.Value, message, hint string) node {
	c.Report(schema.Problem{Source: c.source(v), Path: c.at, Message: message, Hint: hint})
	return never{}
}

func (c compiler) below(key string) *compiler {
	c.at = append(slices.Clip(c.at), key)
	return &c
}

// compile works from the expression and not its value wherever it can: CUE drops
// a broken alternative, and merges those that one comprehension makes of one pattern.
func (c compiler) compile(v cue.Value) node {
	c.outer, c.depth = c.source(v), c.depth+1
	if c.depth > maxDepth {
		return c.fail(v, "the pattern contains itself", "write out the levels that it needs")
	}
	if c.refersWithin(v) && !v.IsConcrete() {
		return c.fail(v, "a pattern cannot compare one field with another", "use a rule with violations")
	}
	if chosen, has := v.Default(); has && !v.IsConcrete() {
		v = chosen
	}
	op, operands := expression(v)
	switch {
	case op == cue.OrOp:
		return anyOf(c.compileAll(operands))
	case op == cue.AndOp && needsEachConjunct(v):
		return c.compileConjunction(conjuncts(v))
	case v.Err() != nil:
		return c.failCUE(v)
	case v.Kind() == cue.StructKind:
		return c.compileStruct(v)
	case v.Kind() == cue.ListKind:
		return c.compileList(v)
	}
	return c.compileConstraint(v)
}

// refersWithin reports whether a value stands for another field of the pattern, or for the key of one.
func (c *compiler) refersWithin(v cue.Value) bool {
	_, path := v.ReferencePath()
	selectors := path.Selectors()
	if field, ok := v.Source().(*ast.Field); ok {
		if name, ok := field.Value.(*ast.Ident); ok {
			if scope, ok := name.Scope.(*ast.Field); ok && isConstraint(scope) {
				return true
			}
		}
	}
	return strings.HasPrefix(path.String(), c.root) && selectors[len(selectors)-1].LabelType() == cue.StringLabel
}

func (c *compiler) compileConstraint(v cue.Value) node {
	op, operands := v.Eval().Expr()
	switch {
	case op == cue.OrOp:
		return anyOf(c.compileAll(operands))
	case op == cue.AndOp:
		return c.compileConjunction(operands)
	case op == cue.CallOp && fmt.Sprint(operands[0]) == "matchN":
		return &counted{c.compile(operands[1]), c.compileAll(itemsOf(operands[2]))}
	case op == cue.CallOp && fmt.Sprint(operands[0]) == "matchIf":
		return c.fail(v, "a pattern cannot use matchIf", "put the condition under where")
	case v.Kind().String() == "func":
		return c.fail(v, fmt.Sprintf("%v is a function, not a constraint", v), "call it with its arguments")
	}
	return c.compileLeaf(v)
}

// expression is [cue.Value.Expr], seen through references.
func expression(v cue.Value) (cue.Op, []cue.Value) {
	op, operands := v.Expr()
	for range maxDepth {
		if op != cue.SelectorOp && op != cue.IndexOp && op != cue.NoOp {
			break
		}
		v = cue.Dereference(v)
		op, operands = v.Expr()
	}
	return op, operands
}

func conjuncts(v cue.Value) []cue.Value {
	op, operands := expression(v)
	if op != cue.AndOp {
		return []cue.Value{v}
	}
	var flat []cue.Value
	for _, operand := range operands {
		flat = append(flat, conjuncts(operand)...)
	}
	return flat
}

// standsApart reports whether a conjunct would get lost in the struct or list that it is unified with.
func standsApart(v cue.Value) bool {
	if op, _ := expression(v); op == cue.OrOp {
		return v.IncompleteKind()&(cue.StructKind|cue.ListKind) != 0
	}
	op, _ := v.Eval().Expr()
	return op == cue.CallOp && !v.IsConcrete()
}

func (c *compiler) compileAll(values []cue.Value) []node {
	nodes := make([]node, len(values))
	for i, v := range values {
		nodes[i] = c.compile(v)
	}
	return nodes
}

// compileConjunction lets int & >4 read a numeric string, as >4 alone does.
func (c *compiler) compileConjunction(values []cue.Value) node {
	parts := c.compileAll(values)
	numeric := slices.ContainsFunc(parts, func(part node) bool { n, ok := part.(*leaf); return ok && n.numeric })
	for _, part := range parts {
		if n, ok := part.(*leaf); ok && numeric && n.types&cue.StringKind == 0 {
			n.numeric = true
		}
	}
	return allOf(parts)
}

func (c *compiler) compileStruct(v cue.Value) node {
	fields, err := v.Fields(cue.Optional(true), cue.Patterns(true))
	if err != nil {
		return c.failCUE(v)
	}
	var parts allOf
	for fields.Next() {
		selector, value := fields.Selector(), fields.Value()
		source := c.source(value)
		if selector.ConstraintType() == cue.PatternConstraint {
			parts = append(parts, &members{source, c.compile(selector.Pattern()), c.below(anyKey).compile(value), c.Every})
			continue
		}
		name, optional := selector.Unquoted(), selector.ConstraintType() == cue.OptionalConstraint
		inner := c.below(name)
		switch {
		case name == schema.JoinKey:
			inner.fail(value, "a pattern looks into a joined string by itself", `use "$secret", "$ref" or "$literal"`)
		case optional && slices.Contains([]string{schema.SecretKey, schema.RefKey, literalKey, plaintextKey}, name):
			inner.fail(value, "cannot be optional", "remove the question mark")
		case name == schema.SecretKey || name == schema.RefKey || name == literalKey:
			parts = append(parts, &pieces{name, inner.compile(value), c.Every})
		case name == plaintextKey:
			if value.IncompleteKind() != cue.TopKind {
				inner.fail(value, "a pattern cannot look into what may be a secret", `write "$plaintext": _`)
			}
			parts = append(parts, plaintextSecrets{})
		case optional && value.Err() != nil && strings.HasPrefix(Cause(value.Err()), "explicit error"):
			parts = append(parts, &field{source, name, true, never{}})
		default:
			parts = append(parts, &field{source, name, optional, inner.compile(value)})
		}
	}
	if len(parts) == 0 {
		return &leaf{source: c.source(v), text: "a struct", types: cue.StructKind}
	}
	return parts
}

// needsEachConjunct reports whether a conjunction means more than the one value that CUE makes of it.
func needsEachConjunct(v cue.Value) bool {
	isConstraint := !v.IsConcrete() && v.Err() == nil
	return isConstraint || slices.ContainsFunc(conjuncts(v), standsApart)
}

func (c *compiler) compileList(v cue.Value) node {
	inner := c.below(anyKey)
	n := &list{source: c.source(v), first: inner.compileAll(itemsOf(v))}
	if rest := v.LookupPath(cue.MakePath(cue.AnyIndex)); rest.Exists() {
		// [x, ...] asks nothing of the elements that may follow.
		asksNothing := len(n.first) > 0 && rest.IncompleteKind() == cue.TopKind && fmt.Sprint(rest) == "_"
		n.rest = &elements{len(n.first), inner.compile(rest), c.Every || asksNothing}
	}
	return n
}

// anyKey stands for [string] or [...] in the path of a mistake.
const anyKey = "_"

func itemsOf(v cue.Value) (items []cue.Value) {
	for each, err := v.List(); err == nil && each.Next(); {
		items = append(items, each.Value())
	}
	return items
}

func (c *compiler) failCUE(v cue.Value) node {
	cause := Cause(v.Err())
	if strings.Contains(cause, "plan is incomplete") {
		return c.fail(v, "a pattern cannot refer to plan", "use a rule with violations")
	}
	return c.fail(v, cause, "correct the pattern")
}

// Cause returns the first cause in a CUE error, without its path and positions.
func Cause(err error) string {
	first := errors.Errors(err)[0]
	return strings.TrimPrefix(errors.String(first), strings.Join(first.Path(), ".")+": ")
}
