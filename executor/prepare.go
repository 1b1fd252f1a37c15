package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// prepare lets each driver check its steps, and fits the run into the quotas that they use. It returns the
// refusals that a new plan would not mend. Of a resource that has findings already, a driver could only repeat those.
func (r *run) prepare(ctx context.Context, observedObjects []*object, found *findings) (refusals schema.Problems) {
	steps, tasks := r.preflightSteps(observedObjects, found.blind)
	reported := addressesOf(slices.Concat(found.stale, found.refusals))
	var sessions []*session
	bySession := map[*session][]*driver.Step{}
	for _, step := range steps {
		s := tasks[step].at.session
		if bySession[s] == nil {
			sessions = append(sessions, s)
		}
		bySession[s] = append(bySession[s], step)
	}
	outcomes := prepareAll(ctx, sessions, bySession)
	for at, s := range sessions {
		for i, err := range outcomes[at] {
			t := tasks[bySession[s][i]]
			for _, part := range driver.Split(err) {
				problem := r.vault.problemAt(t.at, part)
				problem.Source = cmp.Or(problem.Source, t.Source)
				switch {
				case !driver.IsStale(part) || r.undoes != "":
					refusals = append(refusals, problem)
				case !reported[t.Resource]:
					found.stale = append(found.stale, problem)
				}
			}
		}
	}
	uses := map[*task][]driver.Use{}
	for step, t := range tasks {
		if len(step.Uses) > 0 {
			uses[t] = step.Uses
		}
	}
	refusals = append(refusals, fitQuotas(r.tasks, uses)...)
	if len(refusals) == 0 {
		for _, t := range r.tasks {
			r.warnIfDeletesFirst(t)
		}
	}
	return refusals
}

// preflightSteps returns a step for each task that may call a driver, and the task of each. A platform
// that is blind has none, since its steps would lack what the unseen ones make and free.
func (r *run) preflightSteps(observedObjects []*object, blind map[string]bool) (steps []*driver.Step, tasks map[*driver.Step]*task) {
	tasks = map[*driver.Step]*task{}
	for _, o := range observedObjects {
		for _, t := range o.tasks {
			if t.at == nil || t.held || t.RecordOnly || t.Round > 0 || t.AwaitsReady() || blind[schema.PlatformOf(t.Kind)] {
				continue
			}
			if alreadyMade := t.Verb == schema.Create && r.needless(t, t.Action); alreadyMade {
				continue
			}
			step := r.step(t, t.Action)
			step.Warn = onceEach(step.Warn)
			step.Session = t.at.session.Session
			step.Follows = func(other *driver.Step) bool { return t.ancestors()[tasks[other]] }
			step.Await = func(other *driver.Step) bool { return t.await(tasks[other]) }
			steps, tasks[step] = append(steps, step), t
		}
	}
	slices.SortFunc(steps, func(a, b *driver.Step) int { return tasks[a].index - tasks[b].index })
	for _, step := range steps {
		step.Run = steps
	}
	return steps, tasks
}

// onceEach keeps a check that is repeated from repeating its warnings.
func onceEach(warn func(string)) func(string) {
	var told sync.Map
	return func(text string) {
		if _, repeated := told.LoadOrStore(text, true); !repeated {
			warn(text)
		}
	}
}

// prepareAll returns the errors of each session. Those that may reorder the run take turns, and then the others go at once.
func prepareAll(ctx context.Context, sessions []*session, steps map[*session][]*driver.Step) [][]error {
	outcomes := make([][]error, len(sessions))
	var lone []int
	for i, s := range sessions {
		if _, isLone := s.Session.(driver.LonePreparer); isLone {
			lone = append(lone, i)
		} else {
			outcomes[i] = s.prepare(ctx, steps[s])
		}
	}
	var group sync.WaitGroup
	for _, i := range lone {
		group.Go(func() { outcomes[i] = sessions[i].prepare(ctx, steps[sessions[i]]) })
	}
	group.Wait()
	return outcomes
}

// prepare returns an error or nil for each of the session's steps, or nothing if its driver has no checks.
func (s *session) prepare(ctx context.Context, steps []*driver.Step) (errs []error) {
	preparer, prepares := s.Session.(driver.Preparer)
	if !prepares {
		return nil
	}
	limit := observePatience
	for _, step := range steps {
		limit = max(limit, step.Resource().Deadline())
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_ = retry(ctx, observePatience, nil, func() error { // errs holds the last attempt's errors
		for _, step := range steps {
			step.Uses = nil
		}
		errs = preparer.Prepare(ctx, steps)
		return errors.Join(errs...)
	})
	return errs
}
