package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plan/plan/schema"
)

// Help lists the commands in the order in which they are used.
func init() { cobra.EnableCommandSorting = false }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "plan",
		Short: "Compile infrastructure specs into action graphs, review them and run them",
		Long: `plan compiles a CUE spec into an explicit, ordered graph of actions. Policy
reviews that graph without credentials, and exec runs exactly that graph.

Exit status: 0 success, 1 error, 2 bad usage, 3 the answer is no,
4 the plan is stale and nothing was changed.`,
		Example: `  plan compile spec.cue > plan.json
  plan show plan.json
  plan exec plan.json`,
		Args:          explainCommand,
		RunE:          func(command *cobra.Command, _ []string) error { return command.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Changing infrastructure", a.vetCommand(), a.compileCommand(), a.showCommand(), a.reviewCommand(), a.execCommand(), a.applyCommand())
	group("Looking after a stack", a.checkCommand(), a.statusCommand(), a.outputCommand(), a.historyCommand(), a.cancelCommand(), a.stateCommand())
	group("Getting started", a.initCommand(), a.importCommand(), a.schemaCommand(), a.versionCommand(), a.completionCommand())
	return root
}

// otherToolsWords holds our way to say what other tools call a command or a flag.
var otherToolsWords = map[string]string{
	"plan": "compile", "validate": "vet", "refresh": "check", "graph": "show --format dot",
	"--auto-approve": "--yes", "--target": "--only", "--exclude": "--except", "--var": "--tag", "--parallelism": "--parallel",
}

func explainCommand(root *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case slices.Contains(schema.Ops(), schema.Op(args[0])):
		return usageError("%s is an operation, not a command: use  plan apply --op %[1]s", args[0])
	case otherToolsWords[args[0]] != "":
		return usageError("unknown command %q: use  plan %s", args[0], otherToolsWords[args[0]])
	}
	var names []string
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	return usageError("unknown command %q: %s", args[0], schema.Suggest(args[0], names))
}

func explainFlagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	typed := "--" + unknown.GetSpecifiedName()
	if ours := otherToolsWords[typed]; slices.Contains(names, ours) {
		return usageError("unknown flag %s: use %s", typed, ours)
	}
	return usageError("unknown flag %s: %s", typed, schema.Suggest(typed, names))
}
