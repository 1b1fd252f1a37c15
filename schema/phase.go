package schema

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
)

// A Phase says how far the work on a recorded object has come.
type Phase string

// The phases. The architecture page describes them.
const (
	PhaseAbsent    Phase = "absent"
	PhaseCreating  Phase = "creating"
	PhaseSettled   Phase = "settled"
	PhaseUpdating  Phase = "updating"
	PhaseDeleting  Phase = "deleting"
	PhaseAdopting  Phase = "adopting"
	PhaseReleasing Phase = "releasing"
	PhaseMigrating Phase = "migrating"
)

// AtRest reports whether no work is unfinished.
func (p Phase) AtRest() bool { return p == PhaseAbsent || p == PhaseSettled }

// Storable reports whether a record can have the phase in its own field. The others follow from the rest of the record.
func (p Phase) Storable() bool { return p == PhaseUpdating || p.MayBeMissing() || p.MayBeUnmarked() }

// MayBeMissing reports whether the object may or may not be there.
func (p Phase) MayBeMissing() bool { return p == PhaseCreating || p == PhaseDeleting }

// MayBeUnmarked reports whether the object may or may not carry the stack's mark. It is then not the stack's to delete.
func (p Phase) MayBeUnmarked() bool { return p == PhaseAdopting || p == PhaseReleasing }

// An Event is what takes a record from one phase to another.
type Event string

// The events.
const (
	CreationBegun  Event = "a creation begins"
	UpdateBegun    Event = "a change begins"
	DeletionBegun  Event = "a deletion begins"
	AdoptionBegun  Event = "an adoption begins"
	ReleaseBegun   Event = "a release begins"
	ObjectObserved Event = "the object is observed whole"
	MarkWritten    Event = "the mark is written"
	WorkFinished   Event = "the last action ends"
)

// A Transition is one row of [Transitions].
type Transition struct {
	Event Event
	From  []Phase
	To    Phase
}

// Transitions holds every change of phase but a migration's. In a phase that no row names, an event changes nothing.
var Transitions = []Transition{
	{CreationBegun, []Phase{PhaseAbsent, PhaseSettled, PhaseUpdating, PhaseDeleting, PhaseAdopting, PhaseReleasing}, PhaseCreating},
	{UpdateBegun, []Phase{PhaseAbsent, PhaseSettled}, PhaseUpdating},
	{DeletionBegun, []Phase{PhaseAbsent, PhaseSettled, PhaseUpdating}, PhaseDeleting},
	{AdoptionBegun, []Phase{PhaseAbsent, PhaseReleasing}, PhaseAdopting},
	{ReleaseBegun, []Phase{PhaseCreating, PhaseSettled, PhaseUpdating, PhaseDeleting, PhaseAdopting}, PhaseReleasing},
	{ObjectObserved, []Phase{PhaseCreating, PhaseDeleting}, PhaseUpdating},
	{MarkWritten, []Phase{PhaseAdopting, PhaseReleasing}, PhaseUpdating},
	{WorkFinished, []Phase{PhaseUpdating, PhaseAdopting, PhaseReleasing}, PhaseSettled},
}

// After returns the phase that an event leads to.
func (p Phase) After(event Event) Phase {
	for _, transition := range Transitions {
		if transition.Event == event && slices.Contains(transition.From, p) {
			return transition.To
		}
	}
	return p
}

// Phase returns the record's phase. No record at all is absent too.
func (r *Record) Phase() Phase {
	if r != nil && r.Moving != nil {
		return PhaseMigrating
	}
	return r.Work()
}

// Work is [Record.Phase], but for a migration, which interrupts another phase and returns to it.
func (r *Record) Work() Phase {
	switch {
	case r != nil && r.Unfinished != "":
		return r.Unfinished
	case r.HoldsObject():
		return PhaseSettled
	}
	return PhaseAbsent
}

// Settled reports whether no work on the object is unfinished.
func (r *Record) Settled() bool { return r.Phase().AtRest() }

// Apply takes the record to the phase that an event leads to.
func (r *Record) Apply(event Event) {
	r.Unfinished = r.Work().After(event)
	if r.Unfinished.AtRest() {
		r.Unfinished = ""
	}
}

// UnmarshalJSONFrom also reads a record that has flags in place of its phase, as format 1 allows.
func (r *Record) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type Fields Record // without this method
	var stored struct {
		Fields
		Uncertain bool `json:"uncertain"`
		Adopting  bool `json:"adopting"`
	}
	if err := json.UnmarshalDecode(decoder, &stored); err != nil {
		return err
	}
	*r = Record(stored.Fields)
	// Only a finished creation gives a record an id or outputs.
	wasWhole := r.ID != "" || len(r.Outputs) > 0 || r.Status == Absent
	switch {
	case r.Unfinished != "":
	case stored.Adopting:
		r.Unfinished = PhaseAdopting
	case stored.Uncertain && wasWhole:
		r.Unfinished = PhaseDeleting
	case stored.Uncertain:
		r.Unfinished = PhaseCreating
	case len(r.Attempts) > 0:
		r.Unfinished = PhaseUpdating
	}
	return nil
}
