package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/plan/plan/schema"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColor(stream any) bool { return isTerminal(stream) && os.Getenv("NO_COLOR") == "" }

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

// arguments requires between least and most arguments (any number if most is -1), and names what is missing.
func arguments(least, most int, missing string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError("%s needs %s", command.Name(), missing)
		case most >= 0 && len(args) > most:
			return usageError("%s does not take the argument %q", command.Name(), args[most])
		}
		return nil
	}
}

// count returns "1 thing" or "n things".
func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return strconv.Itoa(n) + " " + thing + "s"
}
