package main

import "github.com/spf13/cobra"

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
		SilenceErrors: true,
		SilenceUsage:  true,
	}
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
	cobra.EnableCommandSorting = false
	group("Changing infrastructure", a.vetCommand(), a.compileCommand(), a.showCommand(), a.reviewCommand(), a.execCommand(), a.applyCommand())
	group("Looking after a stack", a.checkCommand(), a.statusCommand(), a.outputCommand(), a.historyCommand(), a.cancelCommand(), a.stateCommand())
	group("Getting started", a.initCommand(), a.importCommand(), a.schemaCommand(), a.versionCommand(), a.completionCommand())
	return root
}
