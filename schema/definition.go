package schema

import (
	"fmt"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
)

// A Definition is one embedded CUE file. It has a closed #Spec of optional fields, an #Out of strings
// if it is a kind's, and any helper definitions. Its fields carry a doc comment and [Attributes].
type Definition struct {
	CUE string

	parse     sync.Once
	spec, out Fields
}

// Fields returns the fields of #Spec.
func (d *Definition) Fields() Fields {
	d.parse.Do(d.read)
	return d.spec
}

// Outputs returns the fields of #Out.
func (d *Definition) Outputs() Fields {
	d.parse.Do(d.read)
	return d.out
}

// must panics on a mistake in a definition, since these are part of the binary.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("embedded schema: %v", err))
	}
	return value
}

func (d *Definition) read() {
	definitions := definitionSet{}
	for _, decl := range must(parser.ParseFile("schema.cue", d.CUE, parser.ParseComments)).Decls {
		if field, ok := decl.(*ast.Field); ok {
			name, _, _ := ast.LabelName(field.Label)
			definitions[name] = field.Value
		}
	}
	d.spec, d.out = definitions.fieldsOf("#Spec"), definitions.fieldsOf("#Out")
}

type definitionSet map[string]ast.Expr

func (defs definitionSet) fieldsOf(name string) Fields {
	var whole Field
	defs.describe(defs[name], &whole)
	return whole.Fields
}

// describe returns the text and the form of a type, and adds the fields of its structs to into.
func (defs definitionSet) describe(expr ast.Expr, into *Field) (string, *Form) {
	switch e := expr.(type) {
	case nil:
		return "", &Form{Type: Any}
	case *ast.Ident:
		if definition, ok := defs[e.Name]; ok {
			return defs.describe(definition, into)
		}
		return e.Name, &Form{Type: identTypes[e.Name]}
	case *ast.BasicLit:
		return e.Value, &Form{Type: literalTypes[e.Kind]}
	case *ast.ParenExpr:
		text, form := defs.describe(e.X, into)
		return "(" + text + ")", form
	case *ast.BinaryExpr:
		left, first := defs.describe(e.X, into)
		right, second := defs.describe(e.Y, into)
		return left + " " + e.Op.String() + " " + right, normalOf(first, second)
	case *ast.Ellipsis:
		text, form := defs.describe(e.Type, into)
		return "..." + text, form
	case *ast.ListLit:
		list, texts := &Form{Type: List, Element: &Form{Type: Any}}, make([]string, len(e.Elts))
		for i, element := range e.Elts {
			texts[i], list.Element = defs.describe(element, into)
		}
		return "[" + strings.Join(texts, ", ") + "]", list
	case *ast.StructLit:
		form := &Form{Type: Struct}
		for _, decl := range e.Elts {
			defs.addMember(decl, into, form)
		}
		return "{…}", form
	}
	return string(must(format.Node(expr))), &Form{Type: Any}
}

func (defs definitionSet) addMember(decl ast.Decl, into *Field, form *Form) {
	switch d := decl.(type) {
	case *ast.Ellipsis:
		into.Open, form.Element = true, &Form{Type: Any}
	case *ast.EmbedDecl:
		_, embedded := defs.describe(d.Expr, into)
		form.Fields = append(form.Fields, embedded.Fields...)
	case *ast.Field:
		names := namesIn(d.Label)
		field := defs.readField(d)
		if len(names) == 0 { // a pattern such as [string]: T
			into.Open, into.Values, form.Element = true, field, field.Form
		}
		for _, name := range names {
			named := *field
			named.Name = name
			form.Fields = append(form.Fields, &named)
			if into.Fields.Get(name) == nil {
				into.Fields = append(into.Fields, &named)
			}
		}
	}
}

// namesIn returns the name of a label, or each name of a pattern such as ["a" | "b"].
func namesIn(label ast.Node) []string {
	switch l := label.(type) {
	case *ast.ListLit:
		if _, isType := l.Elts[0].(*ast.Ident); !isType {
			return namesIn(l.Elts[0])
		}
	case *ast.BinaryExpr:
		return append(namesIn(l.X), namesIn(l.Y)...)
	case ast.Label:
		if name, _, err := ast.LabelName(l); err == nil {
			return []string{name}
		}
	}
	return nil
}

func (defs definitionSet) readField(source *ast.Field) *Field {
	field := &Field{Required: source.Constraint == token.NOT}
	field.Type, field.Form = defs.describe(source.Value, field)
	for _, group := range ast.Comments(source) {
		if group.Doc {
			field.Doc = strings.Join(strings.Fields(group.Text()), " ")
		}
	}
	for _, node := range source.Attrs {
		if a := attributeOf(node); a.name == "keys" {
			field.Keys = append(Fields{}, defs.fieldsOf(a.body)...) // empty where the reference has left their definition out
		} else {
			field.set(a)
		}
	}
	if field.AsWritten {
		field.Form = &Form{Type: Any}
	}
	return field
}
