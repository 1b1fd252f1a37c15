package executor

import (
	"cmp"
	"context"
	"errors"

	"github.com/plan/plan/executor/internal/driver"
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
	looks, err := o.lookAtRecords(ctx, state)
	if err != nil {
		return nil, false, err
	}
	publishable := observations(looks)
	seen = publishable
	if reveal {
		o.reveal = true
		for _, l := range looks {
			if l.seen.Unreachable == "" {
				o.take(l, l.found)
			}
		}
		seen = observations(looks)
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

// lookAtRecords returns a look at each record, by key. A server that does not answer is a finding about its objects, and hides no others.
func (o *observer) lookAtRecords(ctx context.Context, state *schema.State) (map[string]*look, error) {
	byKey := map[string]*look{}
	var looks []*look
	var missing schema.Problems
	var failures distinct
	for _, key := range schema.SortedKeys(state.Records) {
		record := state.Records[key]
		if record.HoldsObject() {
			o.vault.require(ctx, record.Resource.Props, schema.Report{Address: key, Problems: &missing})
		}
		through, err := o.sessions.open(ctx, record.Connection, record.Resource.Connection)
		l := &look{subject: subject{schema.AddressOf(key), record.Resource, record}, session: through}
		byKey[key] = l
		switch {
		case driver.IsUnreachable(err):
			l.seen = unseen(err)
		case err != nil:
			failures.add(err)
		default:
			looks = append(looks, l)
		}
	}
	if err := joinErrors(missing.Err(), failures.err()); err != nil {
		return nil, err
	}
	o.ask(ctx, looks)
	o.noteUnreachable(looks)
	for _, l := range looks {
		if l.unanswered != nil {
			l.seen, l.unanswered = unseen(l.unanswered), nil
		}
	}
	return byKey, cmp.Or(context.Cause(ctx), o.failuresOf(looks))
}
