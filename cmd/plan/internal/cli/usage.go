package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plan/plan/schema"
)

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

// explainHelpTopic refuses help on a command that does not exist.
func explainHelpTopic(help *cobra.Command, args []string) error {
	command, rest, err := help.Root().Find(args)
	if err != nil || !command.HasSubCommands() {
		return err
	}
	return explainCommand(command, rest)
}

func explainFlagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	typed := "--" + unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		typed = typed[1:]
		if typed != "-o" {
			return err // one letter is too little to guess from
		}
	}
	return usageError("unknown flag %s: %s", typed, adviseOnFlag(command, typed))
}

// adviseOnFlag returns the next step for a flag that the command does not have.
func adviseOnFlag(command *cobra.Command, typed string) string {
	var names, formats []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		names = append(names, "--"+flag.Name)
		if words, ok := flag.Value.(*choice); ok && flag.Name == "format" {
			formats = words.choices
		}
	})
	namesOutput := slices.Contains([]string{"-o", "--out", "--output"}, typed)
	asksForFormat := typed == "--format" || namesOutput
	printsDocument := formats != nil || slices.Contains([]string{"compile", "import", "export"}, command.Name())
	switch {
	case slices.Contains(names, otherToolsWords[typed]):
		return "use " + otherToolsWords[typed]
	case slices.Contains(formats, typed[2:]):
		return "use --format " + typed[2:]
	case asksForFormat && slices.Contains(names, "--json"):
		return "it prints text, or JSON with --json"
	case namesOutput && printsDocument:
		return "it writes to standard output, so redirect that with > FILE"
	case typed == "--dry-run" && command.Name() == "apply":
		return "to see the plan and change nothing, use  plan compile --live SPEC | plan show -"
	}
	return schema.Suggest(typed, names)
}
