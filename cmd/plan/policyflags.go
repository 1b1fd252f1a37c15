package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler/policy"
	"github.com/plan/plan/schema"
)

// policyFlags say what to review a plan against.
type policyFlags struct {
	policies []string
	waivers  []string
}

func (f *policyFlags) add(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.policies, "policy", nil, "a policy: the `path` of a file or directory, or "+policy.Baseline+" (repeatable)")
	command.Flags().StringArrayVar(&f.waivers, "waivers", nil, "a `file` of waivers (repeatable)")
}

// gate reviews a plan that is about to run, if a policy was given. The function
// it returns judges an action again once its references have values.
func (a *app) gate(f *policyFlags, plan *schema.Plan) (recheck func(resource *schema.Resource, action *schema.Action) error, err error) {
	if len(f.policies) == 0 {
		if len(f.waivers) > 0 {
			return nil, usageError("--waivers needs --policy")
		}
		return nil, nil
	}
	rules, err := policy.Load(f.policies, f.waivers)
	if err != nil {
		return nil, err
	}
	verdict, err := rules.Review(plan, time.Now())
	if err != nil {
		return nil, err
	}
	if err := verdict.Write(a.stderr, "text"); err != nil {
		return nil, err
	}
	if verdict.Denied {
		return nil, &exit{status: exitNo}
	}
	return verdict.Recheck, nil
}
