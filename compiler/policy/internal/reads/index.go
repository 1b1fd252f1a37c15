package reads

import (
	"strings"

	"cuelang.org/go/cue/ast"
)

// The top-level fields of a policy.
const (
	PlanField  = "plan"
	RulesField = "rules"
)

// An Index holds the declarations of a policy's files.
type Index struct {
	top   map[string][]ast.Node // top-level fields but rules, by name
	rules map[string][]ast.Node
	// shared can add to any rule: comprehensions, embeddings and computed names.
	shared []ast.Node
	hidden map[string][]ast.Expr
	// Plan lists the declarations of the field that receives the plan.
	Plan []*ast.Field
}

// NewIndex indexes files whose identifiers have been resolved.
func NewIndex(files []*ast.File) *Index {
	x := &Index{top: map[string][]ast.Node{}, rules: map[string][]ast.Node{}, hidden: map[string][]ast.Expr{}}
	for _, file := range files {
		for _, decl := range file.Decls {
			x.addTop(decl)
		}
		ast.Walk(file, nil, func(n ast.Node) {
			if field, ok := n.(*ast.Field); ok {
				if name := hiddenName(field.Label); name != "" {
					x.hidden[name] = append(x.hidden[name], field.Value)
				}
			}
		})
	}
	return x
}

func (x *Index) addTop(decl ast.Decl) {
	field, name := named(decl)
	switch name {
	case "":
		x.addShared(decl)
	case PlanField:
		x.Plan = append(x.Plan, field)
	case RulesField:
		rules, ok := field.Value.(*ast.StructLit)
		if !ok {
			x.addShared(field)
			return
		}
		for _, member := range rules.Elts {
			if _, name := named(member); name != "" {
				x.rules[name] = append(x.rules[name], member)
			} else {
				x.addShared(member)
			}
		}
	default:
		x.top[name] = append(x.top[name], field)
	}
}

func (x *Index) addShared(decl ast.Decl) {
	switch decl.(type) {
	case *ast.Field, *ast.EmbedDecl, *ast.Comprehension:
		x.shared = append(x.shared, decl)
	}
}

// named returns a field and its name, if the declaration is one with a fixed name.
func named(decl ast.Node) (*ast.Field, string) {
	field, ok := decl.(*ast.Field)
	if !ok {
		return nil, ""
	}
	name, _, _ := ast.LabelName(field.Label)
	return field, name
}

func hiddenName(label ast.Label) string {
	if ident, ok := label.(*ast.Ident); ok && strings.HasPrefix(ident.Name, "_") && ident.Name != "_" {
		return ident.Name
	}
	return ""
}

// followed returns the value of a hidden field that is declared just once. Nothing
// else can be unified with it, and only its name leads to it.
func (x *Index) followed(name string) ast.Expr {
	if values := x.hidden[name]; len(values) == 1 {
		return values[0]
	}
	return nil
}
