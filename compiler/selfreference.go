package compiler

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue/ast"

	"github.com/plan/plan/schema"
)

// refuseSelfReferences finds params: size: params.size. The inner params hides
// the outer one, so the field refers to itself and quietly takes its default.
func (p *preparation) refuseSelfReferences(file *ast.File) {
	var (
		scopes = []ast.Node{file}
		fields []*ast.Field
		homes  []ast.Node // the scope that declares each of fields
		path   schema.Path
	)
	check := func(node ast.Node) bool {
		field := fields[len(fields)-1]
		matters := node == field.Value || slices.Contains(path, "params")
		if node == field.Label || !matters {
			return true
		}
		root, selected := selection(node)
		if root == nil {
			return true
		}
		start := len(path) - len(selected)
		if start < 0 || homes[start] != root.Scope || !slices.Equal(path[start:], selected) {
			return false
		}
		p.traps = append(p.traps, schema.Problem{
			Source: p.files.Position(node.Pos()), Path: slices.Clone(selected),
			Message: fmt.Sprintf("refers to itself, because the inner %s hides the outer one", root.Name),
			Hint: fmt.Sprintf("give the outer one an alias, P=%s: …, and write %s here",
				root.Name, append(schema.Path{"P"}, selected[1:]...)),
		})
		return false
	}
	ast.Walk(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.StructLit:
			scopes = append(scopes, n)
		case *ast.Field:
			fields, homes, path = append(fields, n), append(homes, scopes[len(scopes)-1]), append(path, labelOf(n.Label))
		case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr:
			return len(fields) == 0 || check(node)
		}
		return true
	}, func(node ast.Node) {
		switch node.(type) {
		case *ast.StructLit:
			scopes = scopes[:len(scopes)-1]
		case *ast.Field:
			last := len(fields) - 1
			fields, homes, path = fields[:last], homes[:last], path[:last]
		}
	})
}
