package cli

import (
	"github.com/spf13/cobra"

	"github.com/plan/plan/schema"
)

func (a *app) vetCommand() *cobra.Command {
	var spec specFlags
	command := &cobra.Command{
		Use:   "vet SPEC...",
		Short: "Check a spec for mistakes",
		Long: `Vet validates a spec and runs the static checks, as compile does, but reads no
state. A spec is one or more CUE, JSON or YAML files, a folder of them, or - for
standard input. Warnings do not change the exit status.`,
		Example: `  plan vet spec.cue
  plan vet ./infra -t env=prod`,
		Args: arguments(1, -1, "a spec: a file, a folder or -"),
		RunE: func(_ *cobra.Command, paths []string) error {
			model, err := a.loadSpec(paths, &spec)
			if err != nil {
				return err
			}
			a.say("%s: %s, no mistakes", model.Stack, schema.Count(len(model.Resources), "resource"))
			return nil
		},
	}
	spec.add(command)
	return command
}
