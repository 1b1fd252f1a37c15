package heat

import (
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// under returns the scope of what stands under a condition, and that condition. One that is not there holds.
func (s scope) under(condition *input.Node) (scope, draft.Expr) {
	if condition.IsNull() {
		return s, draft.Bool(true)
	}
	holds := s.condition(condition)
	if name := condition.Text(); name != "" {
		s.assumed = append(slices.Clone(s.assumed), name)
	}
	return s, holds
}

// choose implements "if".
func (s scope) choose(args *input.Node) draft.Expr {
	parts := args.Items()
	if len(parts) != 2 && len(parts) != 3 {
		return malformed(args)
	}
	inner, condition := s.under(parts[0])
	return draft.If(condition, inner.value(parts[1]), draft.First(s.values(parts[2:])...))
}

func (s scope) condition(n *input.Node) draft.Expr {
	if name, isName := n.Value.(string); isName {
		if slices.Contains(s.assumed, name) {
			return draft.Bool(true)
		}
		if gap := draft.GapIn(s.namedCondition(name, n.At)); gap != nil {
			return draft.Gapf(n.At, "it needs the condition %s, which is left out", name)
		}
		return draft.Select(draft.BoolType, draft.Name("_conditions"), name)
	}
	switch {
	case n.Get("equals") != nil:
		return s.equals(n.Get("equals"))
	case n.Get("not") != nil:
		return draft.Not(s.condition(n.Get("not")))
	case n.Get("and") != nil:
		return s.combine(n.Get("and"), " && ")
	case n.Get("or") != nil:
		return s.combine(n.Get("or"), " || ")
	}
	value := s.value(n)
	draft.Varies(value, draft.Bool(true), draft.Bool(false))
	return draft.First(draft.AsBool(value), malformed(n))
}

// namedCondition returns what the template defines a condition as.
func (t *template) namedCondition(name string, at input.Place) draft.Expr {
	known, isBegun := t.conditions[name]
	switch written := t.document.Get("conditions").Get(name); {
	case written == nil:
		return draft.Gapf(at, "the template has no condition %q", name)
	case isBegun && known == nil:
		return draft.Gapf(at, "the condition %s refers to itself", name)
	case !isBegun:
		t.conditions[name] = nil
		t.conditions[name] = scope{template: t}.condition(written)
	}
	return t.conditions[name]
}

func (s scope) combine(args *input.Node, operator string) draft.Expr {
	var operands []draft.Expr
	for _, operand := range args.Items() {
		operands = append(operands, draft.Grouped(s.condition(operand)))
	}
	if len(operands) == 0 {
		return malformed(args)
	}
	return draft.Codef(draft.BoolType, strings.Repeat(operator+"%s", len(operands))[len(operator):], operands...)
}

func (s scope) equals(args *input.Node) draft.Expr {
	sides := s.values(args.Items())
	if len(sides) != 2 {
		return malformed(args)
	}
	left, right := draft.TypeOf(sides[0]), draft.TypeOf(sides[1])
	if left != right && left != draft.AnyType && right != draft.AnyType {
		return draft.Bool(false)
	}
	for i, side := range sides {
		draft.Varies(side, sides[1-i])
		if other, isText := sides[1-i].(draft.Text); isText && other == "" {
			return draft.Not(s.isNotEmpty(side))
		}
	}
	return draft.Codef(draft.BoolType, "%s == %s", draft.Computed(sides[0]), draft.Computed(sides[1]))
}

// isNotEmpty tests a text. In a nested template that may be a reference, which a comparison would be refused for.
func (t *template) isNotEmpty(value draft.Expr) draft.Expr {
	if t.isTop() {
		return draft.Codef(draft.BoolType, `%s != ""`, draft.Computed(value))
	}
	test := t.helper("#IsSet", "Whether a text is not empty. The text may be a reference.", "{\ntext: _\nresult: (*(text & \"\") | null) == null\n}")
	return draft.Codef(draft.BoolType, "(%s & {text: %s}).result", test, value)
}

func (s scope) contains(args *input.Node) draft.Expr {
	values := s.values(args.Items())
	if len(values) != 2 {
		return malformed(args)
	}
	call := "list.Contains(%s, %s)"
	if draft.TypeOf(values[1]) == draft.TextType {
		call = "strings.Contains(%s, %s)"
	}
	return draft.Codef(draft.BoolType, call, draft.Computed(values[1]), draft.Computed(values[0]))
}
