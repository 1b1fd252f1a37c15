package jinja

import (
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/tokens"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// splitConditional takes apart the chain that the [repairer] has made of "A if B else C". Without an "if", condition is nil.
func splitConditional(node nodes.Node) (then, condition, otherwise nodes.Expression) {
	var links []*nodes.BinaryExpression
	for {
		link, isBinary := node.(*nodes.BinaryExpression)
		if !isBinary || link.Operator.Token.Type != tokens.Or {
			break
		}
		links, node = append(links, link), link.Left
	}
	parts := []nodes.Expression{node}
	for _, link := range slices.Backward(links) {
		word := link.Operator.Token.Val
		if startsPart := len(parts) == 1 && word == "if" || len(parts) == 2 && word == "else"; startsPart {
			parts = append(parts, link.Right)
		} else {
			parts[len(parts)-1] = &nodes.BinaryExpression{Left: parts[len(parts)-1], Operator: link.Operator, Right: link.Right}
		}
	}
	parts = append(parts, nil, nil)
	return parts[0], parts[1], parts[2]
}

func (s *scope) binary(node *nodes.BinaryExpression) draft.Expr {
	if then, condition, otherwise := splitConditional(node); condition != nil {
		return s.either(s.condition(condition), func() draft.Expr { return s.eval(then) }, func() draft.Expr {
			if otherwise == nil {
				return draft.Text("")
			}
			return s.eval(otherwise)
		})
	}
	if first, isBinary := node.Left.(*nodes.BinaryExpression); isBinary && compares(first) && compares(node) { // as in 1 < x < 9
		second := &nodes.BinaryExpression{Left: first.Right, Operator: node.Operator, Right: node.Right}
		return connect(false, s.condition(first), s.condition(second))
	}
	left := s.eval(node.Left)
	same, right := func() draft.Expr { return left }, func() draft.Expr { return s.eval(node.Right) }
	switch operator := node.Operator.Token.Val; operator {
	case "and":
		return s.either(s.Truth(s.at, left), right, same)
	case "or":
		mayBeEmpty(left)
		return s.either(s.Truth(s.at, left), same, right)
	default:
		return s.operate(operator, left, right())
	}
}

func compares(node *nodes.BinaryExpression) bool { return orders[node.Operator.Token.Val] != nil }

// either evaluates only the side that a known condition takes.
func (s *scope) either(condition draft.Expr, then, otherwise func() draft.Expr) draft.Expr {
	holds, isKnown := condition.(draft.Bool)
	switch {
	case draft.GapIn(condition) != nil:
		return *draft.GapIn(condition)
	case !isKnown:
		return s.choose(condition, then(), otherwise())
	case bool(holds):
		return then()
	}
	return otherwise()
}

// choose asks for the condition's value if one side cannot be converted, since the other one may be all that counts.
func (s *scope) choose(condition, then, otherwise draft.Expr) draft.Expr {
	if gap := draft.GapIn(then, otherwise); gap != nil {
		s.Need(s.at, condition)
		return *gap
	}
	return draft.If(condition, defined(then), defined(otherwise))
}

// required returns the parameter without a default that a value is, or nil.
func required(value draft.Expr) *draft.Parameter {
	if isCollection(value) {
		return nil
	}
	if code, _ := Plain(value).(draft.Code); code.Parameter != nil && code.Parameter.Default == nil {
		return code.Parameter
	}
	return nil
}

// mayBeEmpty lets a parameter be left out, since the template has something to take in its place.
func mayBeEmpty(value draft.Expr) {
	if p := required(value); p != nil && p.Type == draft.TextType {
		p.Default = draft.Text("")
	}
}

// condition evaluates an expression of which only the truth counts.
func (s *scope) condition(node nodes.Node) draft.Expr {
	s.depth++
	defer func() { s.depth-- }()
	if call, isCall := node.(*nodes.Call); isCall && len(call.Args) == 1 && nameOf(call.Func) == group {
		return s.condition(call.Args[0])
	}
	link, isBinary := node.(*nodes.BinaryExpression)
	_, inner, _ := splitConditional(node)
	isLogical := isBinary && inner == nil && (link.Operator.Token.Val == "and" || link.Operator.Token.Val == "or")
	if !isLogical || !s.Step(s.at) {
		value := s.eval(node)
		return s.Truth(s.at, value)
	}
	decisive := draft.Bool(link.Operator.Token.Val == "or")
	left := s.condition(link.Left)
	if draft.Same(left, decisive) {
		return decisive
	}
	return connect(decisive, left, s.condition(link.Right))
}

// nameOf returns "" for a node that is no name.
func nameOf(node nodes.Node) string {
	if name, isName := node.(*nodes.Name); isName {
		return name.Name.Val
	}
	return ""
}

// connect returns "or" of two truths if true is decisive, and otherwise "and".
func connect(decisive draft.Bool, left, right draft.Expr) draft.Expr {
	code, _ := left.(draft.Code)
	switch {
	case draft.Same(left, decisive) || draft.Same(right, decisive):
		return decisive
	case draft.Same(left, !decisive):
		return right
	case draft.Same(right, !decisive):
		return left
	case strings.HasSuffix(code.Format, "_|_") && bool(decisive): // CUE would evaluate both sides
		return draft.If(left, decisive, right)
	case strings.HasSuffix(code.Format, "_|_"):
		return draft.If(left, right, decisive)
	case bool(decisive):
		return draft.Codef(draft.BoolType, "%s || %s", left, right)
	}
	return draft.Codef(draft.BoolType, "%s && %s", tighter(left), tighter(right))
}

// tighter returns a truth that "&&" can take.
func tighter(truth draft.Expr) draft.Expr {
	if code, _ := truth.(draft.Code); code.Format == "%s || %s" {
		return draft.Grouped(code)
	}
	return truth
}

var opposites = map[string]string{"%s == %s": "%s != %s", "%s != %s": "%s == %s", "%s != _|_": "%s == _|_", "%s == _|_": "%s != _|_"}

func not(truth draft.Expr) draft.Expr {
	if code, _ := truth.(draft.Code); opposites[code.Format] != "" {
		code.Format = opposites[code.Format]
		return code
	}
	return draft.Not(truth)
}

// AreAlternatives reports whether two lists of conditions plainly cannot both hold.
func AreAlternatives(some, others []draft.Expr) bool {
	return slices.ContainsFunc(some, func(a draft.Expr) bool {
		return slices.ContainsFunc(others, func(b draft.Expr) bool { return excludes(a, b) })
	})
}

func excludes(a, b draft.Expr) bool {
	x, _ := a.(draft.Code)
	y, _ := b.(draft.Code)
	comparesOne := x.Format == "%s == %s" && y.Format == x.Format && draft.Same(x.Args[0], y.Args[0])
	hasOtherValue := comparesOne && IsKnown(x.Args[1], y.Args[1]) && !draft.Same(x.Args[1], y.Args[1])
	return hasOtherValue || draft.Same(not(a), b) || draft.Same(a, not(b))
}

// Truth returns whether Python takes a value for true.
func (e *Engine) Truth(at input.Place, value draft.Expr) draft.Expr {
	if isCollection(value) {
		return draft.Bool(len(entriesOf(value)) > 0)
	}
	p := required(value)
	switch value := Plain(value).(type) {
	case nil:
		return draft.Bool(false)
	case draft.Text:
		return draft.Bool(value != "")
	case draft.Number:
		return draft.Bool(float(value) != 0)
	case draft.Bool, draft.Gap:
		return value
	case draft.Choice:
		return connect(true, connect(false, value.Condition, e.Truth(at, value.Then)), connect(false, not(value.Condition), e.Truth(at, value.Else)))
	case draft.Code:
		if p != nil { // as a text, "false" would be true
			p.Type, value.Type = draft.BoolType, draft.BoolType
		}
		return e.truthOfCode(at, value)
	}
	return e.Need(at, value)
}

func (e *Engine) truthOfCode(at input.Place, code draft.Code) draft.Expr {
	switch code.Type {
	case draft.BoolType:
		draft.Varies(code, draft.Bool(true), draft.Bool(false))
		return code
	case draft.TextType:
		return e.Compare(at, "!=", code, draft.Text(""))
	case draft.NumberType:
		return e.Compare(at, "!=", code, draft.Int(0))
	case draft.ListType, draft.StructType:
		return draft.Codef(draft.BoolType, "len(%s) > 0", code)
	}
	return e.Need(at, code)
}

var testedTypes = map[string][]draft.Type{
	"string": {draft.TextType}, "number": {draft.NumberType, draft.BoolType}, "boolean": {draft.BoolType}, "mapping": {draft.StructType}, "list": {draft.ListType},
	"iterable": {draft.TextType, draft.ListType, draft.StructType}, "sequence": {draft.TextType, draft.ListType, draft.StructType},
}

var testedOperators = map[string]string{
	"==": "==", "eq": "==", "equalto": "==", "sameas": "==", "!=": "!=", "ne": "!=", "in": "in",
	">": ">", "gt": ">", ">=": ">=", "ge": ">=", "<": "<", "lt": "<", "<=": "<=", "le": "<=",
}

func (s *scope) test(name string, value draft.Expr, args []draft.Expr) draft.Expr {
	optional, isOptional := as[Optional](value)
	_, hasMembers := as[object](value)
	switch opposite, isNegated := strings.CutPrefix(name, "not "); {
	case isNegated:
		return not(s.test(opposite, value, args))
	case name == "undefined":
		return not(s.test("defined", value, nil))
	case name == "defined" && isOptional:
		return optional.Exists()
	case name == "defined" && (hasMembers || isCollection(value)):
		return draft.Bool(true)
	case !isCollection(value) && draft.GapIn(value) != nil:
		return *draft.GapIn(value)
	case name == "defined":
		return draft.Bool(true)
	case name == "sameas" && len(args) == 1 && IsKnown(value, args[0]):
		return draft.Bool(draft.Same(value, args[0]))
	case testedOperators[name] != "" && len(args) == 1:
		return s.operate(testedOperators[name], value, args[0])
	case name == "true" || name == "false":
		return s.test("sameas", value, []draft.Expr{draft.Bool(name == "true")})
	case name == "even" || name == "odd":
		return s.operate("==", s.operate("%", value, draft.Int(2)), draft.Int(slices.Index([]string{"even", "odd"}, name)))
	case name != "none" && testedTypes[name] == nil:
		return s.gapf("the test %s is not converted", name)
	case value != nil && draft.TypeOf(value) == draft.AnyType:
		return s.Need(s.at, value)
	case name == "none":
		return draft.Bool(value == nil)
	}
	return draft.Bool(slices.Contains(testedTypes[name], draft.TypeOf(value)))
}
