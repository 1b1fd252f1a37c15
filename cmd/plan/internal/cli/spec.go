package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/schema"
)

// maxProblems keeps one mistake in a template of 10,000 resources from flooding the terminal.
const maxProblems = 100

// specFlags are those of every command that reads a spec.
type specFlags struct {
	options   compiler.Options
	memoryMiB uint32
}

func (f *specFlags) add(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.options.Tags, "tag", "t", nil, "set the spec's @tag field, as `key=value`; repeatable")
	f.addLimits(command)
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.FixedCompletions([]string{"cue", "json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	}
}

func (f *specFlags) addLimits(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&f.options.MaxDepth, "max-depth", compiler.DefaultMaxDepth, "refuse stacks that nest deeper than this")
	flags.IntVar(&f.options.MaxResources, "max-resources", compiler.DefaultMaxResources, "refuse a spec with more resources than this")
	flags.DurationVar(&f.options.MaxTime, "max-time", 2*time.Minute, "refuse a spec that takes longer to evaluate; 0 for no cap")
	flags.Uint32Var(&f.memoryMiB, "max-memory", 4096, "refuse a spec that takes more `MiB` to evaluate; 0 for no cap")
}

func (f *specFlags) checked() (compiler.Options, error) {
	options := f.options
	options.MaxMemory = uint64(f.memoryMiB) << 20
	if options.MaxDepth < 1 || options.MaxDepth > 100 {
		return options, usageError("--max-depth must be between 1 and 100")
	}
	if options.MaxResources < 1 {
		return options, usageError("--max-resources must be at least 1")
	}
	return options, nil
}

// loadSpec compiles a spec and prints its warnings.
func (a *app) loadSpec(paths []string, f *specFlags) (*schema.Model, error) {
	options, err := f.checked()
	if err != nil {
		return nil, err
	}
	options.Stdin = a.stdin
	model, warnings, err := compiler.Compile(paths, options)
	if problems, ok := errors.AsType[schema.Problems](err); ok {
		return nil, abridge(problems)
	}
	if len(warnings) > 0 {
		a.say("%s", abridge(warnings))
	}
	return model, err
}

// abridge keeps the first problems, errors before warnings.
func abridge(problems schema.Problems) schema.Problems {
	if len(problems) <= maxProblems {
		return problems
	}
	var kept schema.Problems
	for _, warning := range []bool{false, true} {
		for _, problem := range problems {
			if problem.Warning == warning && len(kept) < maxProblems {
				kept = append(kept, problem)
			}
		}
	}
	return append(kept, schema.Problem{Message: fmt.Sprintf("and %d more", len(problems)-maxProblems), Warning: problems.Err() == nil})
}
