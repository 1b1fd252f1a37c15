package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plan/plan/schema"
)

func (a *app) cancelCommand() *cobra.Command {
	var flags stateFlags
	var rollback, asJSON bool
	command := &cobra.Command{
		Use:   "cancel",
		Short: "Stop a running exec",
		Long: `Ask the exec that is running a stack to stop, from any terminal or machine that
can write to the state, and wait until it has. What it has done stays done,
unless --rollback has it run its plan's undo.`,
		Example: `  plan cancel
  plan cancel --stack shop --rollback`,
		Args:              stateArguments(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			store, err := flags.open()
			if err != nil {
				return err
			}
			defer func() { _ = store.Close() }()
			stack, err := flags.pick(ctx, store)
			if err != nil {
				if flags.stack == "" {
					return err
				}
				stack = flags.stack // a first exec holds the lock before it records anything
			}
			if failure := store.Cancel(ctx, stack, rollback, func(holder string) {
				err = nil
				a.say("Asked %s to stop; waiting for it.", schema.Printable(holder))
			}); failure != nil {
				return cmp.Or(err, failure)
			}
			state, err := store.Load(ctx, stack)
			if err != nil {
				return err
			}
			return a.reportCancel(state, rollback, asJSON)
		},
	}
	flags.add(command)
	command.Flags().BoolVar(&rollback, "rollback", false, "also run the plan's undo; refused if it has none")
	command.Flags().BoolVar(&asJSON, "json", false, "print the status afterwards as JSON")
	return command
}

func (a *app) reportCancel(state *schema.State, rollback, asJSON bool) error {
	report, err := newStatusReport(state, "")
	if err != nil {
		return err
	}
	if asJSON {
		if err := a.printJSON(report); err != nil {
			return err
		}
	}
	run := report.Run
	if run == nil {
		a.say("It stopped before it changed anything.")
		return nil
	}
	outcome := fmt.Sprintf("run %d (%s): %s", run.Serial, run.operation(), run.Result)
	if rollback && (run.Undoes == "" || run.Result != schema.Done) {
		return fmt.Errorf("it has stopped, but no undo was completed; the latest is %s\nSee 'plan status', and plan the way back with 'plan compile --op rollback'", outcome)
	}
	a.say("It has stopped. The latest is %s.", outcome)
	return nil
}
