package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/plan/plan/cmd/plan/internal/reference"
)

func (a *app) schemaCommand() *cobra.Command {
	var format string
	var list bool
	command := &cobra.Command{
		Use:   "schema [KIND]",
		Short: "Describe a kind's fields, or the plan format",
		Long: `Print each field of a kind with its type, default and meaning, and whether a
change to it is made in place, is disruptive or needs a replacement. A platform's
name gives the fields of its connection.

Without an argument, print the plan format as JSON Schema.`,
		Example: `  plan schema --list
  plan schema lxd.instance
  plan schema openstack
  plan schema host.bridge --format jsonschema
  plan schema > plan.schema.json`,
		Args:              arguments(0, 1, ""),
		ValidArgsFunction: completeTopic,
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case list && len(args) > 0:
				return usageError("--list takes no kind")
			case list:
				return a.listTopics()
			case len(args) > 0:
				return a.printTopic(args[0], format)
			case !command.Flags().Changed("format"):
				format = "jsonschema"
			}
			err := a.printTopic(reference.PlanTopic, format)
			if isTerminal(a.stdout) {
				a.say("That is the plan format. 'plan schema --list' names the kinds.")
			}
			return err
		},
	}
	addChoice(command, &format, "format", "how to print the schema", "text", "cue", "jsonschema")
	command.Flags().BoolVar(&list, "list", false, "name every kind and connection")
	command.MarkFlagsMutuallyExclusive("list", "format")
	return command
}

func (a *app) printTopic(name, format string) error {
	topic, err := reference.Find(name)
	if err != nil {
		return err
	}
	var text string
	switch format {
	case "cue":
		text = topic.CUE()
	case "jsonschema":
		text, err = topic.JSONSchema()
		if err != nil {
			return err
		}
	default:
		text = topic.Text()
	}
	_, err = io.WriteString(a.stdout, text)
	return err
}

func (a *app) listTopics() error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, topic := range reference.Topics() {
		_, _ = fmt.Fprintln(table, topicLine(topic)) // Flush reports a failure
	}
	return table.Flush()
}

func completeTopic(_ *cobra.Command, args []string, typed string) (lines []string, _ cobra.ShellCompDirective) {
	for _, topic := range reference.Topics() {
		if len(args) == 0 && strings.HasPrefix(topic.Name, typed) {
			lines = append(lines, topicLine(topic))
		}
	}
	return lines, cobra.ShellCompDirectiveNoFileComp
}

// topicLine is a name, a tab and one sentence.
func topicLine(topic *reference.Topic) string {
	sentence, _, _ := strings.Cut(topic.Summary, ". ")
	return topic.Name + "\t" + strings.TrimSuffix(sentence, ".")
}
