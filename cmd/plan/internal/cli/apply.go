package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/planner/render"
	"github.com/plan/plan/schema"
)

func (a *app) applyCommand() *cobra.Command {
	compile := compileFlags{live: true}
	var exec execFlags
	var yes bool
	command := &cobra.Command{
		Use:   "apply [SPEC...]",
		Short: "Compile with --live, show the plan, ask, and run it",
		Example: `  plan apply spec.cue
  plan apply --op destroy --yes`,
		RunE: func(command *cobra.Command, specs []string) error {
			if err := errors.Join(compile.check(command, specs), exec.check()); err != nil {
				return err
			}
			if !yes && slices.Contains(specs, "-") {
				return usageError("the spec comes from standard input, so apply cannot ask: add --yes")
			}
			store, err := a.openStates(&compile.state)
			if err != nil {
				return err
			}
			defer func() { _ = store.Close() }()
			observing := command.Context()
			if limit := exec.options.Timeout; limit > 0 {
				var cancel context.CancelFunc
				observing, cancel = context.WithTimeoutCause(observing, limit, fmt.Errorf("the observation did not finish within %s", limit))
				defer cancel()
			}
			compile.unreviewed = len(exec.policy.policies) == 0
			plan, err := a.makePlan(observing, store, specs, &compile)
			if err != nil {
				return err
			}
			shown := a.stdout
			if exec.json {
				shown = a.stderr
			}
			if err := render.Text(shown, plan, wantsColor(shown)); err != nil {
				return err
			}
			exec.options.Review, err = a.gate(&exec.policy, plan)
			if err != nil {
				return err
			}
			if !plan.Idle() && !yes {
				if err := a.confirmPlan(plan); err != nil {
					return err
				}
			}
			return a.execute(command.Context(), store, plan, &exec)
		},
	}
	compile.add(command)
	exec.add(command)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return command
}

// confirmPlan names what is at stake once more, since the top of the plan may have scrolled away.
func (a *app) confirmPlan(plan *schema.Plan) error {
	if err := render.Summary(a.stderr, plan, wantsColor(a.stderr)); err != nil {
		return err
	}
	if len(plan.Actions) == 0 {
		return a.confirm("Change " + schema.Count(len(plan.OutputChanges), "output") + "?")
	}
	return a.confirm("Run " + schema.Count(len(plan.Actions), "action") + "?")
}

func (a *app) confirm(question string) error {
	_, _ = fmt.Fprintf(a.stderr, "%s [y/N] ", question) // there is nowhere to report a failure
	answer, err := bufio.NewReader(a.stdin).ReadString('\n')
	if !isTerminal(a.stdin) || err != nil {
		a.say("")
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	switch {
	case answer == "y" || answer == "yes":
		return nil
	case answer == "" && err != nil:
		return errors.New("no answer, so nothing was changed; --yes runs the plan without asking")
	}
	return errors.New("nothing was changed")
}
