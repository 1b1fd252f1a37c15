package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plan/plan/schema"
)

// completionPatience is how long a shell is kept waiting for a store or a spec.
const completionPatience = 3 * time.Second

// completing keeps the words that start with what is typed, and are safe to print.
func completing(typed string, words []string) []cobra.Completion {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) || word != schema.Printable(word) })
}

// completeFilesOnlyForPaths keeps the shell from offering file names for a number, a duration
// or a word. A flag takes a path if its placeholder in the help says so.
func completeFilesOnlyForPaths(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "file", "folder", "path", "location"}, strings.ToLower(placeholder)) {
			// The only error is for a flag that has a completion of its own.
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions)
		}
	})
	for _, child := range command.Commands() {
		completeFilesOnlyForPaths(child)
	}
}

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
