package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/schema"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	choices []string
}

// addChoice adds such a flag, with completion. The first choice is the default.
func addChoice(command *cobra.Command, value *string, name, usage string, choices ...string) {
	*value = choices[0]
	command.Flags().Var(&choice{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	// The only error is for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return "name" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return usageError("%s", schema.Suggest(value, c.choices))
	}
	*c.value = value
	return nil
}
