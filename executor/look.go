package executor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// An observer looks at real objects on behalf of one state.
type observer struct {
	vault    *vault
	sessions *sessions
	lineage  string
	// hashKey keys the hashes of secrets. fingerprintKey is the same key as the state had it when it was read,
	// so that values are told apart in one way throughout a run that makes the key.
	hashKey, fingerprintKey []byte
	// reveal lets the server's free text through.
	reveal bool
	// owners holds the token of the record that owns each mark's token, or each id where there is no mark.
	owners map[string]string
}

func (s *Store) newObserver(ctx context.Context, state *schema.State, v *vault) (*observer, error) {
	hashKey, err := s.db.HashKey(ctx, state.Stack)
	if err != nil {
		return nil, err
	}
	o := &observer{vault: v, sessions: newSessions(state, v), lineage: state.Lineage, hashKey: hashKey, fingerprintKey: hashKey, owners: map[string]string{}}
	for _, record := range state.Records {
		if record.HoldsObject() && record.Token != "" {
			o.owners[record.Token] = record.Token
			if record.ID != "" {
				o.owners[idKey(record.Server, record.Resource.Kind, record.ID)] = record.Token
			}
		}
	}
	return o, nil
}

func idKey(server, kind, id string) string { return server + "\x00" + kind + "\x00" + id }

// A subject is an object to look at: a record, a resource or both.
type subject struct {
	address string
	want    *schema.Resource
	record  *schema.Record
}

func (s subject) resource() *schema.Resource {
	if s.want != nil {
		return s.want
	}
	return s.record.Resource
}

// A look is one subject as seen through one session.
type look struct {
	subject
	session *session
	// found is the driver's own report and seen what may leave the executor.
	found driver.Sighting
	seen  *schema.Observation
	// unanswered is why the session could show none of its objects.
	unanswered error
}

func (o *observer) target(s subject) *driver.Target { return targetOf(s, o.lineage, o.vault) }

func targetOf(s subject, lineage string, v *vault) *driver.Target {
	target := &driver.Target{Address: s.address, Kind: s.resource().Kind, Want: v.expand(s.want)}
	if record := s.record; record != nil {
		target.ID, target.Uncertain, target.Facts = record.ID, record.Uncertain, record.Facts
		if record.Token != "" {
			target.Mark = schema.NewMark(lineage, record.Token)
		}
		if record.HoldsObject() {
			target.Had = v.expand(record.Resource)
		}
		for _, attempt := range record.Attempts {
			target.Attempts = append(target.Attempts, v.expand(attempt))
		}
	}
	return target
}

// lookPatience is how long a look that keeps failing with transient errors is repeated.
const lookPatience = 15 * time.Second

// observe fills in the looks, and fails unless every object could be seen.
func (o *observer) observe(ctx context.Context, looks []*look) error {
	o.ask(ctx, looks)
	return o.failuresOf(looks)
}

// ask makes one bulk request through each session, and leaves the outcome in each look.
func (o *observer) ask(ctx context.Context, looks []*look) {
	var order []*session
	bySession := map[*session][]*look{}
	for _, l := range looks {
		if bySession[l.session] == nil {
			order = append(order, l.session)
		}
		bySession[l.session] = append(bySession[l.session], l)
	}
	var group sync.WaitGroup
	for _, s := range order {
		group.Go(func() {
			var limit time.Duration
			for _, l := range bySession[s] {
				limit = max(limit, l.resource().Deadline())
			}
			limit = max(limit, lookPatience)
			limited, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			err := retry(limited, lookPatience, nil, func() error { return o.observeThrough(limited, s, bySession[s]) })
			if err != nil && limited.Err() != nil && ctx.Err() == nil {
				err = fmt.Errorf("no answer within %s", limit)
			}
			if err != nil {
				err = fmt.Errorf("cannot read from %s: %w", s.server, o.vault.driverProblem(err, nil))
			}
			for _, l := range bySession[s] {
				l.unanswered = err
			}
		})
	}
	group.Wait()
}

func (o *observer) failuresOf(looks []*look) error {
	var unanswered distinct
	var problems schema.Problems
	for _, l := range looks {
		unanswered.add(l.unanswered)
		if l.found.Err != nil {
			problems = append(problems, o.vault.problemAt(l, l.found.Err))
		}
	}
	return joinErrors(unanswered.err(), problems.Err())
}

func (o *observer) observeThrough(ctx context.Context, s *session, looks []*look) error {
	targets := make([]*driver.Target, len(looks))
	for i, l := range looks {
		targets[i] = o.target(l.subject)
	}
	sightings, err := s.Observe(ctx, targets)
	if err != nil {
		return err
	}
	for i, l := range looks {
		if l.found.Err = sightings[i].Err; l.found.Err == nil {
			o.take(l, sightings[i])
		}
	}
	return nil
}

// take makes a driver's sighting the look's latest.
func (o *observer) take(l *look, found driver.Sighting) {
	var token, id string
	var resources []*schema.Resource
	if l.want != nil {
		resources = append(resources, l.want)
	}
	if l.record != nil {
		token, id = l.record.Token, l.record.ID
		resources = slices.Concat(resources, []*schema.Resource{l.record.Resource}, l.record.Attempts)
	}

	lineage, owner := found.Mark.Split()
	inherited := l.record.HoldsObject() && token == ""
	markPending := l.record != nil && l.record.Adopting // a kind without ids has only its name to go by until then
	ours := found.ID == id && (inherited || found.Mark == "" && (id != "" || markPending))
	switch {
	case found.Mark == "":
		owner = o.owners[idKey(l.session.server, l.resource().Kind, found.ID)]
	case lineage == o.lineage:
		ours, owner = ours || owner == token, o.owners[owner]
	default:
		owner = ""
	}
	if found.Exists && !ours && owner != "" {
		// The namesake is another record's: the plan frees the name, or the two can share it.
		found = driver.Sighting{Observation: schema.Observation{Facts: found.Facts}}
	}

	l.found = found
	seen := found.Observation
	seen.Server, seen.Ours = l.session.server, found.Exists && ours
	mask := masker{vault: o.vault, kind: kinds.Get(l.resource().Kind), key: o.fingerprintKey, reveal: o.reveal}
	seen.Fields, seen.Unhealthy = mask.fields(found.Fields, resources), o.vault.quoteAbout(l, found.Unhealthy)
	if seen.Ours {
		o.vault.markRotated(seen.Fields, l.record, o.hashKey)
		seen.Unconfined = append(unconfined(mask.kind, found.Fields, seen.Fields), found.Unconfined...)
	}
	seen.Facts, seen.Outputs = o.vault.maskNotes(found.Facts, resources...), o.vault.maskNotes(found.Outputs, resources...)
	seen.Warnings = nil
	for _, warning := range found.Warnings {
		seen.Warnings = append(seen.Warnings, o.vault.quoteAbout(l, warning))
	}
	l.seen = &seen
}

// unconfined lists what weakens an object's confinement among all its fields, and not among those that are managed.
func unconfined(kind *schema.Kind, all, managed schema.Props) []schema.Path {
	if kind.Weakens == nil {
		return nil
	}
	known := kind.Weakens(managed)
	return slices.DeleteFunc(kind.Weakens(all), func(path schema.Path) bool {
		return slices.ContainsFunc(known, func(other schema.Path) bool { return slices.Equal(path, other) })
	})
}
