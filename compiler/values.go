package compiler

import (
	"slices"
	"sync"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/parallel"
)

// A valueChecker runs each kind's Check on other cores while the spec is still being read.
type valueChecker struct {
	batches []*valueBatch
	running sync.WaitGroup
}

type valueBatch struct {
	leaves []*leaf
	// problems have no source yet: only the goroutine that reads the spec may touch CUE.
	problems []schema.Problems
}

// add takes a normalised leaf, which must then not change until [compilation.finishValueChecks].
func (v *valueChecker) add(l *leaf) {
	if len(v.batches) == 0 || len(v.last().leaves) == parallel.BatchSize {
		v.startLast()
		v.batches = append(v.batches, &valueBatch{})
	}
	v.last().leaves = append(v.last().leaves, l)
}

func (v *valueChecker) last() *valueBatch { return v.batches[len(v.batches)-1] }

func (v *valueChecker) startLast() {
	if len(v.batches) > 0 {
		v.running.Go(v.last().check)
	}
}

func (b *valueBatch) check() {
	b.problems = make([]schema.Problems, len(b.leaves))
	keys := keyChecker{}
	for i, l := range b.leaves {
		resource := *l.Resource
		resource.Locate = nil
		report := schema.Report{Address: l.address, Problems: &b.problems[i]}
		l.kind.Check(&resource, report)
		keys.check(l.kind, resource.Props, report)
	}
}

// finishValueChecks reports what the checks found, and takes the resources that failed out of the model.
func (c *compilation) finishValueChecks() {
	c.values.startLast()
	c.values.running.Wait()
	for _, batch := range c.values.batches {
		for i, l := range batch.leaves {
			for _, problem := range batch.problems[i] {
				problem.Source = l.SourceOf(problem.Path)
				c.problems = append(c.problems, problem)
			}
			if slices.ContainsFunc(batch.problems[i], func(p schema.Problem) bool { return !p.Warning }) {
				c.broken[l.address] = true
				delete(c.model.Resources, l.address)
			}
		}
	}
}
