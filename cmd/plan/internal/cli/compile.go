package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/executor"
	"github.com/plan/plan/planner"
	"github.com/plan/plan/planner/render"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// compileFlags are those of every command that makes a plan.
type compileFlags struct {
	spec     specFlags
	state    stateFlags
	input    planner.Input
	op       string
	to       int
	adoption string
	restore  []string
	live     bool
	// unreviewed says that no one will analyse the plan, so that a live one need not look around.
	unreviewed bool
}

func (f *compileFlags) add(command *cobra.Command) {
	f.spec.add(command)
	f.state.add(command)
	f.state.addWith(command)
	var ops []string
	for _, op := range schema.Ops() {
		ops = append(ops, string(op))
	}
	addChoice(command, &f.op, "op", "the operation; all but apply work from the state alone", ops...)
	flags := command.Flags()
	addresses := func(into *[]string, name, usage string) {
		flags.StringSliceVar(into, name, nil, usage+"; repeatable")
		// The only error is for a flag that does not exist.
		_ = command.RegisterFlagCompletionFunc(name, f.addresses)
	}
	addresses(&f.input.Only, "only", "plan just this `address`, a resource or stack, with what it needs")
	addresses(&f.input.Except, "except", "leave out this `address`, with what needs it")
	addresses(&f.input.Replace, "replace", "delete this `address` and make it anew, whatever allowReplace says")
	addresses(&f.input.Restart, "restart", "restart this `address`")
	addresses(&f.input.Refresh, "refresh", "make the lookups at this `address` again")
	flags.StringSliceVar(&f.restore, "restore", nil, "take a resource's data back to a snapshot, given as `address=snapshot`; repeatable")
	flags.BoolVar(&f.input.Undo, "rollback", false, "add the undo actions, so that the plan takes itself back if it fails")
	flags.StringVar(&f.adoption, "adopt", "", "adopt the objects in this adoption `file`, which exec --export wrote")
	flags.IntVar(&f.to, "to", 0, "with --op rollback: return to the end of this `run`; 0 is before the first")
	flags.BoolVar(&f.input.KeepMarks, "keep-marks", false, "with --op abandon: change only the state, for objects that cannot be reached")
}

// addresses completes those of the spec, if it has been typed and compiles quickly, and those of the state.
func (f *compileFlags) addresses(command *cobra.Command, specs []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var declared []string
	if len(specs) > 0 && !slices.Contains(specs, "-") {
		if model, _, err := compiler.Compile(specs, compiler.Options{Tags: f.spec.options.Tags, MaxTime: completionPatience}); err == nil {
			declared, f.state.stack = addressesOf(model.Resources), model.Stack
		}
	}
	recorded, directive := f.state.addresses(command, specs, typed)
	return slices.Compact(slices.Sorted(slices.Values(append(recorded, completing(typed, declared)...)))), directive
}

// check refuses flags and arguments that do not go with the operation.
func (f *compileFlags) check(command *cobra.Command, specs []string) error {
	op := schema.Op(f.op)
	switch {
	case op == schema.OpApply && len(specs) == 0:
		return usageError("%s needs a spec: a file, a folder or -", command.Name())
	case op != schema.OpApply && len(specs) > 0:
		return usageError("--op %s works from the state alone, and takes no spec", op)
	}
	for _, flag := range []struct {
		name string
		op   schema.Op
	}{
		{"tag", schema.OpApply}, {"replace", schema.OpApply}, {"restart", schema.OpApply}, {"adopt", schema.OpApply},
		{"refresh", schema.OpApply}, {"restore", schema.OpApply}, {"rollback", schema.OpApply}, {"to", schema.OpRollback}, {"keep-marks", schema.OpAbandon},
	} {
		if command.Flags().Changed(flag.name) && op != flag.op {
			return usageError("--%s goes with --op %s", flag.name, flag.op)
		}
	}
	f.input.Op, f.input.Restore = op, map[string]string{}
	for _, pair := range f.restore {
		address, snapshot, _ := strings.Cut(pair, "=")
		switch {
		case address == "" || snapshot == "":
			return usageError("--restore takes ADDRESS=SNAPSHOT, not %q; plan status lists the snapshots", pair)
		case f.input.Restore[address] != "":
			return usageError("--restore names %s twice", address)
		}
		f.input.Restore[address] = snapshot
	}
	if command.Flags().Changed("to") {
		f.input.To = &f.to
	}
	return nil
}

func (a *app) compileCommand() *cobra.Command {
	var flags compileFlags
	var exitCode bool
	command := &cobra.Command{
		Use:   "compile [SPEC...]",
		Short: "Turn a spec and the recorded state into a plan",
		Long: `Compile writes a plan to standard output. It reads the spec and the recorded
state and nothing else, so it needs no credentials; --live adds one read-only
observation of the real systems.`,
		Example: `  plan compile spec.cue > plan.json
  plan compile --live -t env=prod . > plan.json
  plan compile --op destroy | plan exec -`,
		RunE: func(command *cobra.Command, specs []string) error {
			if err := flags.check(command, specs); err != nil {
				return err
			}
			store, err := a.openStates(&flags.state)
			if err != nil {
				return err
			}
			defer func() { _ = store.Close() }()
			plan, err := a.makePlan(command.Context(), store, specs, &flags)
			if err != nil {
				return err
			}
			if err := a.printJSON(plan); err != nil {
				return err
			}
			a.say("%s", summaryLine(plan))
			if exitCode && !plan.Idle() {
				return &exit{status: exitNo}
			}
			return nil
		},
	}
	flags.add(command)
	command.Flags().BoolVar(&flags.live, "live", false, "observe the real systems too; needs credentials")
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if the plan has actions")
	return command
}

func (a *app) makePlan(ctx context.Context, store *executor.Store, specs []string, f *compileFlags) (*schema.Plan, error) {
	input, err := a.readInput(ctx, store, specs, f)
	if err != nil {
		return nil, err
	}
	if f.live && input.Model != nil {
		if err := store.FindTakenOver(ctx, input.Model, input.State); err != nil {
			return nil, err
		}
	}
	if f.live && !input.KeepMarks {
		model, state, err := planner.Subjects(input)
		if err != nil {
			return nil, err
		}
		observe := store.ObserveForAnalysis
		if f.unreviewed {
			observe = store.Observe
		}
		input.Live, err = observe(ctx, model, state)
		if err != nil {
			return nil, err
		}
	}
	return planner.Plan(input)
}

func (a *app) readInput(ctx context.Context, store *executor.Store, specs []string, f *compileFlags) (input planner.Input, err error) {
	input = f.input
	var stack string
	if input.Op != schema.OpApply {
		stack, err = f.state.pick(ctx, store)
		if err != nil {
			return input, err
		}
	} else {
		f.spec.options.Stacks, input.Stacks = store.Finder(ctx, false), store.Finder(ctx, true)
		input.Model, err = a.loadSpec(specs, &f.spec)
		if err != nil {
			return input, err
		}
		stack = input.Model.Stack
		if f.state.stack != "" && f.state.stack != stack {
			return input, usageError("--stack is %q, but the spec is of stack %q", f.state.stack, stack)
		}
	}
	if f.adoption != "" {
		data, err := a.readFile(f.adoption)
		if err != nil {
			return input, err
		}
		input.Adoption, err = kinds.ReadAdoption(data)
		if err != nil {
			return input, fileError(f.adoption, err)
		}
	}
	if input.Op == schema.OpRollback {
		input.State, err = store.LoadWithRevisions(ctx, stack)
	} else {
		input.State, err = store.Load(ctx, stack)
	}
	if err == nil && input.State.Lineage == "" {
		err = f.state.checkFolder(ctx, stack, specs)
	}
	return input, err
}

func summaryLine(plan *schema.Plan) string {
	summary, parts := plan.Summary, render.Besides(plan)
	if plan.Idle() {
		parts = []string{"no actions"}
	} else if summary.Actions > 0 {
		parts = slices.Insert(parts, 0, fmt.Sprintf("%s (%s)", schema.Count(summary.Actions, "action"), tally(
			counted{summary.Destructive, string(schema.Destructive)}, counted{summary.Disruptive, string(schema.Disruptive)}, counted{summary.Safe, string(schema.Safe)})))
	}
	line := schema.Printable(plan.Stack) + ": " + strings.Join(parts, "; ")
	if plan.Partial != nil {
		line += fmt.Sprintf("; partial, %d left out", len(plan.Partial.LeftOut))
	}
	if len(plan.Notes) > 0 {
		line += "; plan show has " + schema.Count(len(plan.Notes), "note")
	}
	return line
}

type counted struct {
	n    int
	what string
}

// tally lists the counts that are not zero.
func tally(counts ...counted) string {
	var parts []string
	for _, c := range counts {
		if c.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c.n, c.what))
		}
	}
	return strings.Join(parts, ", ")
}
