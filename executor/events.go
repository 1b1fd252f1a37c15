package executor

import (
	"sync"
	"time"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// An EventType says what an [Event] reports.
type EventType string

// The types of event.
const (
	// RunStarted comes once the guards hold.
	RunStarted    EventType = "run"
	ActionStarted EventType = "start"
	ActionEnded   EventType = "end"
	Retrying      EventType = "retry"
	Warning       EventType = "warning"
	// Drift is a difference that the plan does not touch.
	Drift EventType = "drift"
	// Stopping says that no further action will start.
	Stopping EventType = "stopping"
)

// An Event is one piece of an exec's progress. It holds no secret value.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	// Undo says that the event is of the run that takes a failed one back.
	Undo     bool          `json:"undo,omitzero"`
	Action   string        `json:"action,omitzero"`
	Resource string        `json:"resource,omitzero"`
	Result   schema.Result `json:"result,omitzero"`
	Message  string        `json:"message,omitzero"`
	// Change leads from the recorded value to the one found, for drift.
	Change *schema.Change `json:"change,omitzero"`
	// Seconds is how long an action took.
	Seconds float64 `json:"seconds,omitzero"`
	// Actions is how many a run has before it.
	Actions int `json:"actions,omitzero"`
}

// An eventSink keeps the caller's functions from being called concurrently.
type eventSink struct{ sync.Mutex }

func (r *run) emit(event Event) {
	if r.options.Events == nil {
		return
	}
	event.Time, event.Undo, event.Message = time.Now().UTC(), r.undoes != "", r.vault.redact(event.Message)
	r.events.Lock()
	defer r.events.Unlock()
	r.options.Events(event)
}

func (r *run) review(resource *schema.Resource, action *schema.Action) error {
	if r.options.Review == nil || r.undoes != "" {
		return nil
	}
	r.events.Lock()
	defer r.events.Unlock()
	return r.options.Review(resource, action)
}

// reviewEarlier shows policy the values that earlier runs of the plan used, so
// that a rule on several resources is not got round by running the plan again.
func (r *run) reviewEarlier() {
	for _, action := range r.plan.Actions {
		resource, result := r.plan.Resources[action.Resource], r.journal[action.ID].Result
		succeeded := result == schema.Done || result == schema.Unneeded
		if succeeded && !action.Teardown && resource != nil && hasReference(resource.Props) {
			_ = r.review(kinds.Fold(resource, r.resolve), action) // what is done cannot be refused
		}
	}
}
