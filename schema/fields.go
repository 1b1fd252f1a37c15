package schema

import (
	"encoding/json/v2"
	"fmt"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
)

// A Field is one field of a [Definition], read from the CUE source without evaluating it.
type Field struct {
	Name string
	Doc  string
	// Type is the field's CUE expression, with "{…}" for each struct.
	Type     string
	Required bool
	Default  any
	Change   Effect
	// Worst is what a change takes for some values, where that is more than Change.
	Worst   string
	Locates bool
	Public  bool
	Also    []string
	// Keep says that the field has a default that Go code gives, unless one of KeepUnless is written.
	Keep       bool
	KeepUnless []string
	// Key is the field that tells the elements of a list apart.
	Key string
	// Fields are those of the structs that the value, or each element of it, can be.
	Fields Fields
	// Open says that such a struct takes other keys too.
	Open bool
	// Values describes the value under any other key, where a pattern gives it.
	Values *Field
}

// Fields are in the order of their source.
type Fields []*Field

// Get returns the field of that name, or nil.
func (fs Fields) Get(name string) *Field {
	for _, field := range fs {
		if field.Name == name {
			return field
		}
	}
	return nil
}

// Names returns the name of each field.
func (fs Fields) Names() []string {
	names := make([]string, len(fs))
	for i, field := range fs {
		names[i] = field.Name
	}
	return names
}

// Effect returns what it takes to change the value at a path: the innermost @change on the way.
func (fs Fields) Effect(path Path) Effect {
	effect := InPlace
	for _, key := range path {
		field := fs.Get(key)
		if field == nil {
			break
		}
		if field.Change != "" {
			effect = field.Change
		}
		fs = field.Fields
	}
	return effect
}

// Fill sets, in place, each missing field that has a default, also in the structs and lists below.
func (fs Fields) Fill(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			fs.Fill(item)
		}
	case Props:
		for _, field := range fs {
			if _, set := v[field.Name]; !set && field.Default != nil {
				v[field.Name] = MapStrings(field.Default, Escape)
			}
			field.Fields.Fill(v[field.Name])
		}
	}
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

// read panics on a mistake, since the source is part of the binary.
func (d *Definition) read() {
	file, err := parser.ParseFile("schema.cue", d.CUE, parser.ParseComments)
	if err != nil {
		panic(fmt.Sprintf("embedded schema: %v", err))
	}
	definitions := definitionSet{}
	for _, decl := range file.Decls {
		if field, ok := decl.(*ast.Field); ok {
			name, _, _ := ast.LabelName(field.Label)
			definitions[name] = field.Value
		}
	}
	var spec, out Field
	definitions.describe(definitions["#Spec"], &spec)
	definitions.describe(definitions["#Out"], &out)
	d.spec, d.out = spec.Fields, out.Fields
}

type definitionSet map[string]ast.Expr

// describe returns the text of a type, and adds the fields of its structs to into.
func (defs definitionSet) describe(expr ast.Expr, into *Field) string {
	switch e := expr.(type) {
	case nil:
		return ""
	case *ast.Ident:
		if definition, ok := defs[e.Name]; ok {
			return defs.describe(definition, into)
		}
	case *ast.ParenExpr:
		return "(" + defs.describe(e.X, into) + ")"
	case *ast.BinaryExpr:
		return defs.describe(e.X, into) + " " + e.Op.String() + " " + defs.describe(e.Y, into)
	case *ast.Ellipsis:
		return "..." + defs.describe(e.Type, into)
	case *ast.ListLit:
		elements := make([]string, len(e.Elts))
		for i, element := range e.Elts {
			elements[i] = defs.describe(element, into)
		}
		return "[" + strings.Join(elements, ", ") + "]"
	case *ast.StructLit:
		for _, decl := range e.Elts {
			defs.addMember(decl, into)
		}
		return "{…}"
	}
	text, _ := format.Node(expr)
	return string(text)
}

func (defs definitionSet) addMember(decl ast.Decl, into *Field) {
	switch d := decl.(type) {
	case *ast.Ellipsis:
		into.Open = true
	case *ast.EmbedDecl:
		defs.describe(d.Expr, into)
	case *ast.Field:
		name, _, err := ast.LabelName(d.Label)
		if err != nil { // a pattern such as [string]: T
			into.Open, into.Values = true, &Field{}
			into.Values.Type = defs.describe(d.Value, into.Values)
			return
		}
		if into.Fields.Get(name) != nil {
			return
		}
		field := &Field{Name: name, Required: d.Constraint == token.NOT}
		field.Type = defs.describe(d.Value, field)
		for _, group := range ast.Comments(d) {
			if group.Doc {
				field.Doc = strings.Join(strings.Fields(group.Text()), " ")
			}
		}
		for _, attribute := range d.Attrs {
			field.setAttribute(attribute.Split())
		}
		into.Fields = append(into.Fields, field)
	}
}

func (f *Field) setAttribute(key, body string) {
	words := strings.Fields(strings.ReplaceAll(body, ",", " "))
	switch key {
	case "default":
		if err := json.Unmarshal([]byte(body), &f.Default); err != nil {
			panic(fmt.Sprintf("embedded schema: default of %s: %v", f.Name, err))
		}
	case "change":
		f.Change = Effect(body)
	case "worst":
		f.Worst = body
	case "locates":
		f.Locates = true
	case "public":
		f.Public = true
	case "keep":
		f.Keep, f.KeepUnless = true, words
	case "key":
		f.Key = body
	case "also":
		f.Also = words
	}
}
