package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// Observe takes one read-only observation of a model's and a state's objects, as planner.Subjects returns them.
func (s *Store) Observe(ctx context.Context, model *schema.Model, state *schema.State) (*schema.Live, error) {
	return s.observe(ctx, model, state, false)
}

// ObserveForAnalysis is [Store.Observe], and also reads the quotas and the objects of others that the model names.
func (s *Store) ObserveForAnalysis(ctx context.Context, model *schema.Model, state *schema.State) (*schema.Live, error) {
	return s.observe(ctx, model, state, true)
}

func (s *Store) observe(ctx context.Context, model *schema.Model, state *schema.State, looksAround bool) (_ *schema.Live, err error) {
	o, err := s.newObserver(ctx, state, newVault(s.secrets, state.Stack))
	if err != nil {
		return nil, err
	}
	o.vault.loadState(ctx, state)
	o.sessions.resources = model.Resources
	defer o.sessions.close()
	defer func() { err = o.vault.redactError(err) }()

	live := liveProbes{observer: o, model: model, recorded: map[string]*probe{}, wanted: map[string]*probe{}, sources: map[string]*probe{}}
	var missing schema.Problems
	addresses := schema.SortedKeys(model.Resources)
	for _, address := range addresses {
		resource := model.Resources[address]
		o.sessions.start(ctx, schema.ConnectionOf(model.Connections, resource.Connection, resource.Kind), resource.Connection)
	}
	for _, address := range addresses {
		resource := model.Resources[address]
		if resource.State != schema.Absent {
			o.vault.require(ctx, resource.Props, missing.About(address, resource))
		}
		key := cmp.Or(resource.MovedFrom, address)
		live.addResource(ctx, address, key, state.Records[key])
	}
	for _, key := range schema.SortedKeys(state.Records) {
		if record := state.Records[key]; live.recorded[key] == nil && record.HoldsObject() {
			live.recorded[key] = live.add(ctx, subject{schema.AddressOf(key), nil, record}, record.Connection, record.Resource.Connection)
		}
	}
	if err := joinErrors(missing.Err(), live.failures.err()); err != nil {
		return nil, err
	}
	o.ask(ctx, live.probes)
	// With no answer at all, there would be nothing live about the plan.
	if !slices.ContainsFunc(live.probes, func(p *probe) bool { return p.unanswered == nil }) {
		if err := joinErrors(live.down.err(), o.failuresOf(live.probes)); err != nil {
			return nil, err
		}
	}
	o.ask(ctx, live.withReferencesFilled())
	o.noteUnreachable(live.probes)
	o.inspectAs(ctx, slices.DeleteFunc(slices.Clone(live.probes), live.surelyStays), false)
	if err := cmp.Or(o.failuresOf(live.probes), context.Cause(ctx)); err != nil {
		return nil, err
	}
	seen := &schema.Live{Recorded: observations(live.recorded), Wanted: observations(live.wanted), Sources: observations(live.sources)}
	if looksAround {
		seen.Surroundings = live.surroundings(ctx)
	}
	return seen, context.Cause(ctx)
}

// liveProbes gathers what to observe, so that each connection is asked once.
type liveProbes struct {
	*observer
	model                     *schema.Model
	probes                    []*probe
	recorded, wanted, sources map[string]*probe
	failures, down            distinct
}

// add returns a probe without a session if the server is down, and nil if the connection cannot be opened for another reason.
func (l *liveProbes) add(ctx context.Context, s subject, connection schema.Connection, label string) *probe {
	through, err := l.sessions.open(ctx, connection, label)
	if driver.IsDown(err) {
		l.down.add(err)
		return &probe{subject: s, observed: unreachable(err)}
	}
	if l.failures.add(err) {
		return nil
	}
	l.probes = append(l.probes, &probe{subject: s, session: through})
	return l.probes[len(l.probes)-1]
}

func (l *liveProbes) addResource(ctx context.Context, address, key string, record *schema.Record) {
	want := l.model.Resources[address]
	through := func(label string) *probe {
		return l.add(ctx, subject{address, want, nil}, schema.ConnectionOf(l.model.Connections, label, want.Kind), label)
	}
	wanted := through(want.Connection)
	l.wanted[address] = wanted
	if wanted == nil {
		return
	}
	switch {
	case !record.HoldsObject():
		if want.MigrateFrom != "" && want.State != schema.Absent {
			l.sources[address] = through(want.MigrateFrom)
		}
	case record.Resource.Kind != want.Kind, want.Lookup:
	case wanted.session == nil:
		l.recorded[key] = l.add(ctx, subject{address, want, record}, record.Connection, record.Resource.Connection)
	case record.Server == wanted.session.server || record.Server == "":
		wanted.record, l.recorded[key] = record, wanted
	default:
		if err := checkServer(record, wanted.session); err != nil {
			l.failures.add(fmt.Errorf("connection %s: %w", cmp.Or(want.Connection, want.Platform()), err))
		}
		l.recorded[key] = l.add(ctx, subject{address, want, record}, record.Connection, record.Resource.Connection)
	}
}

// withReferencesFilled puts what has been observed into the references of the objects that are to be adopted, and returns their probes.
// A driver spells a field as the spec does only if it knows the value, and would otherwise report a name where the spec has an id.
func (l *liveProbes) withReferencesFilled() (again []*probe) {
	for _, p := range l.probes {
		isAdopted := p.want != nil && p.want.Adopt && !p.record.HoldsObject() && p.wasObserved() && p.observed.Exists
		if !isAdopted {
			continue
		}
		filled := kinds.Fold(p.want, func(part schema.Part) (string, bool) {
			other := l.wanted[part.Ref.Address]
			if other == nil || !other.wasObserved() || !other.observed.Exists {
				return "", false
			}
			if part.Ref.Attribute == "id" {
				return other.observed.ID, true
			}
			value, isKnown := other.observed.Outputs[part.Ref.Attribute]
			return value, isKnown
		})
		if !schema.Equal(filled.Props, p.want.Props) {
			p.want, again = filled, append(again, p)
		}
	}
	return again
}

// surelyStays reports whether a probe shows an object that no plan has cause to delete.
func (l *liveProbes) surelyStays(p *probe) bool {
	switch {
	case p.want == nil, p.want.State == schema.Absent, p.want.ToReplace, !p.wasObserved():
		return false
	case !p.record.HoldsObject():
		return p.want.State == p.observed.Status // an ephemeral instance may be taken over to be stopped
	}
	kind := kinds.Get(p.want.Kind)
	mayDelete := func(change schema.Change) bool {
		field := kind.Fields().Get(change.Field())
		ofFreeKey := field != nil && field.Values != nil && kind.Fields().Effect(change.Path) != schema.Replaces
		return !ofFreeKey
	}
	changes := append(schema.Diff(p.record.Resource.Fields(), p.want.Fields()), p.record.Drift(p.observed)...)
	staysOrMoves := l.wanted[p.address] == p || kind.Migrates
	return staysOrMoves && p.want.State == p.record.Resource.State && !p.record.Work().MayBeMissing() && !slices.ContainsFunc(changes, mayDelete)
}

func observations(probes map[string]*probe) map[string]*schema.Observation {
	observed := make(map[string]*schema.Observation, len(probes))
	for key, p := range probes {
		observed[key] = p.observed
	}
	return observed
}
