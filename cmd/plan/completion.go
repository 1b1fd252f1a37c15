package main

import (
	"github.com/spf13/cobra"

	"github.com/plan/plan/schema"
)

func (a *app) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a completion script for bash, zsh, fish or powershell",
		Long: `Print a script that completes commands, flags, formats, kinds and addresses.
Put one of the lines below in your shell's startup file. Bash also needs the
bash-completion package, and zsh needs compinit.`,
		Example: `  source <(plan completion bash)
  source <(plan completion zsh)
  plan completion fish | source
  plan completion powershell | Out-String | Invoke-Expression`,
		Args:      arguments(1, 1, "a shell: bash, zsh, fish or powershell"),
		ValidArgs: shells,
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
			return usageError("there is no completion for %q: %s", args[0], schema.Suggest(args[0], shells))
		},
	}
}
