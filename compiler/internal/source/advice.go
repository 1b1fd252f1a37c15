package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"

	"github.com/plan/plan/schema"
)

// advise rewords what CUE says in its own terms, and adds the next step.
func (f *Files) advise(problem *schema.Problem, sources []string) {
	text := problem.Message
	_, quoted, _ := strings.Cut(text, `"`)
	quoted, _, _ = strings.Cut(quoted, `"`)
	unexpectedToken := strings.HasPrefix(text, "expected ") || strings.HasPrefix(text, "missing ") || strings.HasPrefix(text, "illegal ")
	incomplete := strings.Contains(text, "incomplete ") || strings.Contains(text, "non-concrete value")
	switch {
	case strings.HasPrefix(text, "reference ") && strings.HasSuffix(text, " not found"):
		problem.Hint = f.undeclared(quoted, problem.Source)
	case strings.HasPrefix(text, "illegal character"):
		problem.Hint = "retype the line: pasted text can bring no-break spaces, curly quotes or colour codes"
	case strings.Contains(text, "found 'EOF'"), strings.Contains(text, "not terminated"):
		problem.Hint = "close what is left open; if the file is cut off, restore it"
	case strings.HasPrefix(text, "tag ") && strings.Contains(text, "not used in any file"), strings.HasPrefix(text, "no tag for "):
		problem.Message = fmt.Sprintf("-t %s: no field has @tag(%[1]s)", quoted)
		problem.Hint = fmt.Sprintf("add a line such as _%s: string @tag(%s), and use _%[1]s in the spec", strings.ReplaceAll(quoted, "-", "_"), quoted)
		if names := f.tagNames(); len(names) > 0 {
			problem.Hint = schema.Suggest(quoted, names)
		}
	case strings.Contains(text, "structural cycle"):
		problem.Message = "a template contains itself, so it never ends"
		problem.Hint = "remove the use of the template from inside it"
	case strings.Contains(text, "cannot embed files when not in a module"), strings.Contains(text, "imports are unavailable"):
		problem.Hint = "make the folder a CUE module: cue mod init, or a cue.mod/module.cue with module and language.version"
	case len(problem.Path) == 0 && unexpectedToken:
		problem.Hint = syntaxHint(f.line(problem.Source))
	case incomplete && f.unsetTag(sources) != "":
		problem.Message = fmt.Sprintf("needs the tag %s, which is not set", f.unsetTag(sources))
		problem.Hint = fmt.Sprintf("pass -t %s=VALUE, or give the field a default", f.unsetTag(sources))
	case strings.HasPrefix(text, "incomplete bool"):
		problem.Message, problem.Hint = "a condition cannot be decided", "give it a value, true or false"
	case text == "field not allowed":
		problem.Hint = `the definition that it is unified with is closed: correct the name, or add the field or "..." to the definition`
	case strings.HasPrefix(text, "imported and not used"):
		problem.Hint = "remove the import"
	case len(sources) > 1:
		problem.Related = sources[1:min(len(sources), 4)]
	}
}

// undeclared advises on a name that is not in scope.
func (f *Files) undeclared(name, source string) string {
	file, _ := schema.SplitSource(source)
	var names []string
	for _, syntax := range f.instance.Files {
		for _, decl := range syntax.Decls {
			field, ok := decl.(*ast.Field)
			if !ok {
				continue
			}
			label, _, _ := ast.LabelName(field.Label)
			other, _ := schema.SplitSource(f.Position(field.Pos()))
			switch {
			case other == "":
			case label != name || other == file:
				names = append(names, label)
			case formatOf(other) == cueFormat:
				return fmt.Sprintf("it is in %s: files that refer to each other need the same package clause, such as \"package infra\"", other)
			default:
				return fmt.Sprintf("it is in %s: declare it here too, as \"%s: _\"", other, name)
			}
		}
	}
	switch strings.ToLower(name) {
	case "yes", "on", "true":
		return "write true"
	case "no", "off", "false":
		return "write false"
	}
	if slices.Contains([]string{"list", "strings", "math", "net", "regexp", "strconv", "struct"}, name) {
		return fmt.Sprintf("add import %q at the top of the file", name)
	}
	if slices.Contains([]string{"json", "yaml", "base64"}, name) {
		return fmt.Sprintf("add import %q at the top of the file", "encoding/"+name)
	}
	if meant := schema.NearMiss(name, names); meant != "" && meant != name {
		return schema.DidYouMean(meant)
	}
	return "if it is text, put it in quotes; otherwise declare or import it"
}

func (f *Files) tagNames() []string {
	var names []string
	for file := range f.Syntax() {
		ast.Walk(file, func(node ast.Node) bool {
			if attribute, ok := node.(*ast.Attribute); ok {
				if key, body := attribute.Split(); key == "tag" {
					name, _, _ := strings.Cut(body, ",")
					names = append(names, strings.TrimSpace(name))
				}
			}
			return true
		}, nil)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unsetTag returns the name of a @tag on one of the lines.
func (f *Files) unsetTag(sources []string) string {
	for _, source := range sources {
		if _, rest, found := strings.Cut(f.line(source), "@tag("); found {
			name, _, _ := strings.Cut(strings.ReplaceAll(rest, ",", ")"), ")")
			return name
		}
	}
	return ""
}

// syntaxHint recognises, on a line that does not parse, the syntax of other languages.
func syntaxHint(line string) string {
	bare := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(line, `""`)
	for _, mistake := range [][2]string{
		{`(^|\s)#(\s|$)|/\*`, "a comment starts with //"},
		{`^\s*(resource|provider|variable|module) ""`, "this is Terraform's syntax; plan init writes a spec to start from"},
		{`\w\s+=\s`, "a field is written name: value"},
		{`(^|[\s{,])\w+[-.][\w.-]+\s*:`, `put a key that holds "-" or "." in quotes`},
		{`:\s*\d[\d.]*[A-Za-z/.][\w./]*\s*($|[,}])`, "put a value with a unit, or an address, in quotes"},
		{`^\s*- `, `a list is written ["a", "b"]; for YAML, name the file .yaml`},
	} {
		if regexp.MustCompile(mistake[0]).MatchString(bare) {
			return mistake[1]
		}
	}
	return ""
}
