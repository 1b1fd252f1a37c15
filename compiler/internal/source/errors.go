package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/literal"

	"github.com/plan/plan/schema"
)

// maxMessage keeps CUE from printing whole structs into a message.
const maxMessage = 200

// Problems turns an error of CUE into short problems, one for each mistake.
// Path is the whole path from the top level, and Address is empty.
func (f *Files) Problems(err error) schema.Problems {
	if err == nil {
		return nil
	}
	if len(f.sandbox.refusal) > 0 {
		return slices.Clone(f.sandbox.refusal)
	}
	var problems schema.Problems
	var alternatives schema.Path // of the disjunction whose branches follow
	for _, e := range errors.Errors(err) {
		problem := f.problem(e)
		switch {
		case strings.Contains(problem.Message, "errors in empty disjunction"):
			alternatives = problem.Path
			problem.Message = "the value fits none of the alternatives"
			problems = append(problems, problem)
		case alternatives != nil && len(problem.Path) >= len(alternatives) && slices.Equal(problem.Path[:len(alternatives)], alternatives):
			last := &problems[len(problems)-1]
			last.Source = cmp.Or(last.Source, problem.Source)
			last.Hint = shorten(strings.TrimPrefix(last.Hint+"; "+problem.Message, "; "))
		default:
			alternatives = nil
			problems = append(problems, problem)
		}
	}
	return problems
}

func (f *Files) problem(err errors.Error) schema.Problem {
	problem := schema.Problem{Message: shorten(message(err))}
	for _, label := range err.Path() {
		if unquoted, err := literal.Unquote(label); err == nil {
			label = unquoted
		}
		problem.Path = append(problem.Path, label)
	}
	var sources []string
	for _, pos := range errors.Positions(err) {
		if source := f.Position(pos); source != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if len(sources) > 0 {
		problem.Source = sources[0]
	}
	f.advise(&problem, sources)
	return problem
}

// message joins the causes of an error, without their paths.
func message(err error) string {
	var parts []string
	for ; err != nil; err = errors.Unwrap(err) {
		cueError, ok := err.(errors.Error) //nolint:errorlint // each link of the chain is wanted
		if !ok {
			parts = append(parts, err.Error())
			break
		}
		if format, args := cueError.Msg(); format != "" {
			if text := fmt.Sprintf(format, args...); !slices.Contains(parts, text) {
				parts = append(parts, text)
			}
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, ": ")), " ")
}

func shorten(text string) string {
	runes := []rune(text)
	if len(runes) <= maxMessage {
		return text
	}
	return string(runes[:maxMessage*2/3]) + " … " + string(runes[len(runes)-maxMessage/3:])
}

// advise rewords what CUE says in its own terms, and adds the next step.
func (f *Files) advise(problem *schema.Problem, sources []string) {
	text := problem.Message
	quoted := ""
	if found := regexp.MustCompile(`"([^"]*)"`).FindStringSubmatch(text); found != nil {
		quoted = found[1]
	}
	switch {
	case strings.HasPrefix(text, "reference ") && strings.HasSuffix(text, " not found"):
		problem.Hint = f.undeclared(quoted, problem.Source)
	case strings.Contains(text, "found 'EOF'"), strings.Contains(text, "not terminated"):
		problem.Hint = "close what is left open; if the file is cut off, restore it"
	case strings.HasPrefix(text, "tag ") && strings.Contains(text, "not used in any file"), strings.HasPrefix(text, "no tag for "):
		problem.Message = fmt.Sprintf("-t %s: no field has @tag(%[1]s)", quoted)
		problem.Hint = schema.Suggest(quoted, f.tagNames())
	case strings.Contains(text, "structural cycle"):
		problem.Message = "a template contains itself, so it never ends"
		problem.Hint = "remove the use of the template from inside it"
	case strings.Contains(text, "cannot embed files when not in a module"), strings.Contains(text, "imports are unavailable"):
		problem.Hint = "make the folder a CUE module: cue mod init, or a cue.mod/module.cue with module and language.version"
	case strings.Contains(text, "found '='"), strings.Contains(text, "old-style alias"):
		problem.Hint = `a field is written name: value`
	case len(sources) > 1:
		problem.Hint = "see also " + strings.Join(sources[1:min(len(sources), 4)], ", ")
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
	if hint := schema.Suggest(name, names); strings.HasPrefix(hint, "did you mean") && !slices.Contains(names, name) {
		return hint
	}
	return "declare or import it, or if it is text, put it in quotes: " + strconv.Quote(name)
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
