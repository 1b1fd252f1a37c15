package main

import (
	"errors"
	"os"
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
