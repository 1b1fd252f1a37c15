package compiler

import (
	"cuelang.org/go/cue/ast"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// A preparation is a spec whose syntax is ready to be evaluated.
type preparation struct {
	files    *source.Files
	use      usage
	traps    schema.Problems // the mistakes that show in the syntax alone
	guards   schema.Problems // by number, what to say if one fails
	escaping *ast.BasicLit   // the switch of the calls that escape placeholders; nil if there is none
}

// prepareSyntax arms the spec against CUE's silent traps, and gives each resource its #out.
func prepareSyntax(files *source.Files, maxDepth int) *preparation {
	p := &preparation{files: files, use: usage{attributes: map[string]bool{}}}
	inspects := false
	for file := range files.Syntax() {
		p.use.scan(file)
		p.refuseSelfReferences(file)
		inspects = inspects || inspectsValues(file)
	}
	if inspects {
		p.guardPlaceholders()
	}
	files.Add(p.use.definition(maxDepth)...)
	return p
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
