package main

import (
	"github.com/spf13/cobra"

	"github.com/plan/plan/planner/render"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show PLAN",
		Short:   "Show a plan to people",
		Example: `  plan show plan.json`,
		Args:    arguments(1, 1, "a plan file, or - for standard input"),
		RunE: func(_ *cobra.Command, args []string) error {
			plan, err := a.readPlan(args[0])
			if err != nil {
				return err
			}
			return render.Text(a.stdout, plan, wantsColor(a.stdout))
		},
	}
}
