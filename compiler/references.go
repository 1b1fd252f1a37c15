package compiler

import (
	"fmt"
	"path"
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

func (u *usage) scan(file *ast.File) {
	named := map[ast.Node]bool{} // uses of #out that select an attribute
	topLevel := map[ast.Node]bool{}
	for _, decl := range file.Decls {
		topLevel[decl] = true
	}
	ast.Walk(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Field:
			innerResources := labelOf(n.Label) == "resources" && !topLevel[n]
			fileIsStack := labelOf(n.Label) == "kind" && topLevel[n] // its resources are then at the top level too
			u.nested = u.nested || innerResources || fileIsStack
		case *ast.SelectorExpr:
			if inner, ok := n.X.(*ast.SelectorExpr); ok && labelOf(inner.Sel) == outLabel && isAttribute(labelOf(n.Sel)) {
				u.attributes[labelOf(n.Sel)], named[inner] = true, true
			}
			passedWhole := labelOf(n.Sel) == outLabel && !named[n]
			u.whole = u.whole || passedWhole
		}
		return true
	}, nil)
}

func isAttribute(name string) bool {
	_, err := schema.ParseTemplate("${{ a." + name + " }}")
	return err == nil && !strings.ContainsAny(name, " }\t\n")
}

// definition returns the file that gives each resource its #out, or none if nothing uses that.
func (u *usage) definition(maxDepth int) []*ast.File {
	if len(u.attributes) == 0 && !u.whole {
		return nil
	}
	deepest := 0
	if u.nested {
		deepest = maxDepth + 1 // one too many, which is refused in its own words
	}
	text := u.patterns(0, deepest, "")
	if u.whole {
		table := []string{fmt.Sprintf("%q: []", stackKind)}
		for _, name := range kinds.Names() {
			table = append(table, fmt.Sprintf(`%q: ["%s"]`, name, strings.Join(attributesOf(kinds.Get(name)), `", "`)))
		}
		text += "\nlet attributes = {" + strings.Join(table, ", ") + "}"
	}
	file, err := parser.ParseFile("references", text)
	if err != nil {
		panic(fmt.Sprintf("the definition of #out: %v", err))
	}
	return []*ast.File{file}
}

// patterns returns the pattern constraints for this level and those below.
func (u *usage) patterns(level, deepest int, prefix string) string {
	address := fmt.Sprintf(`%s\(K%d)`, prefix, level)
	var body []string
	if u.whole {
		body = append(body, "kind?: _",
			fmt.Sprintf(`%s: {for name in attributes[kind] {(name): "%s"}}`, outLabel, placeholderOf(address, `\(name)`)))
	} else {
		// An attribute that the kind lacks is refused where the reference ends up.
		var fields []string
		for _, name := range schema.SortedKeys(u.attributes) {
			fields = append(fields, fmt.Sprintf(`%q: "%s"`, name, placeholderOf(address, name)))
		}
		body = append(body, fmt.Sprintf("%s: {%s}", outLabel, strings.Join(fields, ", ")))
	}
	if level < deepest {
		body = append(body, u.patterns(level+1, deepest, address+"/"))
	}
	return fmt.Sprintf("resources?: [K%d=string]: {\n%s\n}", level, strings.Join(body, "\n"))
}

// placeholderOf is what an attribute in a resource's #out holds.
func placeholderOf(address, attribute string) string {
	return "${{ " + address + "." + attribute + " }}"
}

// adviseOnReference rewords what CUE says of a mistake with #out, and returns the next step or "".
func adviseOnReference(problem *schema.Problem) string {
	switch text := problem.Message; {
	case slices.Contains(problem.Path, outLabel) && strings.Contains(text, "conflicting values"):
		problem.Path = problem.Path[:slices.Index(problem.Path, outLabel)]
		problem.Message = "the resource is a copy of another, whose #out it would share"
		return "put what they have in common in a definition or a hidden field"
	case strings.Contains(text, outLabel+":") && strings.Contains(text, "mismatched types"):
		problem.Message = "must be a struct"
		return "write key: {…} for each entry"
	case strings.Contains(text, "undefined field: "+outLabel), strings.Contains(text, `"`+outLabel+`" not found`):
		return "only a member of resources has #out: write resources.KEY.#out.ATTRIBUTE"
	case strings.Contains(text, placeholderOpen):
		return "CUE sees only the placeholder of a reference or a secret, so a constraint on it must admit any string"
	}
	return ""
}

// suggestFields advises on each selector that names no field, once all members are known.
func (c *compilation) suggestFields() {
	var names []string
	meant := map[string]string{}
	for i := range c.problems {
		problem := &c.problems[i]
		_, name, undefined := strings.Cut(problem.Message, "undefined field: ")
		if !undefined || problem.Hint != "" {
			continue
		}
		name = strings.Trim(name, `"`)
		if slices.ContainsFunc(kinds.Names(), func(kind string) bool { return slices.Contains(attributesOf(kinds.Get(kind)), name) }) {
			problem.Hint = "an attribute of a resource is written resources.KEY.#out." + name
			continue
		}
		if names == nil {
			names = c.fieldNames()
		}
		if _, known := meant[name]; !known && len(meant) < maxSuggestions {
			meant[name] = schema.NearMiss(name, slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name }))
		}
		problem.Hint = "declare it, or correct the name"
		if meant[name] != "" {
			problem.Hint = schema.DidYouMean(meant[name])
		}
	}
}

// fieldNames returns every name that a selector could be meant for.
func (c *compilation) fieldNames() []string {
	names := map[string]bool{}
	for _, s := range c.stacks {
		for _, address := range s.members {
			names[path.Base(address)] = true
		}
	}
	for _, l := range c.leaves {
		for _, attribute := range attributesOf(l.kind) {
			names[attribute] = true
		}
	}
	names[outLabel] = true
	for file := range c.files.Syntax() {
		ast.Walk(file, func(node ast.Node) bool {
			if field, ok := node.(*ast.Field); ok {
				names[labelOf(field.Label)] = true
			}
			return true
		}, nil)
	}
	return schema.SortedKeys(names)
}
