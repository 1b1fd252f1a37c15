package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
		case alternatives != nil && problem.Path.HasPrefix(alternatives):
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
			if text := strings.TrimSuffix(fmt.Sprintf(format, args...), ": "); !slices.Contains(parts, text) {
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
