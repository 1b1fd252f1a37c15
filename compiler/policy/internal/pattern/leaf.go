package pattern

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// A leaf is one constraint that has no patterns inside it.
type leaf struct {
	source, text string
	types        cue.Kind
	// numeric says that a string which spells a number is read as one.
	numeric bool
	// test is nil if the type is all that matters.
	test func(any) bool
	// counts says that test looks only at the number of members.
	counts bool
	// word is the string that the value is compared with.
	word *string
}

func (n *leaf) match(value any, t *trail) Outcome {
	operand, fits := n.operand(value)
	switch {
	case !fits:
		return t.note(Clash, value, n.text)
	case n.test == nil && !n.numeric:
	case !n.counts && !known(value):
		return t.note(Unknown, value, "")
	case n.test != nil && !n.test(operand):
		return t.note(No, value, "")
	}
	return t.note(Yes, value, "")
}

func known(value any) bool {
	switch v := value.(type) {
	case string:
		return !strings.Contains(v, "${{") || schema.Known(value)
	case bool, float64:
		return true
	}
	return schema.Known(value)
}

// operand returns what the test is given for a value, if the value is of the leaf's type.
func (n *leaf) operand(value any) (any, bool) {
	text, isText := value.(string)
	switch {
	case isText && !known(value):
		return value, n.numeric || n.types&cue.StringKind != 0
	case isText && n.numeric:
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil && strings.Trim(text, "+-.0123456789eE") == ""
	case isText && strings.Contains(text, "${{"):
		value = partsOf(text)[0].Text
	}
	return value, n.types&shape.TypeOf(value) != 0
}

// compileLeaf does the common constraints in Go, and leaves the others to CUE.
func (c *compiler) compileLeaf(v cue.Value) node {
	n := &leaf{source: c.source(v), text: strings.Join(strings.Fields(fmt.Sprint(v)), " "), types: v.IncompleteKind()}
	op, operands := v.Eval().Expr()
	if v.IsConcrete() {
		op, operands = cue.EqualOp, []cue.Value{v}
	}
	var operand any
	if len(operands) == 1 && operands[0].IsConcrete() {
		operand = scalar(operands[0])
	}
	text, isText := operand.(string)
	excludesNull := op == cue.NotEqualOp && operands[0].IsNull()
	isRegexp := op == cue.RegexMatchOp || op == cue.NotRegexMatchOp
	switch {
	case op == cue.NoOp, excludesNull:
		if n.types == cue.IntKind {
			n.test = func(value any) bool { return value == math.Trunc(value.(float64)) }
		}
	case operand == nil:
		n.test, n.counts = askCUE(v), countsMembers.MatchString(n.text)
	case isText && isRegexp:
		expression, err := regexp.Compile(text)
		if err != nil {
			return c.fail(v, err.Error(), "the syntax is RE2's")
		}
		n.test = func(value any) bool { return expression.MatchString(value.(string)) == (op == cue.RegexMatchOp) }
	case op == cue.EqualOp || op == cue.NotEqualOp:
		n.types = shape.TypeOf(operand)
		n.numeric = op == cue.NotEqualOp && n.types == cue.NumberKind
		n.test = func(value any) bool { return (value == operand) == (op == cue.EqualOp) }
		if isText {
			n.word = &text
		}
	case isText:
		n.test = func(value any) bool { return ordered(op, cmp.Compare(value.(string), text)) }
	default:
		n.numeric = true
		n.test = func(value any) bool { return ordered(op, cmp.Compare(value.(float64), operand.(float64))) }
	}
	return n
}

var countsMembers = regexp.MustCompile(`^(list\.M(in|ax)Items|struct\.M(in|ax)Fields)\(`)

// scalar returns a string, number or boolean as JSON has it, and nil for anything else.
func scalar(v cue.Value) any {
	switch v.Kind() {
	case cue.StringKind:
		text, _ := v.String()
		return text
	case cue.IntKind, cue.FloatKind:
		number, _ := v.Float64() // the nearest is good enough: a plan has no other numbers
		return number
	case cue.BoolKind:
		flag, _ := v.Bool()
		return flag
	}
	return nil
}

func ordered(op cue.Op, order int) bool {
	switch op {
	case cue.LessThanOp:
		return order < 0
	case cue.LessThanEqualOp:
		return order <= 0
	case cue.GreaterThanOp:
		return order > 0
	}
	return order >= 0
}

// askCUE tests values with a validator such as net.IPv4, each distinct value once.
func askCUE(validator cue.Value) func(any) bool {
	context, answers := cuecontext.New(), map[string]bool{}
	return func(value any) bool {
		key, _ := json.Marshal(value, json.Deterministic(true)) // JSON values always encode
		answer, asked := answers[string(key)]
		if !asked {
			if _, isText := value.(string); !isText {
				value = shape.ForCUE(value)
			}
			answer = validator.Unify(context.Encode(value)).Validate(cue.Concrete(true)) == nil
			answers[string(key)] = answer
		}
		return answer
	}
}
