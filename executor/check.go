package executor

import (
	"context"
	"errors"

	"github.com/plan/plan/executor/internal/store"
	"github.com/plan/plan/schema"
)

// Check looks at every recorded object and returns what it saw, by key. It changes
// nothing out there. Where it can, it stores what it saw for the next compile, and says so.
// With reveal, what it returns has the server's free text, which it never stores.
func (s *Store) Check(ctx context.Context, state *schema.State, reveal bool) (seen map[string]*schema.Observation, stored bool, err error) {
	o, err := s.newObserver(ctx, state, newVault())
	if err != nil {
		return nil, false, err
	}
	defer o.sessions.close()
	defer func() { err = o.vault.redactError(err) }()

	o.vault.loadState(ctx, state)
	live := liveLook{observer: o, recorded: map[string]*look{}}
	var missing schema.Problems
	for _, key := range schema.SortedKeys(state.Records) {
		record := state.Records[key]
		if record.HoldsObject() {
			o.vault.require(ctx, record.Resource.Props, schema.Report{Address: key, Problems: &missing})
		}
		live.recorded[key] = live.add(ctx, subject{schema.AddressOf(key), record.Resource, record}, record.Connection, record.Resource.Connection)
	}
	if err := joinErrors(missing.Err(), live.failures.err()); err != nil {
		return nil, false, err
	}
	if err := o.observe(ctx, live.looks); err != nil {
		return nil, false, err
	}
	publishable := observations(live.recorded)
	seen = publishable
	if reveal {
		o.reveal = true
		for _, l := range live.looks {
			o.take(l, l.found)
		}
		seen = observations(live.recorded)
	}
	if state.LiveRun() != nil {
		return seen, false, nil
	}
	err = s.db.SaveObservations(ctx, state.Stack, state.Serial, publishable)
	if errors.Is(err, store.ErrMoved) || errors.Is(err, store.ErrReadOnly) {
		return seen, false, nil
	}
	return seen, err == nil, err
}
