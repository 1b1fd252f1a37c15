package main

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A contestant takes a set of machines through their life. It may have no way to look or to delete.
type contestant struct {
	name                     string
	create, noChange, delete job
}

// A life is what each stage cost one contestant.
type life struct{ create, noChange, delete sample }

// A lab is a real platform, seen past the contestants.
type lab interface {
	// census tells the benchmark's machines from any that replace them, and counts those that run.
	census() (identities []string, running int, err error)
	// disturb changes one of them behind the contestants' backs.
	disturb() error
	// clear deletes them.
	clear() error
}

// live runs the stages of a contestant, and asks the lab after each whether n machines run, or none is left.
func live(l lab, n int, c contestant) (cost life, err error) {
	var before []string
	for _, stage := range []struct {
		name string
		job  job
		cost *sample
		left int
	}{{"create", c.create, &cost.create, n}, {"no change", c.noChange, &cost.noChange, n}, {"delete", c.delete, &cost.delete, 0}} {
		if stage.job == nil {
			continue
		}
		if *stage.cost, err = stage.job(); err != nil {
			return cost, err
		}
		all, running, err := l.census()
		if err != nil {
			return cost, err
		}
		if len(all) != stage.left || running != stage.left {
			return cost, fmt.Errorf("%s, %s: there are %d machines and %d run, not %d", c.name, stage.name, len(all), running, stage.left)
		}
		if slices.Sort(all); stage.cost == &cost.noChange && !slices.Equal(all, before) {
			return cost, fmt.Errorf("%s replaced machines where it was to change nothing", c.name)
		}
		before = all
		report(c.name+": "+stage.name, *stage.cost)
	}
	return cost, l.clear()
}

// duel lets the floor and plan take turns, each going first in every other round, and returns their medians.
func duel(l lab, n, rounds int, floor, plan contestant) (floorCost, planCost life, err error) {
	lives := map[string][]life{}
	order := []contestant{floor, plan}
	for range rounds {
		for _, c := range order {
			cost, err := live(l, n, c)
			if err != nil {
				return life{}, life{}, err
			}
			lives[c.name] = append(lives[c.name], cost)
		}
		slices.Reverse(order)
	}
	return medianLife(lives[floor.name]), medianLife(lives[plan.name]), nil
}

func medianLife(lives []life) life {
	var create, noChange, remove []sample
	for _, l := range lives {
		create, noChange, remove = append(create, l.create), append(noChange, l.noChange), append(remove, l.delete)
	}
	return life{median(create), median(noChange), median(remove)}
}

// planContestant runs a spec with the tag n. Creating includes the live compile, and the exec's own look.
func (b *bench) planContestant(l lab, spec string, n, parallel int, env []string) contestant {
	tag, limit := fmt.Sprint("--tag=n=", n), fmt.Sprint("--parallel=", parallel)
	plan := func(args ...string) job {
		return func() (sample, error) {
			return b.measure(command{args: append([]string{b.plan}, args...), env: env})
		}
	}
	look := command{args: []string{b.plan, "compile", "--live", tag, spec}, env: env}
	// Only a compile that really looks can find a change that the state knows nothing of.
	looksOnceMore := func() error {
		if err := l.disturb(); err != nil {
			return err
		}
		_, err := b.checked(look, b.says(`"verb": "update"`, 1))()
		return err
	}
	return contestant{
		name:   "plan",
		create: plan("apply", "--yes", limit, tag, spec),
		noChange: func() (sample, error) {
			cost, err := b.repeated(b.checked(look, b.plans(n, 0)))()
			return cost, cmp.Or(err, looksOnceMore())
		},
		delete: plan("apply", "--yes", limit, "--op=destroy"),
	}
}

// repeated returns a job that gives the median of a short one.
func (b *bench) repeated(j job) job {
	return func() (sample, error) {
		costs, err := alternate(b.rounds, j)
		if err != nil {
			return sample{}, err
		}
		return costs[0], nil
	}
}

// inParallel calls work for each item, so many at a time.
func inParallel[T any](items []T, limit int, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}

// prefix starts the name of each machine of the benchmark's, and of nothing else in a lab.
const prefix = "bench-"

func machineNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}
