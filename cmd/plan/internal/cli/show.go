package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/planner/render"
	"github.com/plan/plan/schema"
)

func (a *app) showCommand() *cobra.Command {
	var format, why string
	command := &cobra.Command{
		Use:   "show PLAN",
		Short: "Show a plan as text, a pull request comment, a graph or a web page",
		Long: `Show what a plan does, destructive actions first, each with its cause and its
changes. Text is coloured on a terminal, unless NO_COLOR is set.`,
		Example: `  plan show plan.json
  plan show plan.json --why site/app
  plan show plan.json --format markdown > comment.md
  plan show plan.json --format html > plan.html
  plan show plan.json --format dot | dot -Tsvg > plan.svg`,
		Args:              arguments(1, 1, "a plan file, or - for standard input"),
		ValidArgsFunction: cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, args []string) error {
			explain := command.Flags().Changed("why")
			canExplain := format == "text" && why != ""
			if explain && !canExplain {
				return usageError("--why takes an address and answers in text")
			}
			plan, err := a.readPlan(args[0])
			if err != nil {
				return err
			}
			if explain {
				return render.Why(a.stdout, plan, why, wantsColor(a.stdout))
			}
			return showAs(a.stdout, plan, format)
		},
	}
	addChoice(command, &format, "format", "how to show the plan", "text", "markdown", "dot", "mermaid", "html")
	command.Flags().StringVar(&why, "why", "", "explain the resource or stack at this `address`: its causes and what depends on it")
	_ = command.RegisterFlagCompletionFunc("why", a.completePlanAddress) // the flag exists
	return command
}

func showAs(w io.Writer, plan *schema.Plan, format string) error {
	switch format {
	case "markdown":
		return render.Markdown(w, plan)
	case "dot":
		return render.Dot(w, plan)
	case "mermaid":
		return render.Mermaid(w, plan)
	case "html":
		return render.HTML(w, plan)
	}
	return render.Text(w, plan, wantsColor(w))
}

func (a *app) completePlanAddress(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	// Reading standard input would hang the shell.
	if len(args) == 0 || args[0] == "-" {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	plan, err := a.readPlan(args[0])
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.DeleteFunc(render.Addresses(plan), func(address string) bool { return !strings.HasPrefix(address, typed) }),
		cobra.ShellCompDirectiveNoFileComp
}
