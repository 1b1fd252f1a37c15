package draft

import (
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/input"
)

// These tools are written in Python, and take a value of another type where they can.

// AsText returns a value as Python prints it, and a list or a struct as JSON.
func AsText(e Expr) Expr {
	return Map(e, func(e Expr) Expr {
		switch TypeOf(e) {
		case TextType:
			return e
		case BoolType:
			return If(e, Text("True"), Text("False"))
		case ListType, StructType:
			return Codef(TextType, "json.Marshal(%s)", e)
		}
		return Join(e)
	})
}

// AsNumber returns a text as the number that it spells.
func AsNumber(e Expr) Expr {
	return Map(e, func(e Expr) Expr {
		if text, isText := e.(Text); isText {
			digits := strings.TrimSpace(string(text))
			if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
				return Scalar(whole)
			} else if fraction, isFraction := input.Scalar(digits).(float64); isFraction {
				return Scalar(fraction)
			}
			return Gap{Why: strconv.Quote(digits) + " is not a number"}
		}
		if parts, _ := e.(Concat); len(parts) == 1 && TypeOf(parts[0]) == NumberType {
			return parts[0]
		}
		if TypeOf(e) == TextType {
			Suppose(e, Text("1"))
			return Codef(NumberType, "strconv.Atoi(%s)", e)
		}
		return e
	})
}

var truths = []string{"1", "t", "true", "on", "y", "yes"}

// AsBool returns a text or a number as the truth that it spells.
func AsBool(e Expr) Expr {
	return Map(e, func(e Expr) Expr {
		if TypeOf(e) != TextType && TypeOf(e) != NumberType {
			return e
		}
		if text, isText := Join(e).(Text); isText {
			return Bool(slices.Contains(truths, strings.ToLower(string(text))))
		}
		return Codef(BoolType, `%s =~ "(?i)^(`+strings.Join(truths, "|")+`)$"`, Computed(Join(e)))
	})
}

// AsList returns a text as the list that its commas separate.
func AsList(e Expr) Expr {
	return Map(e, func(e Expr) Expr {
		if text, isText := e.(Text); isText {
			list := &List{}
			for item := range strings.SplitSeq(string(text), ",") {
				if text != "" {
					list.Entries = append(list.Entries, &Entry{Value: Text(item)})
				}
			}
			return list
		}
		if TypeOf(e) == TextType {
			return Codef(ListType, `strings.Split(%s, ",")`, Computed(e))
		}
		return e
	})
}

// Computed notes that CUE looks into a value, as by a comparison, and returns it.
func Computed(e Expr) Expr {
	Suppose(e, Text("x"))
	return e
}

// Suppose gives a sample to each parameter in an expression that is a text or a list of them, and has none yet.
func Suppose(e, sample Expr) {
	eachParameter(e, func(p *Parameter) {
		if p.Type == ListType && TypeOf(sample) == TextType {
			p.Sample = First(p.Sample, ListOf(sample))
		} else if p.Type == TypeOf(sample) {
			p.Sample = First(p.Sample, sample)
		}
	})
}

// Varies notes values to try a parameter with, if an expression is one.
func Varies(e Expr, values ...Expr) {
	code, _ := e.(Code)
	for _, value := range values {
		_, isCode := value.(Code)
		if p := code.Parameter; p != nil && p.Type == TypeOf(value) && !isCode && !slices.ContainsFunc(p.Others, func(other Expr) bool { return Same(other, value) }) {
			p.Others = append(p.Others, value)
		}
	}
}

func eachParameter(e Expr, visit func(*Parameter)) {
	Rewrite(e, func(part Expr) Expr {
		if code, isCode := part.(Code); isCode {
			visit(code.Parameter)
		}
		return part
	})
}
