package source

import (
	"path"
	"regexp"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

var plainDecimal = regexp.MustCompile(`^\d+\.\d+$`)

// Typed returns a number or a boolean as it was typed, if the typing may mean more than the
// value does: any in YAML or JSON, and in CUE a decimal fraction such as 1.10. What CUE has
// computed, and its own notations such as 1Ki and 0x1F, are only numbers.
func (f *Files) Typed(value cue.Value) (text string, typed bool) {
	lit, sign := literalOf(value)
	switch {
	case lit == nil:
		return "", false
	case f.typed[lit] != "":
		return f.typed[lit], true
	}
	file := lit.Pos().Filename()
	inData := f.data[file] || file != "" && path.Ext(file) != ".cue" // the latter is embedded
	return sign + lit.Value, inData || plainDecimal.MatchString(lit.Value)
}

// literalOf returns the literal that a scalar comes from, through any references, or nil.
func literalOf(value cue.Value) (lit *ast.BasicLit, sign string) {
	if scalar, ok := value.Core().V.DerefValue().BaseValue.(interface{ Source() ast.Node }); ok {
		if lit, ok := scalar.Source().(*ast.BasicLit); ok {
			return lit, ""
		}
	}
	// CUE computes a negative number, and forgets from what.
	node := cue.Dereference(value).Source()
	if field, ok := node.(*ast.Field); ok {
		node = field.Value
	}
	if negation, ok := node.(*ast.UnaryExpr); ok && negation.Op == token.SUB {
		lit, _ = negation.X.(*ast.BasicLit)
	}
	return lit, "-"
}
