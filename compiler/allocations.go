package compiler

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/ast/astutil"
	"cuelang.org/go/cue/token"
)

// maxAllocation bounds what one operation makes. An allocation beyond the
// machine's memory would end the process before the cap on memory could.
const maxAllocation = 256 << 20

// An allocator is an operation whose result can be far larger than its operands.
type allocator struct {
	operands int
	// sizes are CUE over the operands a, b, c and d. Each is a number of bytes, or an error where it does not apply.
	sizes []string
}

var (
	repeating  = allocator{2, []string{"__len(a)*b", "a*__len(b)"}}
	allocators = map[string]allocator{
		"strings.Repeat":      repeating,
		"strings.Replace":     {4, []string{"__len(a)/(__len(b)+1)*__len(c)"}},
		"strings.Join":        {2, []string{"__len(a)*__len(b)", fmt.Sprintf("[for e in a let n = __len(e)*__len(a) if n > %d {n}][0]", maxAllocation)}},
		"bits.Lsh":            {2, []string{"b/8"}},
		"bits.Set":            {3, []string{"b/8"}},
		"strconv.FormatFloat": {4, []string{"c"}},
	}
)

// allocation returns the operands of an expression that may make a huge value at once.
func allocation(node ast.Node) (allocator, []ast.Expr) {
	switch n := node.(type) {
	case *ast.BinaryExpr:
		if n.Op == token.MUL && mayRepeatOften(n.X, n.Y) {
			return repeating, []ast.Expr{n.X, n.Y}
		}
	case *ast.CallExpr:
		if found := allocators[functionName(n.Fun)]; found.operands == len(n.Args) {
			return found, n.Args
		}
	}
	return allocator{}, nil
}

// mayRepeatOften spares ordinary arithmetic a guard.
func mayRepeatOften(a, b ast.Expr) bool {
	const few = 1024
	_, guarded := a.(*ast.ParenExpr)
	product, _ := a.(*ast.BinaryExpr)
	chained := guarded || product != nil && product.Op == token.MUL
	return chained || !slices.ContainsFunc([]float64{numberIn(a), numberIn(b)}, func(n float64) bool { return n <= few })
}

func (c *compilation) guardAllocations(file *ast.File) {
	found := false
	ast.Walk(file, func(node ast.Node) bool {
		_, operands := allocation(node)
		found = found || len(operands) > 0
		return !found
	}, nil)
	if !found {
		return
	}
	done := map[ast.Node]bool{} // another guard may hold one expression twice
	astutil.Apply(file, func(cursor astutil.Cursor) bool { return !done[cursor.Node()] }, func(cursor astutil.Cursor) bool {
		if made, operands := allocation(cursor.Node()); len(operands) > 0 {
			wrapper := c.bounded(cursor.Node().(ast.Expr), made, operands)
			done[wrapper] = true
			cursor.Replace(wrapper)
		}
		return true
	})
}

// bounded returns an expression that evaluates each operand once, and fails in place of a result that is too large.
func (c *compilation) bounded(expr ast.Expr, made allocator, operands []ast.Expr) ast.Expr {
	failure := c.newGuard(expr, fmt.Sprintf("this could make a value of more than %d MiB", maxAllocation>>20), "make it smaller")
	names, parts := []string{"a", "b", "c", "d"}[:len(operands)], map[string]ast.Expr{}
	var bindings, tests []string
	for i, name := range names {
		parts["given_"+name], bindings = operands[i], append(bindings, fmt.Sprintf("for %s in [given_%[1]s]", name))
	}
	for _, size := range made.sizes {
		tests = append(tests, fmt.Sprintf("((%s > %d) & true) != _|_", size, maxAllocation))
	}
	result := "a * b"
	if call, ok := expr.(*ast.CallExpr); ok {
		parts["builtin"], result = call.Fun, "builtin("+strings.Join(names, ", ")+")"
	}
	return splice(fmt.Sprintf("[%s let large = %s {[if large %s, if !large {%s}][0]}][0]",
		strings.Join(bindings, " "), strings.Join(tests, " || "), failure, result), parts, expr)
}
