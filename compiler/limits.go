package compiler

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/plan/plan/schema"
)

func (c *compilation) refuseCount(source string) {
	c.problems = schema.Problems{{
		Source:  source,
		Message: fmt.Sprintf("the spec has more than %d resources", c.options.MaxResources),
		Hint:    "split it into several specs, or raise --max-resources",
	}}
}

// refuseRunaway refuses, without evaluating it, a spec whose top level plainly
// has too many resources: CUE would take minutes to get that far.
func (c *compilation) refuseRunaway() bool {
	for _, file := range c.files.Own() {
		for _, decl := range file.Decls {
			field, ok := decl.(*ast.Field)
			if !ok || labelOf(field.Label) != "resources" || field.Constraint != token.ILLEGAL {
				continue
			}
			if leastMembers(field.Value, nil) > float64(c.options.MaxResources) {
				c.refuseCount(c.files.Position(field.Pos()))
				return true
			}
		}
	}
	return false
}

// leastMembers returns how many fields a struct has at the least, inside loops over those variables.
func leastMembers(expr ast.Expr, variables []string) float64 {
	block, ok := expr.(*ast.StructLit)
	if !ok {
		return 0
	}
	least, named := 0.0, map[string]bool{}
	for _, decl := range block.Elts {
		switch d := decl.(type) {
		case *ast.Field:
			if name := labelOf(d.Label); d.Constraint != token.ILLEGAL {
				continue
			} else if len(variables) == 0 && name != "" && !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "#") {
				named[name] = true
			} else if len(variables) > 0 && spellsOut(d.Label, variables) {
				least = max(least, 1)
			}
		case *ast.Comprehension:
			rounds, inner := 1.0, slices.Clone(variables)
			for _, clause := range d.Clauses {
				loop, ok := clause.(*ast.ForClause)
				if !ok {
					rounds = 0
					break
				}
				rounds, inner = rounds*rangeLength(loop.Source), append(inner, loop.Value.Name)
			}
			least = max(least, rounds*leastMembers(d.Value, inner))
		}
	}
	return max(least, float64(len(named)))
}

// spellsOut reports whether a label differs for each value of the variables.
func spellsOut(label ast.Label, variables []string) bool {
	text, ok := label.(*ast.Interpolation)
	return ok && !slices.ContainsFunc(variables, func(variable string) bool {
		return !slices.ContainsFunc(text.Elts, func(part ast.Expr) bool {
			if group, ok := part.(*ast.ParenExpr); ok {
				part = group.X
			}
			ident, ok := part.(*ast.Ident)
			return ok && ident.Name == variable
		})
	})
}

// rangeLength returns the length of a list.Range of plain numbers, and 0 for anything else.
func rangeLength(expr ast.Expr) float64 {
	call, ok := expr.(*ast.CallExpr)
	if !ok || functionName(call.Fun) != "list.Range" || len(call.Args) != 3 {
		return 0
	}
	start, limit, step := numberIn(call.Args[0]), numberIn(call.Args[1]), numberIn(call.Args[2])
	if length := math.Ceil((limit - start) / step); length > 0 && step > 0 {
		return length
	}
	return 0
}

// numberIn returns the value of a plain decimal number, and NaN for anything else.
func numberIn(expr ast.Expr) float64 {
	if literal, ok := expr.(*ast.BasicLit); ok {
		if number, err := strconv.ParseFloat(strings.ReplaceAll(literal.Value, "_", ""), 64); err == nil {
			return number
		}
	}
	return math.NaN()
}
