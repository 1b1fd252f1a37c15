// Command library compiles a spec, reviews its plan and runs it, with plan as a Go library.
//
//	go run ./examples/library spec.cue state.db
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/compiler/policy"
	"github.com/plan/plan/executor"
	"github.com/plan/plan/planner"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: library SPEC STATE")
		os.Exit(2)
	}
	if err := apply(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func apply(ctx context.Context, spec, location string) error {
	model, _, err := compiler.Compile([]string{spec}, compiler.Options{})
	if err != nil {
		return err
	}
	store, err := executor.OpenStore(location)
	if err != nil {
		return err
	}
	defer store.Close()
	state, err := store.Load(ctx, model.Stack)
	if err != nil {
		return err
	}
	plan, err := planner.Plan(planner.Input{Model: model, State: state})
	if err != nil {
		return err
	}

	rules, err := policy.Load([]string{policy.Baseline}, policy.Options{})
	if err != nil {
		return err
	}
	verdict, err := rules.Review(plan, time.Now())
	if err != nil {
		return err
	}
	if verdict.Denied {
		return errors.Join(errors.New("the policy denies the plan"), verdict.Write(os.Stderr, "text"))
	}

	_, err = store.Exec(ctx, plan, executor.Options{
		Review: verdict.Recheck,
		Undo:   planner.Undo,
		Events: func(event executor.Event) {
			if event.Type == executor.ActionEnded {
				fmt.Println(event.Result, event.Action)
			}
		},
	})
	return err
}
