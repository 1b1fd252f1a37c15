package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/plan/plan/testdata/bench/specs"
)

// compileShape leaves a spec, its plan and no state.
func (b *bench) compileShape(shape specs.Shape, n int) (sample, error) {
	if err := errors.Join(b.write("spec.cue", shape.Spec(n)), os.RemoveAll(b.path(".plan"))); err != nil {
		return sample{}, err
	}
	cost, err := b.checked(command{args: []string{b.plan, "compile", "spec.cue"}}, b.plans(n, n))()
	if err != nil {
		return cost, err
	}
	return cost, b.keepPlan()
}

// execIdle runs plan.json into a new state, on the driver that does nothing.
func (b *bench) execIdle() (sample, error) {
	if err := os.RemoveAll(b.path(".plan")); err != nil {
		return sample{}, err
	}
	args := []string{b.idleExec, "-test.run=^$", "-test.bench=^BenchmarkExecFile$", "-test.benchtime=1x", "-plan=plan.json", "-state=.plan/state.db"}
	return b.checked(command{args: args}, b.says("ms/action", 1))()
}

// recompile succeeds only if the state holds every resource as the spec has it.
func (b *bench) recompile(n int) (sample, error) {
	return b.checked(command{args: []string{b.plan, "compile", "spec.cue"}}, b.plans(n, 0))()
}

func (b *bench) execCost() error {
	actions := b.sizes.last()
	heading("Exec %d actions on a driver that does nothing, 10 at a time", actions)
	instances := actions / 2 // each is created and started
	if _, err := b.compileShape(specs.Flat, instances); err != nil {
		return err
	}
	const syncs = 500
	costs, err := alternate(min(b.rounds, 3), b.execIdle, func() (sample, error) { return b.syncPages(syncs) })
	if err != nil {
		return err
	}
	if _, err := b.recompile(instances); err != nil {
		return err
	}
	report("one synced write", sample{wall: costs[1].wall / syncs})
	report("exec", costs[0])
	each := costs[0].wall / time.Duration(actions)
	conclude("an action costs "+duration(each), true, each < 500*time.Microsecond, "under 0.5 ms")
	return nil
}

// syncPages is the floor of a journal that syncs for each action.
func (b *bench) syncPages(count int) (sample, error) {
	file, err := os.Create(b.path("pages"))
	if err != nil {
		return sample{}, err
	}
	defer file.Close()
	page := make([]byte, 4096)
	return timed(func() error {
		for range count {
			if _, err := file.Write(page); err != nil {
				return err
			}
			if err := file.Sync(); err != nil {
				return err
			}
		}
		return nil
	})
}

// aboutLinear is how much faster than the size a cost may grow.
const aboutLinear = 1.5

func (b *bench) growth() error {
	shapes := slices.DeleteFunc(slices.Clone(specs.All), func(shape specs.Shape) bool {
		return b.shapes != "" && !slices.Contains(strings.Split(b.shapes, ","), shape.Name)
	})
	if len(shapes) == 0 {
		return fmt.Errorf("there is no shape %q", b.shapes)
	}
	for _, shape := range shapes {
		heading("Growth, %s: time, CPU, peak memory and bytes written, and their factors over the size before", shape.Name)
		before := map[string]sample{}
		for i, n := range b.growthSizes {
			worst := 0.0
			for _, step := range b.growthSteps(shape, n) {
				cost, err := step.job()
				if err != nil {
					return err
				}
				worst = max(worst, reportGrowth(n, step.name, cost, before[step.name]))
				before[step.name] = cost
			}
			if i > 0 {
				goal := aboutLinear * float64(n) / float64(b.growthSizes[i-1])
				conclude(fmt.Sprintf("the largest factor is %.1fx", worst), true, worst <= goal, fmt.Sprintf("at most %gx", goal))
			}
		}
	}
	return nil
}

type step struct {
	name string
	job  job
}

// growthSteps are in order: each works on what the earlier ones left.
func (b *bench) growthSteps(shape specs.Shape, n int) []step {
	findsEach := func() error {
		verdict, err := printed[verdict](b)
		// The instances name no team and no tier.
		return errors.Join(err, expect("findings", len(verdict.Findings), 2*n))
	}
	return []step{
		{"compile", func() (sample, error) { return b.compileShape(shape, n) }},
		{"review", b.checked(b.reviewCommand(), findsEach)},
		{"show", b.checked(command{args: []string{b.plan, "show", "plan.json"}}, b.says("user.number", n))},
		{"exec", b.execIdle},
		{"recompile", func() (sample, error) { return b.recompile(n) }},
	}
}

// reportGrowth returns the largest of the factors that it prints.
func reportGrowth(n int, name string, cost, before sample) (worst float64) {
	fmt.Printf("  %7d %-10s %9s %9s %9s %9s  ", n, name, duration(cost.wall), duration(cost.cpu), megabytes(cost.memory), megabytes(cost.written))
	if before.wall > 0 {
		for _, factor := range []float64{
			ratio(cost, before), float64(cost.cpu) / float64(before.cpu),
			float64(cost.memory) / float64(before.memory), float64(cost.written) / float64(before.written),
		} {
			fmt.Printf(" %5.1fx", factor)
			worst = max(worst, factor)
		}
	}
	fmt.Println()
	return worst
}
