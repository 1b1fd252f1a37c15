package reference

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"

	"github.com/plan/plan/schema"
)

const specDefinition = "#Spec"

// A source is a definition taken apart into the text of its fields, so that two can be merged.
type source struct {
	doc       string
	spec, out []member
	helpers   []member
}

// A member is one field with its doc comment and attributes. A pattern or "..." has no name.
type member struct{ name, text string }

// must panics on a mistake in a definition, since these are part of the binary.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("embedded schema: %v", err))
	}
	return value
}

// parse takes the definition named root for the source's #Spec, with what it embeds written out.
func parse(definition *schema.Definition, root string) *source {
	definitions := map[string]*ast.Field{}
	for _, decl := range must(parser.ParseFile("schema.cue", definition.CUE, parser.ParseComments)).Decls {
		if field, ok := decl.(*ast.Field); ok {
			definitions[memberOf(field).name] = field
		}
	}
	s := &source{}
	for _, group := range ast.Comments(definitions[root]) {
		s.doc = strings.Join(strings.Fields(group.Text()), " ")
	}
	s.spec = s.membersOf(definitions[root], definitions)
	if out := definitions["#Out"]; out != nil && root == specDefinition {
		s.out = s.membersOf(out, definitions)
	}
	return s
}

// membersOf returns a definition's own fields before those that it embeds, and adds the helpers that they use.
func (s *source) membersOf(definition *ast.Field, definitions map[string]*ast.Field) []member {
	var own, embedded []member
	for _, decl := range definition.Value.(*ast.StructLit).Elts {
		if embed, ok := decl.(*ast.EmbedDecl); ok {
			embedded = append(embedded, s.membersOf(definitions[embed.Expr.(*ast.Ident).Name], definitions)...)
		} else {
			own = append(own, memberOf(decl))
			s.addHelpers(decl, definitions)
		}
	}
	return append(own, embedded...)
}

func (s *source) addHelpers(user ast.Node, definitions map[string]*ast.Field) {
	ast.Walk(user, nil, func(n ast.Node) {
		if ident, ok := n.(*ast.Ident); ok && definitions[ident.Name] != nil && !slices.ContainsFunc(s.helpers, named(ident.Name)) {
			s.helpers = append(s.helpers, memberOf(definitions[ident.Name]))
			s.addHelpers(definitions[ident.Name].Value, definitions)
		}
	})
}

func memberOf(decl ast.Decl) member {
	m := member{text: strings.TrimSpace(string(must(format.Node(&ast.File{Decls: []ast.Decl{decl}}))))}
	if field, ok := decl.(*ast.Field); ok {
		m.name, _, _ = ast.LabelName(field.Label)
	}
	return m
}

func named(name string) func(member) bool { return func(m member) bool { return m.name == name } }

func (s *source) drop(name string) { s.spec = slices.DeleteFunc(s.spec, named(name)) }

// setDefault gives a default to a field that has none.
func (s *source) setDefault(name string, value any) {
	s.spec[slices.IndexFunc(s.spec, named(name))].text += fmt.Sprintf(" @default(%v)", value)
}

// withKind makes kind the first field, and fixes its value.
func (s *source) withKind(kind, doc string) *source {
	s.drop("kind")
	s.spec = slices.Insert(s.spec, 0, member{"kind", fmt.Sprintf("// %s\nkind!: %q", doc, kind)})
	return s
}

// inherit adds the fields and outputs that s does not restate.
func (s *source) inherit(common *source) {
	missing := func(own, all []member) []member {
		return slices.DeleteFunc(slices.Clone(all), func(m member) bool { return slices.ContainsFunc(own, named(m.name)) })
	}
	s.spec = append(s.spec, missing(s.spec, common.spec)...)
	s.out = append(missing(s.out, common.out), s.out...)
}

func join(members []member, separator string) string {
	var text strings.Builder
	for _, m := range members {
		text.WriteString(m.text + separator)
	}
	return text.String()
}

func (s *source) String() string {
	text := fmt.Sprintf("// %s\n#Spec: {\n%s}\n\n%s", s.doc, join(s.spec, "\n"), join(s.helpers, "\n\n"))
	if len(s.out) > 0 {
		text += fmt.Sprintf("// What other resources can refer to, as #out.\n#Out: {\n%s}\n", join(s.out, "\n"))
	}
	return string(must(format.Source([]byte(text))))
}
