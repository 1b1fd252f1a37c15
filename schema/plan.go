package schema

import "slices"

// PlanFormat is the version of the plan format that this build writes and reads.
const PlanFormat = 1

// An Op is the lifecycle operation that a plan carries out.
type Op string

// The operations.
const (
	OpApply    Op = "apply"
	OpDestroy  Op = "destroy"
	OpSuspend  Op = "suspend"
	OpResume   Op = "resume"
	OpRollback Op = "rollback"
	OpAbandon  Op = "abandon"
)

// Ops lists every operation.
func Ops() []Op { return []Op{OpApply, OpDestroy, OpSuspend, OpResume, OpRollback, OpAbandon} }

// A Verb says what an action does. A kind may have more than the common ones.
type Verb string

// The common verbs.
const (
	Create   Verb = "create"
	Update   Verb = "update"
	Delete   Verb = "delete"
	Start    Verb = "start"
	Stop     Verb = "stop"
	Restart  Verb = "restart"
	Freeze   Verb = "freeze"
	Unfreeze Verb = "unfreeze"
	Migrate  Verb = "migrate"
	Adopt    Verb = "adopt"
	Forget   Verb = "forget"
	Move     Verb = "move"
	// Wait holds until the object has the outputs that others need, or until a machine is ready.
	Wait Verb = "wait"
	// Sync does nothing. It stands for all the actions it needs, so that many can follow many with few edges.
	Sync Verb = "sync"
)

// CommonVerbs lists the verbs that are not one kind's own.
func CommonVerbs() []Verb {
	return []Verb{Create, Update, Delete, Start, Stop, Restart, Freeze, Unfreeze, Migrate, Adopt, Forget, Lookup, Move, Wait, Sync}
}

// AsidePart is the part of an action that gives an object a passing name, because no order of the renames would do.
const AsidePart = "aside"

// BackPart is the part of a migration that takes back an interrupted one.
const BackPart = "back"

// Lost is an action's detail under the name of a field: the object which the field names is deleted too.
const Lost = "lost"

// StackKind is the kind of a nested stack, and of [Sync] actions.
const StackKind = "stack"

// An Impact says what an action costs.
type Impact string

// The impacts, mildest first.
const (
	Safe        Impact = "safe"
	Disruptive  Impact = "disruptive"  // downtime
	Destructive Impact = "destructive" // data is lost
)

// Rank orders impacts from 0, safe; it is -1 for any other text.
func (i Impact) Rank() int {
	switch i {
	case Safe:
		return 0
	case Disruptive:
		return 1
	case Destructive:
		return 2
	}
	return -1
}

// A Cause says why an action is in the plan.
type Cause string

// The causes.
const (
	CauseSpec       Cause = "spec"       // the spec has changed
	CauseDrift      Cause = "drift"      // the object has changed, and the spec has not
	CauseDependency Cause = "dependency" // something that the resource uses changes
	CauseRequest    Cause = "request"    // a flag or an operation asks for it
	CauseRecovery   Cause = "recovery"   // an earlier run did not finish, or is taken back
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{CauseSpec, CauseDrift, CauseDependency, CauseRequest, CauseRecovery}
}

// A Plan is an ordered graph of actions: the upper bound of what exec does.
type Plan struct {
	Format      int                   `json:"format"`
	Stack       string                `json:"stack"`
	Op          Op                    `json:"op"`
	Basis       Basis                 `json:"basis"`
	Connections map[string]Connection `json:"connections"`
	Secrets     []Secret              `json:"secrets"`
	// Resources is the whole desired model, changed or not.
	Resources map[string]*Resource `json:"resources"`
	// Actions are in an order in which they could run.
	Actions []*Action `json:"actions"`
	// Undo is the most that exec does to take a failed run back. It is nil unless asked for.
	Undo    []*Action `json:"undo,omitzero"`
	Partial *Partial  `json:"partial,omitzero"`
	// SpecFolder is where the sources start, from the top of the spec's git checkout. It is outside the digest.
	SpecFolder string `json:"specFolder,omitzero"`
	// Notes tell the reviewer what the actions do not. They are outside the digest.
	Notes   []Note  `json:"notes,omitempty"`
	Summary Summary `json:"summary"`
	// Outputs keep their references, which are resolved when an output is read.
	Outputs Outputs `json:"outputs"`
	// OutputChanges lead from the recorded outputs to those.
	OutputChanges []Change `json:"outputChanges,omitempty"`
	// Context is nil if there is nothing in it, and the plan is a stack's first or has no actions.
	Context *Context `json:"context,omitzero"`
	Digest  string   `json:"digest"`
}

// Idle reports whether the plan changes neither a resource nor an output.
func (p *Plan) Idle() bool { return len(p.Actions)+len(p.OutputChanges) == 0 }

// A Basis identifies the state that a plan was compiled against.
type Basis struct {
	Lineage string `json:"lineage"`
	Serial  int    `json:"serial"`
	// Progress is how far that run had come, if it had not ended; see [State.Progress].
	Progress int  `json:"progress,omitzero"`
	Live     bool `json:"live"`
	// Renewed says that a server was observed to have a new certificate, which exec is to record.
	Renewed bool `json:"renewed,omitzero"`
	// Stacks holds what the plan assumes of other stacks, by name.
	Stacks map[string]StackBasis `json:"stacks,omitempty"`
}

// Partial says that a plan covers only some of the resources.
type Partial struct {
	Only   []string `json:"only,omitempty"`
	Except []string `json:"except,omitempty"`
	// LeftOut lists the addresses that have work which this plan does not do.
	LeftOut []string `json:"leftOut"`
}

// A Note is a remark on a plan, such as a likely rename or what is left running.
type Note struct {
	Resource string `json:"resource,omitzero"`
	Text     string `json:"text"`
}

// A Summary counts a plan's actions.
type Summary struct {
	Actions     int `json:"actions"`
	Safe        int `json:"safe"`
	Disruptive  int `json:"disruptive"`
	Destructive int `json:"destructive"`
	// UndoDestructive counts the steps of the undo that lose older data. The other numbers leave the undo out.
	UndoDestructive int `json:"undoDestructive,omitzero"`
}

// Count returns the summary that a plan's actions and undo make.
func (p *Plan) Count() Summary {
	summary := Summarize(p.Actions)
	for _, action := range p.Undo {
		if action.OlderData {
			summary.UndoDestructive++
		}
	}
	return summary
}

// Summarize counts actions by impact.
func Summarize(actions []*Action) Summary {
	var byRank [3]int
	for _, action := range actions {
		byRank[max(action.Impact.Rank(), 0)]++
	}
	return Summary{Actions: len(actions), Safe: byRank[0], Disruptive: byRank[1], Destructive: byRank[2]}
}

// An Action is one step on one object.
type Action struct {
	// ID is "key:verb", followed by ":part" or ":n" where that would not be unique.
	ID       string `json:"id"`
	Resource string `json:"resource"`
	// Record is the object's key in the state, where that is not its address.
	Record string `json:"record,omitzero"`
	Kind   string `json:"kind"`
	Verb   Verb   `json:"verb"`
	// Name is the real object's name when the plan begins, or the one that it is created with.
	Name string `json:"name,omitzero"`
	// Server says where the object is when the action begins; "" for the platform's defaults.
	Server string `json:"server,omitzero"`
	// NotOurs says that the object, if there is one, is not this stack's when the plan begins.
	NotOurs bool `json:"notOurs,omitzero"`
	// TakeOver is the lineage of the other stack that such an object may belong to.
	TakeOver string `json:"takeOver,omitzero"`
	// Part names the piece of the object that is acted on, such as a worker group.
	Part string `json:"part,omitzero"`
	// Connection is the label, in the plan, of the connection to act through.
	Connection string `json:"connection,omitzero"`
	// From is the old key of a move, or the label of a migration's source.
	From   string   `json:"from,omitzero"`
	Needs  []string `json:"needs"`
	Impact Impact   `json:"impact"`
	Cause  Cause    `json:"cause,omitzero"`
	Reason string   `json:"reason"`
	// Replacement marks the steps that take the old object away and bring the new one up.
	Replacement bool `json:"replacement,omitzero"`
	// Differs, on the creation of a replacement, leads from the old object's fields to the new one's.
	Differs []Change `json:"differs,omitempty"`
	// Disposable marks an action that would be destructive if its object were not disposable.
	Disposable bool `json:"disposable,omitzero"`
	// Empty marks the creation of an object that had data, and comes back without it.
	Empty bool `json:"empty,omitzero"`
	// OlderData marks a step of an undo that loses data from before the plan.
	OlderData bool `json:"olderData,omitzero"`
	// Loses names what goes with the object, such as "snapshot before".
	Loses []string `json:"loses,omitempty"`
	// Conditional marks a worst case: exec observes, and acts only if there is need.
	Conditional bool `json:"conditional,omitzero"`
	// RecordOnly says that the state changes and the real object does not.
	RecordOnly bool `json:"recordOnly,omitzero"`
	// Teardown marks the steps that take an object out of service: they follow
	// the recorded resource, not the one in the plan.
	Teardown bool `json:"teardown,omitzero"`
	// Unmanaged marks a teardown of an object that the state does not hold.
	Unmanaged bool     `json:"unmanaged,omitzero"`
	Changes   []Change `json:"changes,omitempty"`
	// Round numbers, from 1, the times that an object is given new outputs between the batches of a rolling change.
	// Its record is then applied again, with the references at the paths in Refreshes as they stand.
	Round     int    `json:"round,omitzero"`
	Refreshes []Path `json:"refreshes,omitempty"`
	// Without holds the addresses of the members that a round leaves out at the paths of [Resource.Drain].
	Without []string `json:"without,omitempty"`
	// Details are a kind's further statements, such as which volumes are lost.
	Details map[string]string `json:"details,omitempty"`
	// Facts are what an adoption document holds of the driver's notes on the object.
	Facts map[string]string `json:"facts,omitempty"`
	Guard Guard             `json:"guard,omitzero"`
	// Source is file:line of the resource in the spec. It is outside the digest.
	Source string `json:"source,omitzero"`
}

// Key returns the key of the record that the action works on.
func (a *Action) Key() string {
	if a.Record != "" {
		return a.Record
	}
	return a.Resource
}

// Causes returns the action's cause, and then any other that one of its changes has.
func (a *Action) Causes() []Cause {
	causes := []Cause{a.Cause}
	for _, change := range a.Changes {
		if change.Cause != "" && !slices.Contains(causes, change.Cause) {
			causes = append(causes, change.Cause)
		}
	}
	return causes
}

// NamedByAddress reports whether an address tells an object's whole name.
func NamedByAddress(name, address string) bool { return name == DefaultName("", address) }

// A Guard is what an action assumes. So is the From of each of its changes.
type Guard struct {
	// Exists says whether the object is there before the plan's first write; nil is either.
	Exists *bool  `json:"exists,omitzero"`
	ID     string `json:"id,omitzero"`
	// Outputs are those of a lookup that the plan counts on. Without Exists, as in a rollback, they are recorded and nothing is looked up.
	Outputs map[string]string `json:"outputs,omitempty"`
	// Status lists the run states that the action starts from. In any other, a
	// conditional action is skipped and an unconditional one is stale.
	Status []string `json:"status,omitempty"`
	// After skips the action unless an earlier one with this verb had work to do on the object.
	After Verb `json:"after,omitzero"`
	// Pending skips the action unless the machine is waiting for a restart.
	Pending bool `json:"pending,omitzero"`
}

// A Change is one field's step from one value to another; nil is unset.
type Change struct {
	Path Path `json:"path"`
	From any  `json:"from,omitzero"`
	To   any  `json:"to,omitzero"`
	// Cause is set in an action. In a creation, only the changes that force a replacement have one.
	Cause Cause `json:"cause,omitzero"`
}

// Field returns the top-level field that the change is in.
func (c Change) Field() string { return c.Path[0] }

// The fields of changes that stand for something other than a kind's props.
const (
	// StateField is the run state.
	StateField = "state"
	// ConnectionField is the connection; its values describe the server.
	ConnectionField = "connection"
	// OutputField holds the recorded outputs.
	OutputField = "#out"
)

// Reaches returns the run state that the action leads to, or "".
func (a *Action) Reaches() string {
	for _, change := range a.Changes {
		if change.Field() == StateField {
			status, _ := change.To.(string)
			return status
		}
	}
	return ""
}

// Crosses reports whether the action is a migration from one connection to another, and not within one server.
func (a *Action) Crosses() bool {
	return a.Verb == Migrate && Path{ConnectionField}.Overlaps(a.Changes)
}
