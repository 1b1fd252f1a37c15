package compiler

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// outLabel is the definition through which one resource refers to another.
const outLabel = "#out"

// A usage says how a spec uses #out, so that it pays for no more than that.
type usage struct {
	attributes map[string]bool // selected right after #out
	whole      bool            // #out is also passed on as a struct
	nested     bool            // a stack has resources of its own
}

// prepareSyntax checks the spec's syntax for silent traps, and returns the files to unify with it.
func (c *compilation) prepareSyntax() []*ast.File {
	use := usage{attributes: map[string]bool{}}
	for file := range c.files.Syntax() {
		use.scan(file)
	}
	if len(use.attributes) == 0 && !use.whole {
		return nil
	}
	depth := 0
	if use.nested {
		depth = c.options.MaxDepth + 1 // one too many, which is refused in its own words
	}
	file, err := parser.ParseFile("references", use.patterns(0, depth, ""))
	if err != nil {
		panic(fmt.Sprintf("the definition of #out: %v", err))
	}
	return []*ast.File{file}
}

func (u *usage) scan(file *ast.File) {
	named := map[ast.Node]bool{} // uses of #out that select an attribute
	topLevel := map[ast.Node]bool{}
	for _, decl := range file.Decls {
		topLevel[decl] = true
	}
	ast.Walk(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Field:
			// A file that holds one stack has its resources at the top level too.
			if name := labelOf(n.Label); name == "resources" && !topLevel[n] || name == "kind" && topLevel[n] {
				u.nested = true
			}
		case *ast.SelectorExpr:
			if inner, ok := n.X.(*ast.SelectorExpr); ok && labelOf(inner.Sel) == outLabel && isAttribute(labelOf(n.Sel)) {
				u.attributes[labelOf(n.Sel)], named[inner] = true, true
			}
			u.whole = u.whole || labelOf(n.Sel) == outLabel && !named[n]
		}
		return true
	}, nil)
}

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

func isAttribute(name string) bool {
	_, err := schema.ParseTemplate("${{ a." + name + " }}")
	return err == nil && !strings.ContainsAny(name, " }\t\n")
}

// patterns returns the CUE that gives each resource its #out, at this level and below.
// An attribute that the kind lacks is refused where the reference ends up, with a suggestion.
func (u *usage) patterns(level, deepest int, prefix string) string {
	address := fmt.Sprintf(`%s\(K%d)`, prefix, level)
	out := func(attributes []string) string {
		var fields []string
		for _, name := range attributes {
			fields = append(fields, fmt.Sprintf(`%q: "${{ %s.%s }}"`, name, address, name))
		}
		return strings.Join(fields, ", ")
	}
	var body []string
	if u.whole {
		// Passed on whole, #out holds what the kind has and no more.
		table := []string{fmt.Sprintf("%q: {}", stackKind)}
		for _, name := range kinds.Names() {
			table = append(table, fmt.Sprintf("%q: {%s}", name, out(attributesOf(kinds.Get(name)))))
		}
		body = append(body, "kind?: _", fmt.Sprintf("%s: {%s}[kind]", outLabel, strings.Join(table, ", ")))
	} else {
		body = append(body, fmt.Sprintf("%s: {%s}", outLabel, out(schema.SortedKeys(u.attributes))))
	}
	if level < deepest {
		body = append(body, u.patterns(level+1, deepest, address+"/"))
	}
	return fmt.Sprintf("resources?: [K%d=string]: {\n%s\n}", level, strings.Join(body, "\n"))
}

// adviseOnReference rewords what CUE says of a mistake with #out, and returns the next step or "".
func (c *compilation) adviseOnReference(problem *schema.Problem) string {
	switch text := problem.Message; {
	case slices.Contains(problem.Path, outLabel) && strings.Contains(text, "conflicting values"):
		problem.Path, problem.Message = nil, "the resource is a copy of another, whose #out it would share"
		return "put what they have in common in a definition or a hidden field"
	case strings.Contains(text, "undefined field: "+outLabel), strings.Contains(text, `"`+outLabel+`" not found`):
		return "only a member of resources has #out: write resources.KEY.#out.ATTRIBUTE"
	case strings.Contains(text, placeholderOpen):
		return "CUE sees only the placeholder of a reference or a secret, so a constraint on it must admit any string"
	}
	return ""
}
