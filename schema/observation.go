package schema

// An Observation is what one real object showed at one time. It holds no secret
// value, no free text of the server's, and no field or key that the spec and the state do not name,
// unless the spec has exclusive.
type Observation struct {
	// Server is the identity of the server that was asked.
	Server string `json:"server,omitzero"`
	// Renewed says that the server has a new certificate, which the state has yet to record.
	Renewed bool `json:"renewed,omitzero"`
	// Owner is the name of the other stack whose mark the object carries, if that is in the same store.
	Owner string `json:"owner,omitzero"`
	// Unreachable says why the object could not be seen. Nothing below is then known, not even whether it exists.
	Unreachable string `json:"unreachable,omitzero"`
	// Down says that the reason is a server which does not answer, so that it may pass by itself. It is not recorded.
	Down   bool   `json:"-"`
	Exists bool   `json:"exists"`
	ID     string `json:"id,omitzero"`
	// Unmatched says why a lookup has found no single object with the fields that it gives.
	Unmatched string `json:"unmatched,omitzero"`
	// Mark is the ownership mark that the object carries, if any.
	Mark Mark `json:"mark,omitzero"`
	// Ours says that this is the recorded object, not just one of its name.
	Ours bool `json:"ours,omitzero"`
	// MarkLost says that it is, and that its mark has been removed, as by the restoring of an older snapshot.
	MarkLost bool `json:"markLost,omitzero"`
	// Status is the run state, spelled as in a spec where a spec can ask for it.
	Status string `json:"status,omitzero"`
	// Fields are the name and props in the spelling of the spec. A field that is
	// missing cannot be seen; one that is nil was seen to be unset.
	Fields Props `json:"fields,omitempty"`
	// Outputs amend the recorded ones. One that is missing cannot be seen now, and one that is "" is gone.
	Outputs map[string]string `json:"outputs,omitempty"`
	// Facts are further findings for the kind's diff rules, such as what a name resolves to.
	// They amend the recorded ones, and an action's own are recorded.
	Facts map[string]string `json:"facts,omitempty"`
	// Unfinished says that the object is in transition or half made, or that pieces
	// of a missing one remain. No create or delete counts as done while it is set.
	Unfinished bool `json:"unfinished,omitzero"`
	// Unhealthy says what is wrong with an object that is broken.
	Unhealthy string `json:"unhealthy,omitzero"`
	// Unobserved says which of its fields could not be read, and why. They are missing from Fields.
	Unobserved string `json:"unobserved,omitzero"`
	// Unconfined lists the keys and devices that were added by hand, and weaken the object's confinement.
	Unconfined []Path `json:"unconfined,omitempty"`
	// Unlisted names the keys, devices and rules that are left alone because the spec has exclusive: false.
	Unlisted []string `json:"unlisted,omitempty"`
	// Holds names what would go with the object if it were deleted, such as "snapshot before". A driver's
	// observation need have only what takes no request to find.
	Holds []string `json:"holds,omitempty"`
	// Warnings name what may keep a sound object from working.
	Warnings []string `json:"warnings,omitempty"`
}

// Live is one read-only observation of the real systems.
type Live struct {
	// Recorded holds what is at each record's own placement, by key.
	Recorded map[string]*Observation
	// Wanted holds what is at each resource's connection in the model, by address.
	// Where that is the recorded placement, both maps hold the same observation.
	Wanted map[string]*Observation
	// Sources holds what is at the migrateFrom connection of each resource that has no record.
	Sources map[string]*Observation
	// Surroundings is empty unless it was asked for.
	Surroundings Surroundings
}

// Drift lists how an object that exists differs from its record, from the recorded values to those seen.
func (r *Record) Drift(observed *Observation) []Change {
	state := Path{StateField}
	if r.Status == Absent {
		return []Change{{Path: state, From: Absent, To: Present}}
	}
	recorded := r.Resource.Fields()
	actual := Overlay(recorded, observed.Fields)
	if len(r.Resource.Kept) > 0 {
		recorded = r.Resource.Keeping(r.Resource.Kept, actual).Fields()
	}
	changes := Diff(recorded, CopyAt(actual, r.Resource.IgnoreChanges, recorded))
	asksForRunState := r.Resource.State != Present && !r.Resource.Ignores(state)
	if runStateMatters := asksForRunState || r.WakeTo != ""; runStateMatters && observed.Status != r.Status {
		changes = append(changes, Change{Path: state, From: r.Status, To: observed.Status})
	}
	return changes
}

// Deletes reports whether an action takes its object away, as the stop of an ephemeral instance does too.
func (a *Action) Deletes() bool { return a.Verb == Delete || a.Verb == Stop && a.Wipes() }

// Wipes reports whether an action loses data, worth keeping or not.
func (a *Action) Wipes() bool { return a.Impact == Destructive || a.Disposable }

// SortableTime is the layout of a time in UTC in a fact, which sorts as text.
const SortableTime = "2006-01-02T15:04:05.000000000Z"
