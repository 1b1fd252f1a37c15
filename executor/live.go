package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/executor/internal/store"
	"github.com/plan/plan/schema"
)

// Observe takes one read-only look at a model's and a state's objects, as planner.Subjects returns them.
func (s *Store) Observe(ctx context.Context, model *schema.Model, state *schema.State) (_ *schema.Live, err error) {
	o, err := s.newObserver(ctx, state, newVault())
	if err != nil {
		return nil, err
	}
	defer o.sessions.close()
	defer func() { err = o.vault.redactError(err) }()

	survey := liveLook{observer: o, model: model, recorded: map[string]*look{}, wanted: map[string]*look{}, sources: map[string]*look{}}
	var missing schema.Problems
	for _, address := range schema.SortedKeys(model.Resources) {
		resource := model.Resources[address]
		if resource.State != schema.Absent {
			o.vault.require(resource.Props, missing.About(address, resource))
		}
		key := cmp.Or(resource.MovedFrom, address)
		survey.addResource(ctx, address, key, state.Records[key])
	}
	for _, key := range schema.SortedKeys(state.Records) {
		if record := state.Records[key]; survey.recorded[key] == nil && record.HoldsObject() {
			survey.recorded[key] = survey.add(ctx, subject{schema.AddressOf(key), nil, record}, record.Connection, record.Resource.Connection)
		}
	}
	if err := joinErrors(missing.Err(), survey.failures.err()); err != nil {
		return nil, err
	}
	if err := o.observe(ctx, survey.looks); err != nil {
		return nil, err
	}
	return &schema.Live{Recorded: observations(survey.recorded), Wanted: observations(survey.wanted), Sources: observations(survey.sources)}, nil
}

type liveLook struct {
	*observer
	model                     *schema.Model
	looks                     []*look
	recorded, wanted, sources map[string]*look
	failures                  distinct
}

// add returns nil if the connection cannot be opened.
func (l *liveLook) add(ctx context.Context, s subject, connection schema.Connection, label string) *look {
	through, err := l.sessions.open(ctx, connection, label)
	if l.failures.add(err) {
		return nil
	}
	l.looks = append(l.looks, &look{subject: s, session: through})
	return l.looks[len(l.looks)-1]
}

func (l *liveLook) addResource(ctx context.Context, address, key string, record *schema.Record) {
	want := l.model.Resources[address]
	through := func(label string) *look {
		return l.add(ctx, subject{address, want, nil}, schema.ConnectionOf(l.model.Connections, label, want.Kind), label)
	}
	wanted := through(want.Connection)
	if l.wanted[address] = wanted; wanted == nil {
		return
	}
	switch {
	case !record.HoldsObject():
		if want.MigrateFrom != "" && want.State != schema.Absent {
			l.sources[address] = through(want.MigrateFrom)
		}
	case record.Resource.Kind != want.Kind:
	case record.Server == wanted.session.server || record.Server == "":
		wanted.record, l.recorded[key] = record, wanted
	default:
		if err := checkServer(record, wanted.session); err != nil {
			l.failures.add(fmt.Errorf("connection %s: %w", cmp.Or(want.Connection, want.Platform()), err))
		}
		l.recorded[key] = l.add(ctx, subject{address, want, record}, record.Connection, record.Resource.Connection)
	}
}

func observations(looks map[string]*look) map[string]*schema.Observation {
	seen := make(map[string]*schema.Observation, len(looks))
	for key, l := range looks {
		seen[key] = l.seen
	}
	return seen
}

// Check looks at every recorded object and returns what it saw, by key. It changes
// nothing out there. Where it can, it stores what it saw for the next compile, and says so.
func (s *Store) Check(ctx context.Context, state *schema.State) (seen map[string]*schema.Observation, stored bool, err error) {
	o, err := s.newObserver(ctx, state, newVault())
	if err != nil {
		return nil, false, err
	}
	defer o.sessions.close()
	defer func() { err = o.vault.redactError(err) }()

	survey := liveLook{observer: o, recorded: map[string]*look{}}
	var missing schema.Problems
	for _, key := range schema.SortedKeys(state.Records) {
		record := state.Records[key]
		if record.HoldsObject() {
			o.vault.require(record.Resource.Props, schema.Report{Address: key, Problems: &missing})
		}
		survey.recorded[key] = survey.add(ctx, subject{schema.AddressOf(key), record.Resource, record}, record.Connection, record.Resource.Connection)
	}
	if err := joinErrors(missing.Err(), survey.failures.err()); err != nil {
		return nil, false, err
	}
	if err := o.observe(ctx, survey.looks); err != nil {
		return nil, false, err
	}
	seen = observations(survey.recorded)
	if state.LiveRun() != nil {
		return seen, false, nil
	}
	err = s.db.SaveObservations(ctx, state.Stack, state.Serial, seen)
	if errors.Is(err, store.ErrMoved) || errors.Is(err, store.ErrReadOnly) {
		return seen, false, nil
	}
	return seen, err == nil, err
}

// Reveal fetches the outputs of a recorded object that are too sensitive to store.
func Reveal(ctx context.Context, state *schema.State, address string) (_ map[string]string, err error) {
	record := state.Records[address]
	if !record.HoldsObject() {
		return nil, fmt.Errorf("the state has no object at %s", address)
	}
	v := newVault()
	o := &observer{vault: v, sessions: newSessions(state, v), lineage: state.Lineage}
	defer o.sessions.close()
	defer func() { err = v.redactError(err) }()
	through, err := o.sessions.open(ctx, record.Connection, record.Resource.Connection)
	if err != nil {
		return nil, err
	}
	revealer, ok := through.Session.(driver.Revealer)
	if !ok {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, record.Resource.Deadline())
	defer cancel()
	var revealed map[string]string
	err = retry(ctx, lookPatience, nil, func() (err error) {
		revealed, err = revealer.Reveal(ctx, o.target(subject{address, record.Resource, record}))
		return err
	})
	return revealed, err
}

// Survey describes everything behind a connection as resources, for an import. Their values are
// as the platform has them, so they may hold secrets. An object that a stack has marked has that stack's lineage in TakeOver.
// obstacles says, of each resource that is not for a spec to adopt, why.
func Survey(ctx context.Context, connection schema.Connection) (_ []*schema.Resource, obstacles map[*schema.Resource]string, err error) {
	if platforms[connection.Kind] == nil {
		return nil, nil, fmt.Errorf("unknown platform %q", connection.Kind)
	}
	v := newVault()
	all := newSessions(schema.NewState(""), v)
	defer all.close()
	defer func() { err = v.redactError(err) }()
	through, err := all.connect(ctx, connection, "")
	if err != nil {
		return nil, nil, err
	}
	lister, ok := through.Session.(driver.Lister)
	if !ok {
		return nil, nil, fmt.Errorf("%s cannot list its objects", connection.Kind)
	}
	var listed []driver.Listed
	if err := retry(ctx, lookPatience, nil, func() (err error) { listed, err = lister.List(ctx); return err }); err != nil {
		return nil, nil, err
	}
	resources, obstacles := make([]*schema.Resource, len(listed)), map[*schema.Resource]string{}
	for i, object := range listed {
		owner, _ := object.Mark.Split()
		bare := schema.Resource{Kind: object.Kind, State: cmp.Or(object.Status, schema.Present), TakeOver: owner}
		resources[i] = bare.WithFields(schema.MapStrings(schema.Overlay(nil, object.Fields), schema.Escape).(schema.Props))
		if object.Obstacle != "" {
			obstacles[resources[i]] = object.Obstacle
		} else if resources[i].Name == "" {
			obstacles[resources[i]] = "it has no name: give one to " + object.ID
		}
	}
	return resources, obstacles, nil
}
