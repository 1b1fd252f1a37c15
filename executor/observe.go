package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// An observer reads real objects on behalf of one state.
type observer struct {
	vault    *vault
	sessions *sessions
	lineage  string
	// hashKey keys the hashes of secrets. fingerprintKey is the same key as the state had it when it was read,
	// so that values are told apart in one way throughout a run that makes the key.
	hashKey, fingerprintKey []byte
	// reveal lets the server's free text through.
	reveal bool
	// owned holds the token and the [idKey] of each recorded object.
	owned map[string]bool
	// held is what each recorded object was last seen to hold, by token.
	held map[string][]string
	// stacks holds the names of the store's stacks, by lineage.
	stacks map[string]string
}

func (s *Store) newObserver(ctx context.Context, state *schema.State, v *vault) (*observer, error) {
	hashKey, err := s.db.HashKey(ctx, state.Stack)
	if err != nil {
		return nil, err
	}
	o := &observer{vault: v, sessions: newSessions(s.drivers, state, v), lineage: state.Lineage, hashKey: hashKey, fingerprintKey: hashKey, owned: map[string]bool{}}
	o.stacks, err = s.db.StacksByLineage(ctx)
	if err != nil {
		return nil, err
	}
	o.held = map[string][]string{}
	for key, record := range state.Records {
		if record.HoldsObject() && record.Token != "" {
			o.held[record.Token] = record.Holds
			if checked := state.Observations[key]; checked != nil && checked.Ours {
				o.held[record.Token] = checked.Holds
			}
			o.owned[record.Token] = true
			if record.ID != "" {
				o.owned[idKey(record.Server, record.Resource.Kind, record.ID)] = true
			}
		}
	}
	return o, nil
}

// A subject is an object to observe: a record, a resource or both.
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

// A probe is one subject as seen through one session.
type probe struct {
	subject
	session *session
	// raw is the driver's own report, and observed what may leave the executor.
	raw      driver.Observation
	observed *schema.Observation
	// unanswered is why the session could show none of its objects.
	unanswered error
	// holds is what would go with the object, once it has been inspected, and routine the part that the spec asks for.
	holds, routine []string
	inspected      bool
}

// wasObserved reports whether the probe has an observation.
func (p *probe) wasObserved() bool {
	return p.observed != nil && p.unanswered == nil && p.raw.Err == nil
}

func (o *observer) target(s subject) *driver.Target { return targetOf(s, o.lineage, o.vault) }

func targetOf(s subject, lineage string, v *vault) *driver.Target {
	if s.resource().Lookup {
		return lookupTarget(s, v)
	}
	target := &driver.Target{Address: s.address, Kind: s.resource().Kind, Want: v.expand(s.want.WithoutTriggers())}
	if record := s.record; record != nil {
		target.ID, target.Phase, target.Facts = record.ID, record.Work(), record.Facts
		if record.Token != "" {
			target.Mark = schema.NewMark(lineage, record.Token)
		}
		if record.HoldsObject() {
			target.Had = v.expand(record.Resource.WithoutTriggers())
		}
		for _, attempt := range record.Attempts {
			target.Attempts = append(target.Attempts, v.expand(attempt.WithoutTriggers()))
		}
	}
	if s.want != nil && !s.record.HoldsObject() {
		target.ID = cmp.Or(target.ID, s.want.AdoptID)
	}
	return target
}

// observePatience is how long a probe that keeps failing with transient errors is repeated.
const observePatience = 15 * time.Second

// ask makes one bulk request through each session, and leaves the outcome in each probe.
func (o *observer) ask(ctx context.Context, probes []*probe) {
	o.bySession(ctx, probes, func(ctx context.Context, s *session, probes []*probe) error {
		err := o.observeThrough(ctx, s, probes)
		if err == nil {
			o.sessions.noteRenewal(s, probes)
			o.refuseClones(ctx, probes)
		}
		return err
	})
}

// refuseClones fails each probe whose object is missing behind a new connection and still there behind the recorded one,
// although both servers have one identity. A plan would make it anew, and leave the old one behind.
func (o *observer) refuseClones(ctx context.Context, probes []*probe) {
	for _, p := range probes {
		isSameServer := p.record.HoldsObject() && p.record.Moving == nil && p.record.Server == p.session.server
		if !isSameServer || p.raw.Err != nil || p.observed.Ours || kinds.Location(p.record.Connection) == kinds.Location(p.session.connection) {
			continue
		}
		former, err := o.sessions.open(ctx, p.record.Connection, p.record.Resource.Connection)
		if err != nil { // as when the server has got another address
			continue
		}
		there := &probe{subject: p.subject, session: former}
		p.raw.Err = o.observeThrough(ctx, former, []*probe{there})
		if there.wasObserved() && there.observed.Ours {
			p.raw.Err = fmt.Errorf("its old and its new connection lead to two servers that are both %s, as clones are, so it cannot be moved\n"+
				"remove it in one plan, and add it with the new connection in the next", former.server)
		}
	}
}

// bySession calls read, patiently and side by side, with the probes of each session. Its failure goes into each of them.
func (o *observer) bySession(ctx context.Context, probes []*probe, read func(context.Context, *session, []*probe) error) {
	bySession := map[*session][]*probe{}
	for _, p := range probes {
		bySession[p.session] = append(bySession[p.session], p)
	}
	var group sync.WaitGroup
	for s, probes := range bySession {
		group.Go(func() {
			limit := observePatience
			for _, p := range probes {
				limit = max(limit, p.resource().Deadline())
			}
			limited, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			err := retry(limited, observePatience, nil, func() error { return read(limited, s, probes) })
			if err != nil && limited.Err() != nil && ctx.Err() == nil {
				err = fmt.Errorf("no answer within %s", limit)
			}
			if err != nil {
				err = fmt.Errorf("cannot read from %s: %w", s.server, o.vault.driverProblem(err, nil))
			}
			for _, p := range probes {
				p.unanswered = err
			}
		})
	}
	group.Wait()
}

func (o *observer) failuresOf(probes []*probe) error {
	var unanswered distinct
	var problems schema.Problems
	for _, p := range probes {
		unanswered.add(p.unanswered)
		if p.raw.Err != nil {
			problems = append(problems, o.vault.problemAt(p, p.raw.Err))
		}
	}
	return joinErrors(unanswered.err(), problems.Err())
}

func (o *observer) observeThrough(ctx context.Context, s *session, probes []*probe) error {
	targets := make([]*driver.Target, len(probes))
	for i, p := range probes {
		targets[i] = o.target(p.subject)
	}
	raws, err := s.Observe(ctx, targets)
	if err != nil {
		return err
	}
	for i, p := range probes {
		if targets[i].IsLookup() {
			raws[i], err = match(ctx, s, targets[i], raws[i])
			if err != nil {
				return err
			}
		}
		p.raw.Err = raws[i].Err
		if p.raw.Err == nil {
			o.take(p, raws[i])
		}
	}
	return nil
}

// take makes a driver's observation the probe's latest.
func (o *observer) take(p *probe, raw driver.Observation) {
	if p.resource().Lookup {
		o.takeLookup(p, raw)
		return
	}
	resources := p.versions()
	owner := o.ownerOf(p, raw)
	if owner == anotherRecord {
		// The plan frees the name, or the two can share it.
		raw = driver.Observation{Observation: schema.Observation{Facts: raw.Facts}}
	}

	p.raw = raw
	observed := raw.Observation
	observed.Server, observed.Ours = p.session.server, owner == thisRecord || owner == thisRecordUnmarked
	shouldBeMarked := p.record.HoldsObject() && p.record.Token != "" && !p.record.Work().MayBeUnmarked()
	observed.MarkLost = owner == thisRecordUnmarked && shouldBeMarked && !raw.Unmarkable && !raw.Unfinished
	mask := masker{vault: o.vault, kind: kinds.Get(p.resource().Kind), key: o.fingerprintKey, reveal: o.reveal}
	fields, unlisted := mask.managedFields(p.subject, raw.Fields)
	observed.Fields, observed.Unhealthy = fields, o.vault.quoteAbout(p, raw.Unhealthy)
	observed.Unobserved = o.vault.quoteAbout(p, raw.Unobserved)
	if observed.Ours {
		observed.Unlisted = unlisted
		o.vault.noteRotated(observed.Fields, p.record, o.hashKey)
		observed.Unconfined = append(unconfined(mask.kind, raw.Fields, observed.Fields), raw.Unconfined...)
	}
	observed.Facts, observed.Outputs = o.vault.maskFacts(p.session, raw.Facts, resources...), o.vault.withoutQuotes(raw.Outputs, resources)
	if lineage, _ := raw.Mark.Split(); lineage != "" && lineage != o.lineage {
		observed.Owner = o.stacks[lineage]
	}
	observed.Holds, observed.Warnings = p.holds, nil
	if observed.Ours && !p.inspected {
		observed.Holds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.held[p.record.Token], raw.Holds))))
	}
	for _, warning := range raw.Warnings {
		observed.Warnings = append(observed.Warnings, o.vault.quoteAbout(p, warning))
	}
	p.observed = &observed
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
