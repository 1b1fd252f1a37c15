package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// preflight reads all that the run will touch, and checks every guard. It writes nothing.
func (r *run) preflight(ctx context.Context) error {
	r.vault.loadState(ctx, r.state)
	for _, resource := range r.plan.Resources {
		r.vault.load(ctx, resource.Props)
	}
	changing := map[string]bool{}
	for _, t := range r.tasks {
		changing[t.Resource] = true
	}
	settled := func(part schema.Part) (string, bool) {
		if changing[part.Ref.Address] {
			return "", false
		}
		return r.resolve(part)
	}

	var problems schema.Problems
	var failures distinct
	var probes []*probe
	for _, o := range r.objects {
		needsRecord := o.want == nil || o.tasks[0].Verb == schema.Move
		if needsRecord && o.record == nil {
			return &StaleError{schema.Problems{{Address: o.address, Message: "is not in the state", Hint: "compile it again"}}}
		}
		if o.want != nil {
			schema.CheckDocuments(o.want.Props, settled, problems.About(o.address, o.want))
			o.want = kinds.Fold(o.want, settled)
			r.checkValues(ctx, o, &problems)
		}
		if !failures.add(r.connect(ctx, o)) {
			probes = append(probes, o.probes...)
		}
	}
	if r.plan.Basis.Renewed && len(r.tasks) == 0 {
		failures.add(r.connectToRenewed(ctx))
	}
	holders, err := r.secretHolders(ctx)
	failures.add(err)
	if err := joinErrors(problems.Err(), failures.err()); err != nil {
		return err
	}
	if err := r.observe(ctx, append(probes, holders.probes...)); err != nil {
		return err
	}
	dropNamesakes(probes)
	holders.checkAgreement(&problems)

	for _, o := range r.objects {
		if err := r.checkGuards(o, problems.About(o.address, o.resource())); err != nil {
			failures.add(fmt.Errorf("%s: %w", o.address, err))
		}
	}
	if err := failures.err(); err != nil {
		return err
	}
	if len(problems) > 0 {
		return &StaleError{problems}
	}
	for _, o := range r.objects {
		o.keepObserved()
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for _, o := range r.objects {
		r.reportDrift(o)
	}
	return nil
}

// checkValues makes sure that every value which is to be written to an object is at hand, and valid.
func (r *run) checkValues(ctx context.Context, o *object, problems *schema.Problems) {
	writes := slices.ContainsFunc(o.tasks, func(t *task) bool { return !t.RecordOnly && !t.Teardown })
	if !writes || r.changesRunStatesOnly() {
		return
	}
	report := problems.About(o.address, o.want)
	for _, t := range o.tasks {
		for _, change := range t.Changes {
			if !t.RecordOnly && schema.Withheld(change.To) {
				report.Error(change.Path, "was set by hand, and its value was never recorded", "apply a spec that gives the value")
			}
		}
	}
	if !schema.BearsSecret(o.want.Props) {
		return
	}
	before := len(*problems)
	r.vault.require(ctx, o.want.Props, report)
	if len(*problems) == before {
		*problems = append(*problems, r.validate(o.address, o.want)...)
	}
}

func (r *run) changesRunStatesOnly() bool {
	return r.plan.Op == schema.OpSuspend || r.plan.Op == schema.OpResume
}

// validate checks a resource with its secrets filled in, and quotes no field that has one.
func (r *run) validate(address string, resource *schema.Resource) schema.Problems {
	var problems schema.Problems
	kinds.Get(resource.Kind).Check(r.vault.expand(resource), problems.About(address, resource))
	for i, problem := range problems {
		ofOneField := len(problem.Path) > 0
		ofSecret := ofOneField && schema.BearsSecret(problem.Path[:1].Lookup(resource.Props)) && !schema.Known(problem.Path.Lookup(resource.Props))
		if !ofOneField || ofSecret {
			problems[i].Message, problems[i].Hint = "is not valid once its references and secrets are filled in", "check their values"
		}
	}
	schema.CheckDocuments(resource.Props, r.vault.resolve, problems.About(address, resource))
	return slices.DeleteFunc(problems, func(problem schema.Problem) bool { return problem.Warning })
}

// prepare lets each driver make its look-ups, so that a missing image fails before anything is deleted.
func (r *run) prepare(ctx context.Context) error {
	var order []*session
	bySession := map[*session][]*task{}
	for _, t := range r.tasks {
		if t.at == nil || t.RecordOnly {
			continue
		}
		if alreadyMade := t.Verb == schema.Create && r.needless(t, t.Action); alreadyMade {
			continue
		}
		if _, prepares := t.at.session.Session.(driver.Preparer); prepares {
			if bySession[t.at.session] == nil {
				order = append(order, t.at.session)
			}
			bySession[t.at.session] = append(bySession[t.at.session], t)
		}
	}
	var problems schema.Problems
	freed := r.freedNames()
	for _, s := range order {
		tasks := bySession[s]
		steps := make([]*driver.Step, len(tasks))
		limit := observePatience
		for i, t := range tasks {
			steps[i], limit = r.step(t, t.Action), max(limit, t.object.resource().Deadline())
			steps[i].NameFreed = freed[placedName{s.server, t.Kind, t.newName()}]
		}
		limited, cancel := context.WithTimeout(ctx, limit)
		var errs []error
		_ = retry(limited, observePatience, nil, func() error { // errs holds the last attempt's errors
			errs = s.Session.(driver.Preparer).Prepare(limited, steps)
			return errors.Join(errs...)
		})
		cancel()
		for i, err := range errs {
			if several, ok := errors.AsType[schema.Problems](err); ok {
				for _, problem := range several {
					problems = append(problems, r.vault.problemAt(tasks[i].at, problem))
				}
			} else if err != nil {
				problems = append(problems, r.vault.problemAt(tasks[i].at, err))
			}
		}
	}
	return problems.Err()
}

// A placedName is the name of an object of one kind on one server.
type placedName struct{ server, kind, name string }

// freedNames returns the names that objects have now, and that the run takes them away from.
func (r *run) freedNames() map[placedName]bool {
	freed := map[placedName]bool{}
	for _, o := range r.objects {
		leaves := slices.ContainsFunc(o.tasks, func(t *task) bool { return t.Verb == schema.Delete || t.Crosses() || t.newName() != "" })
		for _, p := range o.probes {
			if name, named := p.observed.Fields["name"].(string); named && leaves {
				freed[placedName{p.session.server, o.resource().Kind, name}] = true
			}
		}
	}
	return freed
}

// newName returns the name that a task renames its object to, or "".
func (t *task) newName() string {
	for _, change := range t.Changes {
		if name, isText := change.To.(string); isText && change.Field() == "name" && t.Verb != schema.Create && !t.RecordOnly {
			return name
		}
	}
	return ""
}

// reportDrift tells of the differences from the record that no action touches.
func (r *run) reportDrift(o *object) {
	for _, p := range o.probes {
		if p.observed.Renewed {
			r.emit(Event{Type: Warning, Resource: o.address, Message: r.sessions.renewalWarning(p.session)})
		}
		if !p.observed.Ours || o.resumed || o.record.Token == "" || !o.record.Settled() || o.pending(schema.Delete) != nil {
			continue
		}
		touched := changedBy(o.tasks)
		for _, change := range o.record.Drift(p.observed) {
			asWanted := o.want != nil && schema.Equal(change.To, change.Path.Lookup(o.want.Fields()))
			if !touched.Overlaps(change.Path) && !asWanted {
				o.reported = true
				r.emit(Event{Type: Drift, Resource: o.address, Change: &change})
			}
		}
	}
}
