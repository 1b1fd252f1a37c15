package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/plan/plan/testdata/bench/specs"
)

func (b *bench) version() error {
	heading("Start: plan version")
	costs, err := alternate(10*b.rounds, b.checked(command{args: []string{b.plan, "version"}}, b.says("built with", 1)))
	if err != nil {
		return err
	}
	conclude("plan starts in "+duration(costs[0].wall), true, costs[0].wall < 30*time.Millisecond, "under 30 ms")
	return nil
}

// A document is what the checks read of a plan, or of an exported spec.
type document struct {
	Resources map[string]struct{} `json:"resources"`
	Actions   []struct {
		Verb string `json:"verb"`
	} `json:"actions"`
}

// plans returns a check that the latest command printed so many resources, and creates so many.
// A plan that creates none must have no action at all.
func (b *bench) plans(resources, creates int) func() error {
	return func() error {
		plan, err := printed[document](b)
		if err != nil {
			return err
		}
		found := 0
		for _, action := range plan.Actions {
			if action.Verb == "create" || creates == 0 {
				found++
			}
		}
		return errors.Join(expect("resources", len(plan.Resources), resources), expect("actions", found, creates))
	}
}

func (b *bench) compile() error {
	tofu, err := b.initTofu("compile")
	if err != nil {
		return err
	}
	for _, n := range b.sizes {
		var ours sample
		for _, shape := range []specs.Shape{specs.Flat, specs.Comprehension} {
			heading("Plan %d new instances, %s", n, shape.Name)
			if ours, err = b.compileBesideCUE(shape, n); err != nil {
				return err
			}
		}
		if n > b.tofuLimit {
			continue
		}
		peer, err := b.checked(tofu.command(n, "plan", "-out=saved"), b.says(fmt.Sprintf("Plan: %d to add", n), 1))()
		if err != nil {
			return err
		}
		report("tofu plan, terraform_data", peer)
		aheadOf(ours, peer, "OpenTofu", noGoal)
	}
	return nil
}

func (b *bench) compileBesideCUE(shape specs.Shape, n int) (sample, error) {
	if err := b.write("spec.cue", shape.Spec(n)); err != nil {
		return sample{}, err
	}
	costs, err := alternate(b.rounds,
		b.checked(command{args: []string{"cue", "export", "spec.cue"}}, b.plans(n, 0)),
		func() (sample, error) { return b.compileShape(shape, n) },
		b.checked(b.planCommand("show plan.json"), b.says("user.number", n)),
		b.reviewByBaseline(n))
	if err != nil {
		return sample{}, err
	}
	floor, ours := costs[0], costs[1]
	report("cue export", floor)
	report("plan compile", ours)
	report("plan show", costs[2])
	report("plan review, with the baseline", costs[3])
	nearFloor(ours, floor, "cue export", 1.2)
	nearFloor(costs[2], ours, "its compile to show the plan", 0.25)
	nearFloor(costs[3], ours, "its compile to review the plan", 0.5)
	if n == 10_000 {
		conclude("compile holds "+megabytes(ours.memory), true, ours.memory <= 260e6, "at most 260 MB")
	}
	return ours, nil
}
