// Package rules is the contract between the planner's core and the diff rules of a kind.
//
// The core decides whether an object is created, adopted, kept, replaced or
// removed, and owns edges, guards, protection and the worst cases of an offline
// compile. A kind only turns one such decision into steps, which run in order.
package rules

import (
	"slices"

	"github.com/plan/plan/schema"
)

// A Kind holds the diff rules of one kind. Each is optional: see [For].
type Kind struct {
	// Create returns the steps that make Want from nothing. The first has the verb create.
	Create func(*Request) []Step
	// Update returns the steps that bring Have to Want; none if it is there. It
	// is called for every object that is kept, also when Changes is empty.
	Update func(*Request) []Step
	// Delete returns the steps that remove Have. The last has the verb delete.
	// Want is the resource whose settings apply: the spec's if it has one, or else the recorded one.
	Delete func(*Request) []Step

	// Effect overrides what the declaration says of one change; "" keeps it.
	// [schema.RecordOnly] says that the two values mean the same.
	Effect func(*Request, schema.Change) schema.Effect
	// Impact overrides, for a kind that has no Update, the declared impact of one change; "" keeps it.
	Impact func(*Request, schema.Change) schema.Impact
	// Label may raise the impact of such a kind's update, by what it does to [Request.Users].
	Label func(*Request, *Step)
	// Unsettles adds, for such a kind, to the outputs that a change is declared to outdate.
	Unsettles func(*Request, schema.Change) []string
	// Lasting returns the outputs whose values after the plan are known, although its steps unsettle them or replace the object.
	Lasting func(*Request) map[string]string
	// MarkCuts reports whether writing or removing an object's mark may cut its traffic. have is nil if nothing is known of it.
	MarkCuts func(have *Object) bool
	// Unlisted returns the fields that an object is known to have besides those of its resource, and that bear on access or usage.
	Unlisted func(*Object) schema.Props
	// Asleep is the run state that suspend puts a running object in; "" if the kind has none.
	Asleep string
	// Holds lists a resource's claims. used are the resources that it depends on, as the plan leaves them.
	Holds func(r *schema.Resource, used []*schema.Resource) []schema.Claim
	// Release returns the steps that make Have let go of claims ahead of its Update, where no order would do, as in a swap.
	Release func(*Request, []schema.Claim) []Step
	// Overlaps reports whether a replacement under another name is made before the old object goes, even without createBeforeDelete.
	Overlaps func(old, next *schema.Resource) bool
	// Lingers says that a deleted object may be brought back, so that an offline plan to make it again first looks for it.
	Lingers bool
	// MovesUnused says that an object is moved, renamed or made anew only while nothing has it: see [Used.ShedsUsers].
	MovesUnused bool
	// StaysWhileUsed says that an object cannot be deleted while another names it.
	StaysWhileUsed bool
	// AilsFromOutside says that what makes an object unhealthy is not in it, so that a new one would be no better.
	AilsFromOutside bool
	// Restarts says that Update honours Request.Restart.
	Restarts bool
}

// The run states that the core knows.
const (
	Running = "running"
	Stopped = "stopped"
)

// A Request is one decision of the core about one object.
type Request struct {
	// Want has the known references folded in. Its State is never absent in Create and Update.
	Want *schema.Resource
	// Have is nil in Create.
	Have *Object
	// Changes lead from Have to Want, name included. They hold no record-only
	// field, and in Update none that needs a replacement. Update puts each in a step or reports why not.
	Changes []schema.Change
	// Referenced lists the outputs that other resources or the stack's outputs use.
	Referenced []string
	// Restart says that the user asked for a restart.
	Restart bool
	// Restore is a step to take before any other on the object, or just after its creation. It is nil unless the kind has that verb.
	Restore *Step
	// Rebuild is a step that Update takes once the object is otherwise as wanted. It is nil unless the kind has that verb.
	Rebuild *Step
	// Pending lists the settings that a running machine already waits for, and Used the objects that it may take settings from.
	Pending []string
	Used    []Used
	// Users are given to a kind that has a Label, and Live then says that what is known has just been observed.
	Users []User
	Live  bool
	// Undoing says that the step takes back a failed run.
	Undoing bool
	// ComesBack says that Have had been set aside for a replacement.
	ComesBack bool
	// HasLetGo says that Update follows steps in which the object lets go of something first.
	HasLetGo bool
	// MayBeNew says that Update follows a conditional create, so it also has to cover the later steps of Create.
	MayBeNew bool
	// Migrating asks Update to begin with a migration: steps that are AtSource, then one with the verb migrate.
	Migrating bool
	// MayStay says that both ends may be one server, in which case exec skips the steps up to and including the migrate.
	MayStay bool
	// Replacing says that this Delete or Create is half of a replacement; the other half's resource is Other.
	// In an Update, Other is the replacement that is given up for this object.
	Replacing bool
	Other     *schema.Resource
	// Predecessor is the old object, in such a Create on the same server.
	Predecessor *Object
	// Successor is the object that stays at the address, in the Delete of one that a replacement has left over.
	Successor *Object
	// Facts are those of a live observation of Want's connection, even if the object is missing.
	Facts map[string]string
	// Report takes the reasons why there can be no plan, and warnings, which become its notes.
	Report schema.Report
}

// Used is an object that another depends on, with its fields before and after the plan.
type Used struct {
	Kind, ID      string
	Before, After schema.Props
	// Unsure says that Before is a guess.
	Unsure bool
	Facts  map[string]string
	// OldName is the name of the object that the plan replaces, or "".
	OldName string
	// Outputs are those that are known to hold after the plan.
	Outputs map[string]string
	// Stays says that the user is recorded to depend on this very object, and that the plan keeps it.
	Stays bool
	// ShedsUsers says that the user has to let go of it first, in a step whose part is [schema.AsidePart].
	ShedsUsers bool
}

// A User is a machine of the stack that exists, and depends on an object or did.
type User struct {
	Address string
	// Resource is the wanted one, or else the recorded one.
	Resource *schema.Resource
	// Paced says that its maxUnavailable counts: it stays in the stack, and the plan does not go back to an earlier run.
	Paced bool
	Have  *Object
	Used  []Used
}

// An Object is the best knowledge of what is there.
type Object struct {
	// Fields are the name and props: those observed, over those recorded. For an
	// object that no one has observed or recorded, they hold only the name.
	Fields schema.Props
	// Recorded is what was last applied whole, or nil.
	Recorded *schema.Resource
	// Attempts are the targets of unfinished work. Changes already cover them.
	Attempts []*schema.Resource
	// Unsure says that Fields are a guess. The core marks every step conditional.
	Unsure bool
	// Status is the run state, or "" if it could be any.
	Status    string
	Unhealthy string
	ID        string
	Outputs   map[string]string
	// Facts are the recorded ones, with those of the latest observation over them.
	Facts map[string]string
}

// A Step becomes one action; the fields that it shares with [schema.Action] mean the same.
type Step struct {
	Verb   schema.Verb
	Part   string
	Impact schema.Impact
	// Reason may be left out, for the core to give the cause that it knows.
	Reason string
	// Changes have To values that are Want's own at that path. A change of run state has the path "state".
	Changes     []schema.Change
	Details     map[string]string
	Conditional bool
	// From lists the run states that the step starts from, if that matters.
	From []string
	// After skips the step at exec unless an earlier one with this verb had work to do.
	After schema.Verb
	// IfPending skips the step at exec unless the machine is waiting for a restart.
	IfPending bool
	// AtSource runs the step on the server that a migration starts from.
	AtSource bool
	// Unsettles lists the outputs whose recorded values this step outdates, or that it
	// first makes known. What refers to them is updated after it, so name only those likely to change.
	Unsettles []string
}

// Take removes and returns the changes in the given top-level fields.
func (r *Request) Take(fields ...string) []schema.Change {
	var taken, left []schema.Change
	for _, change := range r.Changes {
		if slices.Contains(fields, change.Field()) {
			taken = append(taken, change)
		} else {
			left = append(left, change)
		}
	}
	r.Changes = left
	return taken
}

// Awaits lists those of the given outputs that are referenced and have no recorded value.
func (r *Request) Awaits(outputs ...string) []string {
	var missing []string
	for _, output := range outputs {
		if slices.Contains(r.Referenced, output) && (r.Have == nil || r.Have.Outputs[output] == "") {
			missing = append(missing, output)
		}
	}
	return missing
}
