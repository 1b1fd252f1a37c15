package compiler

import (
	"iter"
	"strings"

	"cuelang.org/go/cue/ast"
)

// placeholderNames are the names of the fields and variables that may hold a placeholder,
// somewhere inside. Going by name alone errs on the side of too many, which costs
// only a guard that never fails.
type placeholderNames map[string]bool

// origin stands, among the names, for a placeholder itself.
const origin = placeholderOpen

func findPlaceholderNames(files iter.Seq[*ast.File]) placeholderNames {
	flows := map[string]map[string]bool{} // from a name to those that its value ends up in
	flow := func(from, to string) {
		if flows[from] == nil {
			flows[from] = map[string]bool{}
		}
		flows[from][to] = true
	}
	for file := range files {
		owners := []string{""}
		ast.Walk(file, func(node ast.Node) bool {
			owner := owners[len(owners)-1]
			if name := nameIn(node); name != "" {
				flow(name, owner)
			}
			if name, declares := declaredBy(node); declares {
				if name == "" {
					name = owner
				}
				flow(name, owner)
				owners = append(owners, name)
				for _, alias := range aliasesOf(node) {
					flow(name, alias.Name)
				}
			}
			return true
		}, func(node ast.Node) {
			if _, declares := declaredBy(node); declares {
				owners = owners[:len(owners)-1]
			}
		})
	}
	found := placeholderNames{}
	for queue := []string{origin}; len(queue) > 0 && flows[origin] != nil; queue = queue[1:] {
		if name := queue[0]; !found[name] {
			found[name] = true
			for next := range flows[name] {
				queue = append(queue, next)
			}
		}
	}
	return found
}

// nameIn returns the name that a node uses, if any.
func nameIn(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Ident:
		if n.Name == outLabel {
			return origin
		}
		return n.Name
	case *ast.BasicLit:
		if strings.Contains(n.Value, placeholderOpen) {
			return origin
		}
	case *ast.Attribute:
		if key, _ := n.Split(); key == "embed" {
			return origin
		}
	}
	return ""
}

// declaredBy returns the name that a node gives to the value in it: "" if that is computed.
func declaredBy(node ast.Node) (name string, declares bool) {
	switch n := node.(type) {
	case *ast.Field:
		return labelOf(n.Label), true
	case *ast.LetClause:
		return n.Ident.Name, true
	case *ast.ForClause:
		return n.Value.Name, true
	}
	return "", false
}

func aliasesOf(node ast.Node) []*ast.Ident {
	field, ok := node.(*ast.Field)
	if !ok {
		return nil
	}
	var aliases []*ast.Ident
	for _, part := range []ast.Node{field.Label, field.Value} {
		if alias, ok := part.(*ast.Alias); ok {
			aliases = append(aliases, alias.Ident)
		}
	}
	if field.Alias != nil && field.Alias.Field != nil {
		aliases = append(aliases, field.Alias.Field)
	}
	return aliases
}

// reach reports whether an expression may yield a placeholder. Those settled cannot.
func (cs placeholderNames) reach(expr ast.Expr, settled map[ast.Expr]bool) (found bool) {
	ast.Walk(expr, func(node ast.Node) bool {
		if group, ok := node.(*ast.ParenExpr); ok && settled[group] {
			return false
		}
		name := nameIn(node)
		if name != "" && cs[name] {
			found = true
		}
		return !found
	}, nil)
	return found
}
