package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler/convert"
)

func (a *app) convertAnsibleCommand() *cobra.Command {
	var options convert.Options
	command := a.converting(convert.Ansible, &options, &cobra.Command{
		Use:   "ansible PLAYBOOK",
		Short: "Convert an Ansible playbook or a file of tasks, with its roles",
		Example: `  plan convert ansible site.yml -e prod.yml > spec.cue
  plan convert ansible site.yml --adopt --dir site`,
	})
	command.Flags().StringArrayVarP(&options.Values, "extra-vars", "e", nil, "read variables from a `file`; repeatable")
	command.PreRunE = func(*cobra.Command, []string) error {
		for i, value := range options.Values {
			file, isMarked := strings.CutPrefix(value, "@") // as ansible-playbook takes it
			if isInline := !isMarked && strings.ContainsAny(value, "={"); isInline {
				return usageError("-e takes a file of variables\nput the values in a file, or leave them out and set them with -t when you compile")
			}
			options.Values[i] = file
		}
		return nil
	}
	return command
}

func (a *app) convertSaltCommand() *cobra.Command {
	var options convert.Options
	command := a.converting(convert.Salt, &options, &cobra.Command{
		Use:   "salt STATES",
		Short: "Convert a Salt state file, with those that it includes",
		Example: `  plan convert salt lxd/init.sls --pillar pillar/lxd.sls > spec.cue
  plan convert salt lxd/init.sls --pillar pillar/lxd.sls --adopt > spec.cue`,
	})
	command.Flags().StringArrayVar(&options.Values, "pillar", nil, "read pillar data from a `file`; repeatable")
	return command
}
