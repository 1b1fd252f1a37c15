package pattern

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/ast/astutil"
	"cuelang.org/go/cue/token"
)

// Prepare edits a policy's files before they are evaluated.
//
// CUE takes alternatives that differ only in optional fields, [string]: x or
// [...x] for equal, and keeps just one of them. To a pattern they mean different
// things, so each such struct and list gets a hidden field that tells it apart.
func Prepare(files []*ast.File) {
	marks := 0
	mark := func() ast.Decl {
		marks++
		return &ast.Field{Label: ast.NewIdent(fmt.Sprintf("_alternative%d_", marks)), Value: ast.NewBool(true)}
	}
	for _, file := range files {
		astutil.Apply(file, nil, func(cursor astutil.Cursor) bool {
			switch n := cursor.Node().(type) {
			case *ast.StructLit:
				_, yielded := cursor.Parent().Node().(*ast.Comprehension)
				isWrapper := !yielded && onlyEmbeds(n)
				if isWrapper || slices.ContainsFunc(n.Elts, isConstraint) {
					n.Elts = append(n.Elts, mark())
				}
			case *ast.ListLit:
				if slices.ContainsFunc(n.Elts, func(e ast.Expr) bool { _, open := e.(*ast.Ellipsis); return open }) {
					cursor.Replace(&ast.StructLit{Lbrace: n.Pos(), Elts: []ast.Decl{&ast.EmbedDecl{Expr: n}, mark()}})
				}
			}
			return true
		})
	}
}

// onlyEmbeds is true of {x}, where [cue.Value.Expr] loses track of x unless something stands beside it.
func onlyEmbeds(n *ast.StructLit) bool {
	if len(n.Elts) != 1 {
		return false
	}
	_, embeds := n.Elts[0].(*ast.EmbedDecl)
	return embeds
}

func isConstraint(decl ast.Decl) bool {
	field, ok := decl.(*ast.Field)
	if !ok {
		return false
	}
	_, pattern := field.Label.(*ast.ListLit)
	return pattern || field.Constraint == token.OPTION
}
