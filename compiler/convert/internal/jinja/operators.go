package jinja

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

var orders = map[string][]int{"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func float(number draft.Number) float64 {
	value, _ := strconv.ParseFloat(string(number), 64) // a Number is one
	return value
}

func (s *scope) operate(operator string, left, right draft.Expr) draft.Expr {
	left, right = defined(left), defined(right)
	hasType := func(t draft.Type) bool { return draft.TypeOf(left) == t && draft.TypeOf(right) == t }
	switch {
	case orders[operator] != nil:
		return s.Compare(s.at, operator, left, right)
	case operator == "in":
		return s.contains(right, left)
	case operator == "not in":
		return not(s.contains(right, left))
	case operator == "~", operator == "+" && hasType(draft.TextType):
		return s.concat(s.at, s.text(s.at, left), s.text(s.at, right))
	case operator == "+" && hasType(draft.ListType):
		return s.appended(left, right)
	case operator == "%" && draft.TypeOf(left) == draft.TextType:
		if _, isTuple := right.(*draft.List); !isTuple {
			right = draft.ListOf(right)
		}
		values, gap := s.Items(s.at, right)
		if gap != nil {
			return *gap
		}
		return s.Format(left, Call{At: s.at, Args: values})
	}
	return s.Calculate(s.at, operator, left, right)
}

func (s *scope) appended(left, right draft.Expr) draft.Expr {
	if !isCollection(left) || !isCollection(right) {
		return draft.Codef(draft.ListType, "list.Concat([%s, %s])", Plain(left), Plain(right))
	}
	return s.Bounded(s.at, &draft.List{Entries: slices.Concat(entriesOf(left), entriesOf(right))}, nil)
}

// Calculate applies an arithmetic operator.
func (e *Engine) Calculate(at input.Place, operator string, left, right draft.Expr) draft.Expr {
	operands := []draft.Expr{Plain(left), Plain(right)}
	for i, operand := range operands {
		if required(operand) != nil {
			operands[i] = draft.AsNumber(operand)
		} else if draft.TypeOf(operand) != draft.NumberType {
			return e.Unfit(at, "a number", operand)
		}
	}
	a, isKnownLeft := left.(draft.Number)
	b, isKnownRight := right.(draft.Number)
	switch {
	case isKnownLeft && isKnownRight:
		return calculate(at, operator, a, b)
	case operator == "+" || operator == "-" || operator == "*":
		code := draft.Codef(draft.NumberType, "%s "+operator+" %s", draft.Grouped(operands[0]), draft.Grouped(operands[1]))
		var results samples
		for _, a := range Samples(left) {
			for _, b := range Samples(right) {
				if len(results) < maxSamples {
					results = append(results, e.Calculate(at, operator, a, b))
				}
			}
		}
		return draft.Handle{Value: code, Of: results}
	}
	return e.Need(at, left, right)
}

func calculate(at input.Place, operator string, left, right draft.Number) draft.Expr {
	const exact = 1 << 53
	a, b := float(left), float(right)
	result, isOperator := map[string]float64{
		"+": a + b, "-": a - b, "*": a * b, "/": a / b, "//": math.Floor(a / b), "%": a - b*math.Floor(a/b), "**": math.Pow(a, b),
	}[operator]
	isWhole := operator != "/" && !strings.Contains(string(left+right), ".") && result == math.Trunc(result)
	switch {
	case !isOperator || math.IsNaN(result) || math.Abs(result) >= exact:
		return draft.Gapf(at, "%s %s %s cannot be worked out", left, operator, right)
	case isWhole:
		return draft.Scalar(int64(result))
	}
	return draft.Scalar(result)
}

// Compare applies an operator such as "==" or "<".
func (e *Engine) Compare(at input.Place, operator string, left, right draft.Expr) draft.Expr {
	left, right = Plain(left), Plain(right)
	if IsKnown(left, right) {
		return compare(at, operator, left, right)
	}
	if required(left) != nil && draft.TypeOf(right) == draft.NumberType {
		left = draft.AsNumber(left)
	}
	if required(left) != nil && draft.TypeOf(right) == draft.BoolType {
		left = e.Truth(at, left)
	}
	kind := draft.TypeOf(left)
	isScalar := kind == draft.TextType || kind == draft.NumberType || kind == draft.BoolType
	if !isScalar || kind != draft.TypeOf(right) || draft.GapIn(left, right) != nil {
		return e.Need(at, left, right)
	}
	draft.Varies(left, right)
	return draft.Codef(draft.BoolType, "%s "+operator+" %s", draft.Grouped(draft.Computed(left)), draft.Grouped(draft.Computed(right)))
}

func compare(at input.Place, operator string, left, right draft.Expr) draft.Expr {
	if draft.TypeOf(left) != draft.TypeOf(right) {
		left, right = counted(left), counted(right)
	}
	var order int
	switch kind := draft.TypeOf(left); {
	case kind == draft.NumberType && draft.TypeOf(right) == kind:
		order = cmp.Compare(float(left.(draft.Number)), float(right.(draft.Number)))
	case kind == draft.TextType && draft.TypeOf(right) == kind:
		order = cmp.Compare(left.(draft.Text), right.(draft.Text))
	case operator != "==" && operator != "!=":
		return draft.Gapf(at, "%s compares two numbers or two texts", operator)
	case !draft.Same(left, right):
		order = 1
	}
	return draft.Bool(slices.Contains(orders[operator], order))
}

// counted returns a truth as the number that it is in Python.
func counted(value draft.Expr) draft.Expr {
	if draft.TypeOf(value) == draft.BoolType {
		return draft.If(value, draft.Int(1), draft.Int(0))
	}
	return value
}

func (s *scope) contains(container, value draft.Expr) draft.Expr {
	text, isText := container.(draft.Text)
	part, isKnownPart := value.(draft.Text)
	_, hasMembers := as[object](container)
	switch kind := draft.TypeOf(container); {
	case kind == draft.StructType || hasMembers:
		return s.test("defined", s.Select(s.at, container, value), nil)
	case isText && isKnownPart:
		return draft.Bool(strings.Contains(string(text), string(part)))
	case draft.GapIn(container, value) != nil:
		return *draft.GapIn(container, value)
	case kind == draft.TextType && draft.TypeOf(value) == kind:
		return draft.Codef(draft.BoolType, "strings.Contains(%s, %s)", draft.Computed(Plain(container)), draft.Computed(Plain(value)))
	case kind != draft.ListType:
		return s.Unfit(s.at, "a list", container)
	case IsKnown(container, value):
		return draft.Bool(slices.ContainsFunc(entriesOf(container), func(item *draft.Entry) bool { return draft.Same(item.Value, value) }))
	}
	for _, item := range entriesOf(container) {
		draft.Varies(Plain(value), item.Value)
	}
	return draft.Codef(draft.BoolType, "list.Contains(%s, %s)", draft.Computed(Plain(container)), draft.Computed(Plain(value)))
}
