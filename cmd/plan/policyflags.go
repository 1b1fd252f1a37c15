package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/plan/plan/schema"
)

// policyFlags say what to review a plan against.
type policyFlags struct {
	policies []string
	waivers  []string
}

func (f *policyFlags) add(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.policies, "policy", nil, "a policy: a `path` to a file or directory, or builtin:baseline (repeatable)")
	command.Flags().StringArrayVar(&f.waivers, "waivers", nil, "a `file` of waivers (repeatable)")
}

// gate reviews a plan before it runs.
func (a *app) gate(f *policyFlags, _ *schema.Plan) (recheck func(resource *schema.Resource, action *schema.Action) error, err error) {
	if len(f.policies)+len(f.waivers) == 0 {
		return nil, nil
	}
	return nil, errors.New("this build cannot review a plan")
}
