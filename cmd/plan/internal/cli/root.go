package cli

import "github.com/spf13/cobra"

// Help lists the commands in the order in which they are used.
func init() { cobra.EnableCommandSorting = false }

// Commands returns the tree of commands, to be read and not run.
func Commands() *cobra.Command { return new(app).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	var askedVersion bool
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
		Args: explainCommand,
		RunE: func(command *cobra.Command, _ []string) error {
			if askedVersion {
				return a.printVersion(false)
			}
			return command.Help()
		},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().BoolVar(&askedVersion, "version", false, "print the version")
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
	group("Changing infrastructure", a.vetCommand(), a.compileCommand(), a.showCommand(), a.analyzeCommand(), a.reviewCommand(), a.execCommand(), a.applyCommand(), a.ciCommand())
	group("Looking after a stack", a.checkCommand(), a.statusCommand(), a.outputCommand(), a.historyCommand(), a.cancelCommand(), a.stateCommand())
	group("Getting started", a.initCommand(), a.importCommand(), a.convertCommand(), a.schemaCommand(), a.versionCommand(), a.completionCommand())
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // it was just added
	help.Args = explainHelpTopic
	completeFilesOnlyForPaths(root)
	return root
}
