package cli

import (
	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler/analysis"
	"github.com/plan/plan/planner/render"
)

func (a *app) analyzeCommand() *cobra.Command {
	var format, from, to string
	command := &cobra.Command{
		Use:   "analyze PLAN",
		Short: "Show who can reach what, and what is used, before and after a plan",
		Long: `Analyze lists every flow that can reach the plan's machines and load balancers,
whether the plan opens, closes or keeps it, and what it passes through. It also
adds up CPUs, memory, disk, machines and public addresses. It needs nothing but
the plan. What it cannot see there, it lists as not known; a plan that was
compiled with --live has seen more.`,
		Example: `  plan analyze plan.json
  plan analyze plan.json --from internet
  plan analyze plan.json --from web --to db --format json`,
		Args:              arguments(1, 1, "a plan file, or - for standard input"),
		ValidArgsFunction: cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(_ *cobra.Command, args []string) error {
			plan, err := a.readPlan(args[0])
			if err != nil {
				return err
			}
			found := analysis.Analyze(plan)
			if err := analysis.Select(found, from, to); err != nil {
				return err
			}
			switch format {
			case "json":
				return a.printJSON(found)
			case "markdown":
				return render.AnalysisMarkdown(a.stdout, plan.Stack, found)
			}
			return render.AnalysisText(a.stdout, plan.Stack, found, wantsColor(a.stdout))
		},
	}
	addChoice(command, &format, "format", "how to show the analysis", "text", "markdown", "json")
	command.Flags().StringVar(&from, "from", "", "only the flows from this `source`: internet, an IP address, a CIDR, or a network, group or machine")
	command.Flags().StringVar(&to, "to", "", "only the flows to the machine, load balancer or stack at this `address`")
	for _, name := range []string{"from", "to"} {
		_ = command.RegisterFlagCompletionFunc(name, a.completePlanAddress) // the flag exists
	}
	return command
}
