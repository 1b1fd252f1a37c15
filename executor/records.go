package executor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/plan/plan/executor/internal/store"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// save queues a batch with the object's record, which is never changed afterwards.
func (r *run) save(o *object, record *schema.Record, batch store.Batch) {
	o.record = record
	r.write(batch, map[string]*schema.Record{o.key: record})
}

// recordIntent durably says what may be true of an object from now on.
func (r *run) recordIntent(t *task) error {
	o, record := t.object, r.recordFor(t)
	switch t.Verb {
	case schema.Create, schema.Delete:
		record.Uncertain = true
	case schema.Adopt, schema.Forget:
		record.Adopting = true
	}
	if t.Crosses() {
		other := t.at.session.placement()
		if other.Server == record.Server {
			other = t.source.session.placement()
		}
		record.Moving = &other
	}
	if r.plan.Op == schema.OpSuspend && record.WakeTo == "" {
		record.WakeTo = t.at.observed.Status
	}
	record.Attempts = withAttempt(record, o.want)
	r.save(o, record, r.journaled(t, schema.Running, nil))
	return r.writer.Sync()
}

// recordFor returns a copy of the record that a task works on, or a new one.
func (r *run) recordFor(t *task) *schema.Record {
	o, here := t.object, t.at
	if t.Crosses() && t.source.observed.Exists {
		here = t.source
	}
	var record schema.Record
	if o.record != nil {
		record = *o.record
	}
	observed := here.observed
	making := t.Verb == schema.Create && !observed.Exists
	switch {
	case o.want != nil && o.want.State == schema.Absent && !o.record.HoldsObject():
		record.Resource, record.Status, record.ID = o.want, schema.Absent, observed.ID
	case making && o.record.HoldsObject() && (record.Uncertain || observed.Unfinished):
		// The server may still act on the earlier request, which had this token.
		record.Resource, record.ID = o.startingPoint(t), ""
	case making:
		record = schema.Record{Resource: o.startingPoint(t)}
	case observed.Exists && (!o.record.HoldsObject() || !observed.Ours || record.Token == ""):
		lineage, _ := observed.Mark.Split()
		start := o.startingPoint(t)
		record = schema.Record{
			Resource: start.WithFields(o.withoutTheirs(schema.Overlay(start.Fields(), observed.Fields))), ID: observed.ID, Status: observed.Status,
			Facts: t.Facts, Adopting: true, Adopted: lineage != r.lineage, FoundAs: observed.Status,
		}
	default:
		return &record
	}
	if record.Placement = here.session.placement(); record.Token == "" {
		record.Token = randomHex(8)
	}
	return &record
}

// withoutTheirs returns the fields of an object that is being adopted, without the keys and texts
// that hold someone else's value. They become the stack's only once it has written them.
func (o *object) withoutTheirs(observed schema.Props) schema.Props {
	fields := kinds.Get(o.want.Kind).Fields()
	var removals []schema.Change
	for _, change := range schema.Diff(observed, o.want.Fields()) {
		field := fields.Get(change.Field())
		freeKey := field != nil && field.Values != nil
		if _, text := change.From.(string); change.From != nil && (freeKey || text && schema.Withheld(change.From)) {
			removals = append(removals, schema.Change{Path: change.Path})
		}
	}
	return schema.Apply(observed, removals)
}

// startingPoint returns the wanted resource without the fields that later tasks have yet to set.
func (o *object) startingPoint(t *task) *schema.Resource {
	later := schema.Props{}
	for _, next := range o.tasks[slices.Index(o.tasks, t)+1:] {
		for _, change := range next.Changes {
			if !next.RecordOnly && (!next.Conditional || t.Verb != schema.Create) {
				later[change.Field()] = nil
			}
		}
	}
	start := *o.want
	start.Props = schema.Overlay(start.Props, later)
	return &start
}

// withAttempt returns a record's attempts with one at want; for an object that is leaving, at what it is.
func withAttempt(record *schema.Record, want *schema.Resource) []*schema.Resource {
	if want == nil || want.State == schema.Absent {
		if len(record.Attempts) > 0 {
			return record.Attempts
		}
		want = record.Resource
	}
	others := slices.DeleteFunc(slices.Clone(record.Attempts), func(attempt *schema.Resource) bool { return sameFields(attempt, want) })
	return append(others, want)
}

func sameFields(a, b *schema.Resource) bool {
	return a.Name == b.Name && schema.Equal(a.Props, b.Props)
}

func (r *run) recordFacts(o *object, facts map[string]string) error {
	record := *o.record
	record.Facts = schema.Amend(record.Facts, r.vault.maskNotes(facts, o.want, record.Resource))
	r.save(o, &record, store.Batch{})
	return r.writer.Sync()
}

// recordResult records that a task has succeeded, and after an object's last that it is as wanted.
func (r *run) recordResult(t *task, action *schema.Action) {
	o, batch := t.object, r.journaled(t, t.result, nil)
	o.worked[t.Verb] = o.worked[t.Verb] || t.result == schema.Done && !t.RecordOnly
	last := t == o.tasks[len(o.tasks)-1]
	switch {
	case t.Verb == schema.Move:
		record := *o.record
		if last && o.want != nil && record.Settled() && sameFields(record.Resource, kinds.Fold(o.want, r.resolve)) {
			record.Resource = kinds.Fold(o.want, r.resolve)
		}
		o.record, o.key = &record, t.Key()
		r.write(batch, map[string]*schema.Record{t.From: nil, o.key: o.record})
	case t.Verb == schema.Delete && o.want != nil:
		r.save(o, r.absenceOf(o.want), batch)
	case endsRecord(action):
		if t.Verb == schema.Forget && (t.Guard.Exists == nil || *t.Guard.Exists) {
			batch.Revisions = []schema.Revision{{Run: r.entry.Serial, Key: o.key, Before: r.state.Records[o.key], Released: true}}
		}
		r.save(o, nil, batch)
	case !t.at.observed.Exists && !t.RecordOnly, !o.record.HoldsObject() && (t.Teardown || t.result == schema.Unneeded && !last):
		r.write(batch, nil) // nothing is there, or nothing of ours yet
	default:
		record := r.recordFor(t)
		r.advance(t, action, record)
		if last {
			r.settle(t, record, &batch)
		} else if !t.RecordOnly {
			record.Attempts = withAttempt(record, o.want)
		}
		o.latest = t.at
		r.save(o, record, batch)
	}
}

// recordUnfinished records what a task left behind that the server accepted, and did not carry out in full.
func (r *run) recordUnfinished(t *task, action *schema.Action) {
	o, record := t.object, r.recordFor(t)
	r.advance(t, action, record)
	record.Attempts = withAttempt(record, o.want)
	o.latest = t.at
	r.save(o, record, store.Batch{})
}

// connectionOf returns a resource's connection as a record holds it.
func (r *run) connectionOf(resource *schema.Resource) schema.Connection {
	connection := schema.ConnectionOf(r.plan.Connections, resource.Connection, resource.Kind)
	connection.Source = ""
	return connection
}

func (r *run) absenceOf(resource *schema.Resource) *schema.Record {
	return &schema.Record{Resource: resource, Placement: schema.Placement{Connection: r.connectionOf(resource)}, Status: schema.Absent}
}

// advance brings a record up to date with a task's probe.
func (r *run) advance(t *task, action *schema.Action, record *schema.Record) {
	o, observed := t.object, t.at.observed
	if t.RecordOnly && !r.changesRunStatesOnly() {
		resource := *record.Resource
		resource.Protect, resource.Retain = o.want.Protect, o.want.Retain
		record.Resource = &resource
		*record = *withSettingsOf(o.want, record)
	}
	if t.Crosses() {
		record.Placement, record.Moving = t.at.session.placement(), nil
	}
	if !observed.Exists {
		return
	}
	if t.Verb == schema.Create || !t.Teardown && !observed.Unfinished && o.pending(schema.Create) == nil {
		record.Uncertain = false
	}
	if t.Verb == schema.Adopt || t.Crosses() && t.result == schema.Done && !t.Teardown {
		record.Adopting = false
	}
	record.ID, record.Status = observed.ID, observed.Status
	outputs := maps.Clone(record.Outputs)
	if outputs == nil {
		outputs = map[string]string{}
	}
	for _, source := range []map[string]string{observed.Outputs, {"id": observed.ID}, kinds.Get(t.Kind).PredictedOutputs(o.resource())} {
		for name, value := range source {
			if value != "" {
				outputs[name] = value
			}
		}
	}
	record.Outputs = outputs
	if t.result == schema.Done && !t.RecordOnly || t.Guard.Pending {
		record.Facts = schema.Amend(record.Facts, observed.Facts)
	}
	r.hashSecrets(t, action, record)
}

// hashSecrets keeps a hash of each field that has a secret and cannot be read back, as of the action that set it.
func (r *run) hashSecrets(t *task, action *schema.Action, record *schema.Record) {
	if t.object.want == nil || t.RecordOnly || t.Teardown || r.changesRunStatesOnly() {
		return
	}
	hashes := map[string]string{}
	for field, value := range t.object.want.Props {
		if _, visible := t.at.raw.Fields[field]; visible || !schema.BearsSecret(value) {
			continue
		}
		if hashes[field] = record.SecretHashes[field]; hashes[field] == "" || (schema.Path{field}).Overlaps(action.Changes) {
			hashes[field] = r.vault.hash(r.hashKey, value)
		}
	}
	record.SecretHashes = hashes
}

// settle records that an object is as wanted. If it is seen not to be, that is reported and kept for the next plan.
func (r *run) settle(t *task, record *schema.Record, batch *store.Batch) {
	o, observed := t.object, t.at.observed
	if r.changesRunStatesOnly() {
		record.Attempts = slices.DeleteFunc(slices.Clone(record.Attempts), func(attempt *schema.Resource) bool { return sameFields(attempt, record.Resource) })
		if r.plan.Op == schema.OpResume {
			record.WakeTo = ""
		}
		return
	}
	record.Resource, record.Attempts, record.Adopting = o.want, nil, false
	record.Connection = r.connectionOf(o.want)
	if observed.Exists && (observed.Unfinished || len(record.Drift(observed)) == 0) {
		return
	}
	final := &probe{subject: subject{o.address, o.want, record}, session: t.at.session}
	r.take(final, t.at.raw)
	batch.Observations = map[string]*schema.Observation{o.key: final.observed}
	if !observed.Exists {
		r.emit(Event{Type: Drift, Resource: o.address, Change: &schema.Change{Path: schema.Path{schema.StateField}, From: o.want.State, To: schema.Absent}})
	} else if !o.reported {
		for _, change := range record.Drift(final.observed) {
			r.emit(Event{Type: Drift, Resource: o.address, Change: &change})
		}
	}
}

// recordFailure observes an object after a failure. If the server refused for good and
// nothing is there to show for it, the record goes back to what it was before.
func (r *run) recordFailure(work context.Context, t *task, before *schema.Record, refused bool) {
	const patience = 5 * time.Second
	o := t.object
	ctx, cancel := context.WithTimeout(work, patience)
	defer cancel()
	if o.record == before || r.writer.Err() != nil || work.Err() != nil || r.observeAgain(ctx, t) != nil {
		return
	}
	o.latest = t.at
	if observed := t.at.observed; !refused || observed.Unfinished {
		return
	}
	record := *o.record
	switch exists := t.at.observed.Exists; {
	case t.Verb == schema.Create && !exists && (before == nil || !before.Uncertain):
		r.save(o, before, store.Batch{})
	case t.Verb == schema.Delete && exists && before != nil:
		record.Uncertain = before.Uncertain
		r.save(o, &record, store.Batch{})
	case t.Crosses() && !exists && t.source.observed.Exists && t.source.session.server == record.Server:
		record.Moving, o.latest = nil, t.source
		r.save(o, &record, store.Batch{})
	}
}
