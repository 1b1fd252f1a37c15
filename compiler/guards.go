package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/ast/astutil"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/plan/plan/schema"
)

// CUE sees a reference or a secret as the text of its placeholder, so it would
// compare or encode that text without complaint. Each expression that looks
// into a value which may hold one is therefore wrapped in a guard, which fails
// with the guard's number if at evaluation it really does.
const (
	guardMarker = "failedGuard"
	// holdsPlaceholder is CUE that is true if the value named in it is text with an unescaped placeholder.
	holdsPlaceholder = `((%s =~ #"(^|[^$])\$\{\{"#) & true) != _|_`
)

// An inspection is an expression that looks into its operands.
type inspection struct {
	operands []ast.Expr
	elements bool   // it also looks into the elements of a list
	rows     bool   // and into those of the lists in it
	passes   bool   // it also has operands that it passes along
	how      string // for the message
}

// inspectionOf has no operands for an expression that at most passes text along.
func inspectionOf(node ast.Node) inspection {
	var found inspection
	switch n := node.(type) {
	case *ast.BinaryExpr:
		if slices.Contains([]token.Token{token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ, token.MAT, token.NMAT}, n.Op) {
			found = inspection{operands: compared(n), how: "used in a condition"}
		}
	case *ast.IndexExpr:
		found = inspection{operands: []ast.Expr{n.Index}, passes: true, how: "used as an index"}
	case *ast.CallExpr:
		name := functionName(n.Fun)
		found = inspection{operands: transformed(name, n.Args), elements: name != "len", rows: name == "csv.Encode", how: "passed to " + name}
		found.passes = len(found.operands) < len(n.Args)
	}
	found.operands = slices.DeleteFunc(slices.Clone(found.operands), func(operand ast.Expr) bool {
		literal, ok := operand.(*ast.BasicLit)
		return ok && !strings.Contains(literal.Value, placeholderOpen)
	})
	return found
}

// compared leaves out tests of whether a value exists, is null or has a type.
func compared(comparison *ast.BinaryExpr) []ast.Expr {
	operands := []ast.Expr{comparison.X, comparison.Y}
	for i, operand := range operands {
		if literal, ok := operand.(*ast.BasicLit); ok && literal.Kind == token.NULL {
			return nil
		}
		if _, bottom := operand.(*ast.BottomLit); !bottom {
			continue
		}
		if group, ok := operands[1-i].(*ast.ParenExpr); ok {
			if both, ok := group.X.(*ast.BinaryExpr); ok && both.Op == token.AND {
				if kind, ok := both.Y.(*ast.Ident); !ok || kind.Name != "string" {
					return []ast.Expr{both.X, both.Y}
				}
			}
		}
		return nil
	}
	return operands
}

// functionName returns the name of a builtin, whatever its package is imported as.
func functionName(function ast.Expr) string {
	root, path := selection(function)
	if root == nil {
		return "a function"
	}
	if spec, ok := root.Node.(*ast.ImportSpec); ok {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the loader has checked it
		path[0] = importPath[strings.LastIndexByte(importPath, '/')+1:]
	}
	return strings.Join(path, ".")
}

// transformed returns the arguments whose text a builtin does not just pass along.
func transformed(function string, arguments []ast.Expr) []ast.Expr {
	if marshallers[function] != "" {
		return nil
	}
	switch function {
	case "close", "and", "or", "error", "matchN", "matchIf",
		"list.Concat", "list.FlattenN", "list.Repeat", "list.Reverse", "list.Slice", "list.Take", "list.Drop",
		"strings.Join", "strings.Repeat", "json.Indent", "json.Compact":
		return nil
	case "strings.Replace":
		return arguments[:min(2, len(arguments))]
	case "template.Execute":
		return arguments[:min(1, len(arguments))]
	}
	return arguments
}

func inspectsValues(file *ast.File) (found bool) {
	ast.Walk(file, func(node ast.Node) bool {
		call, isCall := node.(*ast.CallExpr)
		marshals := isCall && marshallers[functionName(call.Fun)] != ""
		found = found || marshals || len(inspectionOf(node).operands) > 0
		return !found
	}, nil)
	return found
}

func (p *preparation) guardPlaceholders() {
	names := findPlaceholderNames(p.files.Syntax())
	if len(names) == 0 {
		return
	}
	settled := map[ast.Expr]bool{}
	for file := range p.files.Syntax() {
		encodes := false
		astutil.Apply(file, nil, func(cursor astutil.Cursor) bool {
			original, isExpr := cursor.Node().(ast.Expr)
			if !isExpr {
				return true
			}
			expr, found := original, inspectionOf(original)
			found.operands = slices.DeleteFunc(found.operands, func(operand ast.Expr) bool { return !names.reach(operand, settled) })
			if len(found.operands) > 0 {
				expr = p.guarded(original, found)
				settled[expr] = !found.passes
			}
			if encoded := p.encoded(original, expr, names); encoded != nil {
				expr, encodes = encoded, true
			}
			if expr != original {
				cursor.Replace(expr)
			}
			return true
		})
		if encodes {
			importHelpers(file)
		}
	}
}

// guarded returns [if OPERAND holds a placeholder {failure}, expr][0].
func (p *preparation) guarded(expr ast.Expr, found inspection) ast.Expr {
	failure := p.newGuard(expr, "a reference or a secret is "+found.how+", where CUE sees only its placeholder",
		"its value is known only at exec: put it into a string as it is, or use a plain value here")
	parts := map[string]ast.Expr{"original": expr}
	var tests []string
	for i, operand := range found.operands {
		name := "operand" + strconv.Itoa(i)
		parts[name] = operand
		tests = append(tests, fmt.Sprintf("if "+holdsPlaceholder+" %s", name, failure))
		if found.elements {
			tests = append(tests, fmt.Sprintf("if [for element in %s if "+holdsPlaceholder+" {true}][0] != _|_ %s", name, "element", failure))
		}
		if found.rows {
			tests = append(tests, fmt.Sprintf("if [for row in %s for cell in row if "+holdsPlaceholder+" {true}][0] != _|_ %s", name, "cell", failure))
		}
	}
	return splice("["+strings.Join(tests, ", ")+", original][0]", parts, expr)
}

// newGuard returns the CUE that fails with a message about an expression. An
// error would be swallowed by a disjunction; a value that is not concrete is not.
func (p *preparation) newGuard(expr ast.Expr, message, hint string) string {
	p.guards = append(p.guards, schema.Problem{Source: p.files.Position(expr.Pos()), Message: message, Hint: hint})
	return fmt.Sprintf(`{=~"%s%d"}`, guardMarker, len(p.guards)-1)
}

// splice returns what stands in for expr: CUE text with expressions in place of some identifiers.
func splice(text string, parts map[string]ast.Expr, expr ast.Expr) ast.Expr {
	wrapper, err := parser.ParseExpr("guard", text)
	if err != nil {
		panic(fmt.Sprintf("a guard: %v", err))
	}
	wrapper = astutil.Apply(wrapper, nil, func(cursor astutil.Cursor) bool {
		if ident, ok := cursor.Node().(*ast.Ident); ok && parts[ident.Name] != nil {
			cursor.Replace(&ast.ParenExpr{X: parts[ident.Name]})
		}
		return true
	}).(ast.Expr)
	return &ast.ParenExpr{Lparen: expr.Pos(), X: wrapper, Rparen: expr.End()}
}

// explainGuard rewords the failure of a guard, and reports whether it is one.
// CUE quotes the constraint that is not met, which is the only way for the number to get out.
func (p *preparation) explainGuard(problem *schema.Problem) bool {
	_, afterMarker, _ := strings.Cut(problem.Message+" "+problem.Hint, guardMarker)
	var number uint
	if _, err := fmt.Sscanf(afterMarker, "%d", &number); err != nil || number >= uint(len(p.guards)) {
		return false
	}
	guard := p.guards[number]
	problem.Source, problem.Message, problem.Hint = guard.Source, guard.Message, guard.Hint
	return true
}
