package cli

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler/analysis"
	"github.com/plan/plan/compiler/policy"
	"github.com/plan/plan/planner/render"
	"github.com/plan/plan/schema"
)

func (a *app) showCommand() *cobra.Command {
	var format, why string
	var policies []string
	command := &cobra.Command{
		Use:   "show PLAN",
		Short: "Show a plan as text, a pull request comment, a graph or a web page",
		Long: `Show what a plan does: what loses data, then what goes down, then drift that is
undone, then the rest. Each change has its cause and its real object. Text is
coloured on a terminal, unless NO_COLOR is set.

A comment that is too long loses its repetitive lines first, and keeps what the
baseline policy finds, or else the policies that are given.`,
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
			if command.Flags().Changed("policy") && format != "markdown" {
				return usageError("--policy says what a comment must keep, and needs --format markdown")
			}
			plan, err := a.readPlan(args[0])
			if err != nil {
				return err
			}
			if explain {
				return render.Why(a.stdout, plan, why, wantsColor(a.stdout))
			}
			return showAs(a.stdout, plan, format, policies)
		},
	}
	addChoice(command, &format, "format", "how to show the plan", "text", "markdown", "dot", "mermaid", "html")
	command.Flags().StringVar(&why, "why", "", "explain the resource or stack at this `address`: its causes and what depends on it")
	command.Flags().StringArrayVar(&policies, "policy", []string{policy.Baseline}, "a comment keeps what the policy at this `path` finds (repeatable)")
	_ = command.RegisterFlagCompletionFunc("policy", completePolicy)     // the flag exists
	_ = command.RegisterFlagCompletionFunc("why", a.completePlanAddress) // the flag exists
	return command
}

func showAs(w io.Writer, plan *schema.Plan, format string, policies []string) error {
	switch format {
	case "markdown":
		findings, err := findingsOf(plan, policies)
		if err != nil {
			return err
		}
		return render.Markdown(w, plan, analysis.Analyze(plan), findings...)
	case "dot":
		return render.Dot(w, plan)
	case "mermaid":
		return render.Mermaid(w, plan)
	case "html":
		return render.HTML(w, plan, analysis.Analyze(plan))
	}
	return render.Text(w, plan, wantsColor(w))
}

// findingsOf returns what the policies find, whether or not a waiver would excuse it.
func findingsOf(plan *schema.Plan, policies []string) ([]render.Finding, error) {
	rules, err := policy.Load(policies, policy.Options{MaxTime: policyMaxTime})
	if err != nil {
		return nil, err
	}
	verdict, err := rules.Review(plan, time.Now())
	if err != nil {
		return nil, err
	}
	findings := make([]render.Finding, len(verdict.Findings))
	for i, found := range verdict.Findings {
		findings[i].Address = found.Address
		for _, value := range found.Values {
			if len(value.Path) > 0 {
				findings[i].Paths = append(findings[i].Paths, value.Path)
			}
		}
	}
	return findings, nil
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
