package compiler

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/plan/plan/schema"
)

// A builtin that encodes text would encode a placeholder, and not its value. So a call that is
// given one is rewritten to add the filter that encodes the value once it is known.
//
// YAML and TOML choose each string's quotes by its text, and only double quotes can hold any
// value. A bell in the placeholder, which is taken out afterwards, makes them choose those.
const (
	// placeholderInJSON stops short of the last brace, which may be what the next placeholder follows.
	placeholderInJSON = `#"([^$]\$\{\{[^{}]*\.[^{}]*?) *\}"#`
	escapeInJSON      = `planBuiltinRegexp.ReplaceAll(` + placeholderInJSON + `, original, "${1} | ` + schema.EscapeFilter + ` }")`
	withBells         = `planBuiltinJSON.Unmarshal(planBuiltinRegexp.ReplaceAll(` + placeholderInJSON + `, planBuiltinJSON.Marshal(value), #"${1}\u0007}"#))`
	escapeAtBells     = `planBuiltinRegexp.ReplaceAll(#"\\(a|u0007)\}\}"#, function(` + withBells + `), " | ` + schema.EscapeFilter + ` }}")`

	isOnePlaceholder = `((value =~ #"^\$\{\{[^{}]*\.[^{}]*\}\}$"#) & true) != _|_`
	addBase64        = `planBuiltinRegexp.ReplaceAll(#" *\}\}$"#, value, " | base64 }}")`
)

// marshallers holds what stands in for a call of each function, where its result has a placeholder.
var marshallers = map[string]string{
	"json.Marshal": escapeInJSON, "json.MarshalStream": escapeInJSON,
	"yaml.Marshal": escapeAtBells, "yaml.MarshalStream": escapeAtBells, "toml.Marshal": escapeAtBells,
}

// encoded returns what stands in for a call that may encode a placeholder, or nil for any other node.
// guarded is the node with its guards.
func (p *preparation) encoded(node ast.Node, guarded ast.Expr, names placeholderNames) ast.Expr {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	name, value := functionName(call.Fun), call.Args[len(call.Args)-1]
	encodes := marshallers[name] != "" || name == "base64.Encode"
	if !encodes || !names.reach(value, nil) {
		return nil
	}
	parts := map[string]ast.Expr{"original": guarded, "function": call.Fun, "value": value}
	if name == "base64.Encode" {
		return splice(fmt.Sprintf("[if %s {%s}, original][0]", isOnePlaceholder, addBase64), parts, call)
	}
	if p.escaping == nil {
		p.escaping = ast.NewBool(true)
	}
	parts["escaping"] = p.escaping
	// On the way through JSON, bytes would become their base64 text.
	failure := p.newGuard(call, "a reference or a secret is passed to "+name+" together with bytes", "make the bytes a string, such as with base64.Encode")
	return splice(fmt.Sprintf(`[if escaping if `+holdsPlaceholder+` {[if original =~ #"(?m)(^|[:-] )!!binary "# %s, %s][0]}, original][0]`,
		"original", failure, marshallers[name]), parts, call)
}

// importHelpers gives a file the packages that the rewritten calls in it use.
func importHelpers(file *ast.File) {
	paths := map[string]string{"planBuiltinRegexp": "regexp", "planBuiltinJSON": "encoding/json"}
	specs := map[string]*ast.ImportSpec{}
	imports := &ast.ImportDecl{}
	ast.Walk(file, func(node ast.Node) bool {
		if ident, ok := node.(*ast.Ident); ok && paths[ident.Name] != "" {
			if specs[ident.Name] == nil {
				specs[ident.Name] = ast.NewImport(ast.NewIdent(ident.Name), paths[ident.Name])
				imports.Specs = append(imports.Specs, specs[ident.Name])
			}
			ident.Node = specs[ident.Name]
		}
		return true
	}, nil)
	file.Decls = slices.Insert(file.Decls, len(file.Preamble()), ast.Decl(imports))
}

// unescaped implements [schema.Origin.Unescaped], by evaluating the spec again with the rewritten calls turned off.
func unescaped(prepared *preparation, options Options) (map[string]*schema.Resource, error) {
	prepared.escaping.Kind, prepared.escaping.Value = token.FALSE, "false"
	c := newCompilation(prepared, evaluateWhole(prepared.files), options)
	c.readRoot()
	return c.model.Resources, c.problems.Err()
}
