package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plan/plan/testdata/bench/specs"
)

// How much faster than the size time may grow, and memory and bytes written.
const (
	timeSlack  = 1.3
	spaceSlack = 1.5
)

// A step is one command of a growth row. Each works on what the earlier ones left.
type step struct {
	name string
	job  job
}

// A clock is the part of a cost that the goal of a growth row is about.
type clock struct {
	name string
	read func(sample) time.Duration
}

var (
	wallClock = clock{"time", func(cost sample) time.Duration { return cost.wall }}
	cpuClock  = clock{"CPU time", func(cost sample) time.Duration { return cost.cpu }}
)

// grow runs the steps at each size, and prints each cost with its factor over the size before.
func (b *bench) grow(name string, sizes sizes, by clock, stepsAt func(n int) []step) error {
	heading("Growth, %s: time, CPU, peak memory and bytes written, and their factors over the size before", name)
	before := map[string]sample{}
	for i, n := range sizes {
		var slowest, largest worst
		for _, step := range stepsAt(n) {
			cost, err := step.job()
			if err != nil {
				return err
			}
			reportGrowth(n, step.name, cost, before[step.name])
			earlier := before[step.name]
			slowest.note(step.name, by.read(cost).Seconds()/by.read(earlier).Seconds())
			largest.note(step.name, max(float64(cost.memory)/float64(earlier.memory), float64(cost.written)/float64(earlier.written)))
			before[step.name] = cost
		}
		if i > 0 {
			linear := float64(n) / float64(sizes[i-1])
			slowest.conclude(by.name, timeSlack*linear)
			largest.conclude("memory or bytes written", spaceSlack*linear)
		}
	}
	return nil
}

// A worst is the step whose cost has grown the most.
type worst struct {
	step   string
	factor float64
}

func (w *worst) note(step string, factor float64) {
	if factor > w.factor {
		*w = worst{step, factor}
	}
}

func (w worst) conclude(cost string, goal float64) {
	conclude(fmt.Sprintf("the largest factor of %s is %.1fx, for %s", cost, w.factor, w.step), true, w.factor <= goal, fmt.Sprintf("at most %gx", goal))
}

func reportGrowth(n int, name string, cost, before sample) {
	fmt.Printf("  %7d %-14s %9s %9s %9s %9s", n, name, duration(cost.wall), duration(cost.cpu), megabytes(cost.memory), megabytes(cost.written))
	if before.wall == 0 {
		fmt.Println()
		return
	}
	fmt.Printf("   %5.1fx %5.1fx %5.1fx %5.1fx\n", ratio(cost, before), float64(cost.cpu)/float64(before.cpu),
		float64(cost.memory)/float64(before.memory), float64(cost.written)/float64(before.written))
}

func (b *bench) growth() error {
	shapes := slices.DeleteFunc(slices.Concat(specs.Instances, specs.Kinds), func(shape specs.Shape) bool {
		return b.shapes != "" && !slices.Contains(strings.Split(b.shapes, ","), shape.Name)
	})
	if len(shapes) == 0 {
		return fmt.Errorf("there is no shape %q", b.shapes)
	}
	for _, shape := range shapes {
		// The driver that does nothing knows only instances.
		canRun := slices.ContainsFunc(specs.Instances, func(other specs.Shape) bool { return other.Name == shape.Name })
		err := b.grow(shape.Name, b.growthSizes, wallClock, func(n int) []step {
			if canRun {
				return append(b.planSteps(shape, n), b.instanceSteps(n)...)
			}
			return b.planSteps(shape, n)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// planStep runs plan with some words as its arguments, and checks that it printed a text.
func (b *bench) planStep(name, arguments, printed string) step {
	return step{name, b.checked(b.planCommand(arguments), b.mentions(printed))}
}

func (b *bench) planCommand(arguments string) command {
	return command{args: append([]string{b.plan}, strings.Fields(arguments)...)}
}

// planSteps are the commands that need no state.
func (b *bench) planSteps(shape specs.Shape, n int) []step {
	const headline = "Plan to apply"
	hasMachines := shape.Name != "hosts"
	steps := []step{
		{"compile", func() (sample, error) { return b.compileShape(shape, n) }},
		b.planStep("with undo", "compile --rollback spec.cue", `"undo"`),
		b.planStep("vet", "vet spec.cue", fmt.Sprint(n, " resources")),
		b.planStep("show", "show plan.json", headline),
		b.planStep("show markdown", "show plan.json --format markdown", headline),
		b.planStep("show html", "show plan.json --format html", headline),
		b.planStep("show dot", "show plan.json --format dot", headline),
		b.planStep("show mermaid", "show plan.json --format mermaid", headline),
		{"review", b.reviewByBaseline(n)},
	}
	if hasMachines {
		steps = append(steps, step{"analyze", b.analyze(n / 10)})
	}
	return steps
}

// instanceSteps need a plan of instances. They run it, and then the commands that work on its state.
func (b *bench) instanceSteps(n int) []step {
	exportsEach := func() error {
		state, err := printed[struct {
			Records map[string]struct{} `json:"records"`
		}](b)
		return errors.Join(err, expect("records", len(state.Records), n))
	}
	findsEach := func() error {
		verdict, err := printed[verdict](b)
		// The instances name no team and no tier.
		return errors.Join(err, expect("findings", len(verdict.Findings), 2*n))
	}
	return []step{
		{"review, denied", b.checked(b.reviewCommand(), findsEach)},
		{"exec", b.execIdle},
		{"recompile", func() (sample, error) { return b.recompile(n) }},
		{"destroy", b.checked(b.planCommand("compile --op destroy"), b.says(`"verb": "delete"`, n))},
		{"rollback", b.checked(b.planCommand("compile --op rollback --to 0"), b.says(`"verb": "delete"`, n))},
		{"suspend", b.checked(b.planCommand("compile --op suspend"), b.says(`"verb": "freeze"`, n))},
		b.planStep("status", "status", "bench"),
		b.planStep("history", "history 1", "create"),
		b.planStep("output", "output --json", "{}"),
		{"state export", b.checked(b.planCommand("state export"), exportsEach)},
		b.planStep("state copy", "state copy .plan/state.db .plan/copy.db", "bench"),
		b.planStep("state rename", "state rename bench renamed", "renamed"),
		{"exec, abandon", func() (sample, error) {
			// This changes only the state, so the binary needs no server for it.
			_, err := b.run(b.plan, "compile", "--op", "abandon", "--keep-marks")
			if err := errors.Join(err, b.keepPlan()); err != nil {
				return sample{}, err
			}
			return b.planStep("", "exec plan.json", "forget").job()
		}},
	}
}
