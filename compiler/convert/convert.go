// Package convert writes the files of Heat, Ansible and Salt as a spec. It reads nothing but those files.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/heat"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/internal/caps"
	"github.com/plan/plan/schema"
)

// MainFile is the only one of the [Result]'s files, unless those are a package.
const MainFile = draft.MainFile

// Options steer a conversion.
type Options struct {
	// Values are files that give parameters: Heat's environments, Ansible's extra variables or Salt's pillar data. A later one wins.
	Values []string
	// Root is the folder whose files may be read. By default it is that of the converted file.
	Root string
	// Stack names the spec's stack. By default it is named after the file.
	Stack string
	// Adopt marks every resource for adoption. For Heat, Listing is the file that says what the stack has made.
	Adopt   bool
	Listing string
	// Package asks for a folder's worth of files.
	Package bool
	// Limits has those of a compile.
	Limits compiler.Options
}

// A Result is a spec that compiles, given its parameters.
type Result struct {
	// Files holds the spec by path, with forward slashes.
	Files   map[string][]byte
	LeftOut schema.Problems
	// Steps are what the user has to do next, in whole sentences.
	Steps []string
	// Required names the tags that have no default.
	Required []string
	// Resources counts them with the parameters at their defaults.
	Resources int
}

// A Converter converts the files of one tool. For a file that is not the tool's, its error is [schema.Problems].
type Converter func(file string, options Options) (*Result, error)

// Heat converts a template.
func Heat(file string, options Options) (*Result, error) { return run(heat.Convert, file, options) }

func run(convert func(draft.Request) (*draft.Spec, error), file string, options Options) (*Result, error) {
	folder, err := input.Open(cmp.Or(options.Root, filepath.Dir(file)))
	if err != nil {
		return nil, err
	}
	request := draft.Request{
		File: file, Folder: folder, Values: options.Values, Stack: options.Stack, Adopt: options.Adopt, Package: options.Package, Listing: options.Listing,
		MaxDepth: cmp.Or(options.Limits.MaxDepth, compiler.DefaultMaxDepth), MaxResources: cmp.Or(options.Limits.MaxResources, compiler.DefaultMaxResources),
	}
	limits := caps.Caps{Time: options.Limits.MaxTime, Memory: options.Limits.MaxMemory, Noun: "file", Flags: "--max-"}
	return caps.Run(limits, func() (*Result, error) {
		spec, err := convert(request)
		if err != nil {
			return nil, err
		}
		spec.Conceal()
		var model *schema.Model
		for _, setting := range spec.Variations() {
			model, err = leaveOutMistakes(spec, setting, compiler.Options{MaxDepth: request.MaxDepth, MaxResources: request.MaxResources})
			if err != nil {
				return nil, err
			}
		}
		result := &Result{Steps: spec.Steps, Required: spec.Required(), Resources: len(model.Resources)}
		result.Files, result.LeftOut, err = spec.Files()
		return result, err
	})
}

// leaveOutMistakes compiles the spec, and leaves out what the compiler refuses, until it takes the rest.
func leaveOutMistakes(spec *draft.Spec, setting draft.Setting, options compiler.Options) (*schema.Model, error) {
	for {
		trial, err := spec.Trial(setting)
		if err != nil {
			return nil, err
		}
		options.Stdin = strings.NewReader(trial.Text)
		model, _, err := compiler.Compile([]string{"-"}, options)
		problems, hasMistakes := errors.AsType[schema.Problems](err)
		if !hasMistakes {
			return model, err
		}
		problems = slices.DeleteFunc(problems, func(p schema.Problem) bool { return p.Warning })
		refused := false
		refuse := func(find func(schema.Problem) *draft.Entry) {
			for _, problem := range problems {
				if entry := find(problem); entry != nil {
					entry.Refuse(reason(problem))
					refused = true
				}
			}
		}
		refuse(func(problem schema.Problem) *draft.Entry { return culprit(trial, problem) })
		if !refused && setting.Parameter != nil { // the other tool would hardly take this value either
			return nil, nil
		}
		if !refused {
			problems = problems[:1]
			refuse(func(problem schema.Problem) *draft.Entry { return spec.EntryOf(problem.Address, problem.Path) })
		}
		if !refused {
			return nil, fmt.Errorf("the file cannot be written as a spec: %s\n%s", problems[0].Message, problems[0].Hint)
		}
	}
}

func culprit(trial *draft.Trial, problem schema.Problem) *draft.Entry {
	for _, source := range append([]string{problem.Source}, problem.Related...) {
		_, line := schema.SplitSource(source)
		if entry := trial.EntryAt(line); entry != nil {
			return entry
		}
	}
	return nil
}

func reason(problem schema.Problem) string {
	if _, name, isUndefined := strings.Cut(problem.Message, "undefined field: "); isUndefined {
		return "it needs " + name + ", which is not in the spec"
	}
	problem.Source, problem.Address, problem.Excerpt, problem.Hint, problem.Related = "", "", "", "", nil
	return "plan does not take it: " + problem.Error()
}
