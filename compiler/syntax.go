package compiler

import (
	"cuelang.org/go/cue/ast"

	"github.com/plan/plan/schema"
)

// prepareSyntax arms the spec against CUE's silent traps, and returns the files to unify with it.
func (c *compilation) prepareSyntax() []*ast.File {
	use := usage{attributes: map[string]bool{}}
	inspects := false
	for file := range c.files.Syntax() {
		use.scan(file)
		c.refuseSelfReferences(file)
		inspects = inspects || inspectsValues(file)
	}
	if inspects {
		c.guardPlaceholders()
	}
	return use.definition(c.options.MaxDepth)
}

// labelOf returns the name of a label, or "" if it is computed or a pattern.
func labelOf(label ast.Label) string {
	if alias, ok := label.(*ast.Alias); ok {
		label, _ = alias.Expr.(ast.Label)
	}
	switch label.(type) {
	case *ast.Ident, *ast.BasicLit:
		name, _, _ := ast.LabelName(label) // "" if it is malformed
		return name
	}
	return ""
}

// selection takes a.b.c apart. The identifier is nil for any other expression.
func selection(expr ast.Node) (*ast.Ident, schema.Path) {
	switch e := expr.(type) {
	case *ast.Ident:
		return e, schema.Path{e.Name}
	case *ast.SelectorExpr:
		root, path := selection(e.X)
		return root, append(path, labelOf(e.Sel))
	case *ast.IndexExpr:
		if key, ok := e.Index.(*ast.BasicLit); ok {
			root, path := selection(e.X)
			return root, append(path, labelOf(key))
		}
	}
	return nil, nil
}
