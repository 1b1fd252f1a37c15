package planner

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A presence says whether an object is there.
type presence int

const (
	missing presence = iota
	perhaps
	there
)

// observedAtRecord returns the latest observation of a unit's recorded object, if it showed anything.
func (p *planning) observedAtRecord(u *unit) *schema.Observation {
	return reached(p.latestObservation(u))
}

func (p *planning) latestObservation(u *unit) *schema.Observation {
	switch {
	case u.record == nil || u.record.Phase() == schema.PhaseMigrating:
		return nil // in mid-migration, one end does not tell where the object is
	case p.Live != nil:
		return p.Live.Recorded[u.origin]
	case p.inherited[u.origin]:
		return nil
	}
	return p.State.Observations[u.origin]
}

// observedAtWanted returns the latest observation of the place where a unit's resource belongs, if there is one.
func (p *planning) observedAtWanted(u *unit) *schema.Observation {
	if u.want == nil {
		return nil
	}
	if p.Live != nil {
		return reached(p.Live.Wanted[u.address])
	}
	if u.record != nil && kinds.Identity(u.record.Resource, u.record.Connection) == kinds.Identity(u.want, p.connectionOf(u.want)) {
		return p.observedAtRecord(u)
	}
	return nil
}

// know returns the best knowledge of a unit's recorded object.
func (p *planning) know(u *unit) (presence, *rules.Object) {
	record, observed := u.record, p.observedAtRecord(u)
	if !record.HoldsObject() {
		return missing, nil
	}
	have := &rules.Object{
		Fields: record.Resource.Fields(), Recorded: record.Resource, Attempts: record.Attempts,
		Status: record.Status, ID: record.ID, Outputs: record.Outputs, Facts: record.Facts,
	}
	switch {
	case observed != nil && observed.Exists && observed.Ours:
		applyObservation(have, observed)
		if !observed.Unfinished || record.Settled() {
			return there, have
		}
	case observed != nil && !observed.Unfinished:
		return missing, have
	case observed == nil && record.Settled():
		return there, have
	}
	have.Unsure, have.Status = true, ""
	observedMissing := observed != nil && !observed.Exists
	if record.Work().MayBeMissing() || observedMissing {
		return perhaps, have
	}
	return there, have
}

// applyObservation lays an observation over what is known of an object.
func applyObservation(have *rules.Object, observed *schema.Observation) {
	have.Fields = schema.Overlay(have.Fields, observed.Fields)
	have.Status, have.Unhealthy, have.ID = observed.Status, observed.Unhealthy, observed.ID
	have.Outputs, have.Facts = schema.Amend(have.Outputs, observed.Outputs), schema.Amend(have.Facts, observed.Facts)
}

// unrecorded returns what is known of an object that has no record: what an observation
// showed, the rest being taken to be as wanted; without an observation, only its name.
func unrecorded(want *schema.Resource, observed *schema.Observation) *rules.Object {
	if observed == nil {
		return &rules.Object{Fields: schema.Props{"name": want.Name}, Unsure: true}
	}
	have := &rules.Object{Fields: want.Fields()}
	applyObservation(have, observed)
	return have
}

// A difference is what separates an object from its resource, by what it takes to mend.
type difference struct {
	inPlace, replacing, recorded []schema.Change
}

// compare sorts the changes from what is known of an object to what is wanted.
func (p *planning) compare(u *unit, have *rules.Object, observed *schema.Observation) difference {
	wanted := u.want.Fields()
	changes := slices.DeleteFunc(schema.Diff(have.Fields, wanted), func(change schema.Change) bool {
		return !u.want.IsExclusive() && neverWritten(have, change)
	})
	for _, attempt := range have.Attempts {
		for _, whole := range schema.Diff(attempt.Fields(), wanted) {
			if _, isStruct := whole.To.(schema.Props); isStruct && whole.From == nil && !shows(observed, whole.Field()) {
				changes = widen(changes, whole)
			}
		}
	}
	certain := len(changes)
	for _, attempt := range have.Attempts {
		listed := schema.ChangedPaths(changes)
		for _, change := range schema.Diff(attempt.Fields(), wanted) {
			if !shows(observed, change.Field()) && !listed.Overlaps(change.Path) {
				changes = append(changes, change)
			}
		}
	}

	var d difference
	request := p.request(u, have)
	fieldsKnown := have.Recorded != nil || !have.Unsure
	for i, change := range changes {
		switch effect := p.effectOf(u, request, change); {
		case effect == schema.RecordOnly:
			d.recorded = append(d.recorded, change)
		case effect != schema.Replaces:
			if p.undoing.allows(u.address, change) {
				d.inPlace = append(d.inPlace, change)
			}
		case i < certain && fieldsKnown:
			d.replacing = append(d.replacing, change)
		}
	}
	return d
}

// widen puts the change of a whole struct, which unfinished work may have removed, in place of those that set its keys.
func widen(changes []schema.Change, whole schema.Change) []schema.Change {
	setsKey := func(change schema.Change) bool {
		return len(change.Path) > len(whole.Path) && change.To != nil && change.Path.HasPrefix(whole.Path)
	}
	if i := slices.IndexFunc(changes, setsKey); i >= 0 {
		changes[i] = whole
	}
	return slices.DeleteFunc(changes, setsKey)
}

// neverWritten reports whether a change would unset a value that unfinished work meant to overwrite, and did not.
func neverWritten(have *rules.Object, change schema.Change) bool {
	if change.To != nil || len(have.Attempts) == 0 {
		return false
	}
	recorded := change.Path.Lookup(have.Recorded.Props)
	wrote := func(attempt *schema.Resource) bool {
		attempted := change.Path.Lookup(attempt.Props)
		return schema.Equal(attempted, change.From) || !schema.Known(attempted)
	}
	neverOurs := recorded == nil || schema.Withheld(recorded)
	return neverOurs && !slices.ContainsFunc(have.Attempts, wrote)
}

func shows(observed *schema.Observation, field string) bool {
	if observed == nil || observed.Unfinished {
		return false
	}
	_, visible := observed.Fields[field]
	return visible
}
