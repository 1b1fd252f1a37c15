package driver

import (
	"context"
	"errors"
	"strconv"

	"github.com/plan/plan/schema"
)

// A Preparer is a session that has look-ups or checks to make before exec's first write.
type Preparer interface {
	// Prepare gets this connection's steps in order, and returns an error or nil for each. References to what
	// is yet to be made are still placeholders, and a step may name what an earlier one creates.
	// Each part of a joined error is reported by itself.
	Prepare(ctx context.Context, steps []*Step) []error
}

// A LonePreparer never calls Await, so its Prepare may run beside that of other sessions.
type LonePreparer interface {
	Preparer
	PreparesAlone()
}

// A Preflight is the part of a [Step] that only Prepare has.
type Preflight struct {
	// Session is the one that the step works through.
	Session Session
	// Run holds the steps of all connections, in the plan's order.
	Run []*Step
	// Follows reports whether the step starts only once another has ended.
	Follows func(other *Step) bool
	// Await makes it so, unless the plan forces the opposite order. It reports whether the step now follows the other.
	Await func(other *Step) bool
	// Uses are what the step takes of quotas, and frees.
	Uses []Use
}

// A Quota is a limit on what a server's objects use together. Its name tells it from the server's others.
type Quota struct {
	// Name starts a sentence, as "the project's quota of cores" does.
	Name string
	// Server is "" unless the quota is shared by sessions that have different servers, such as the projects of one daemon.
	Server string
	// Used is the amount before the run.
	Limit, Used int64
	// Format spells an amount that is not a plain number.
	Format func(int64) string
	// Hint is the next step if the run does not fit.
	Hint string
}

// Spell returns an amount in the quota's unit.
func (q Quota) Spell(amount int64) string {
	if q.Format == nil {
		return strconv.FormatInt(amount, 10)
	}
	return q.Format(amount)
}

// A Use is an amount that a step takes as it starts or, if negative, has freed when it ends.
type Use struct {
	Quota
	Amount int64
}

// Use adds to what the step uses. The core orders the run so that its peak fits, or else refuses it.
func (p *Preflight) Use(quota Quota, amount int64) {
	if amount != 0 {
		p.Uses = append(p.Uses, Use{quota, amount})
	}
}

// A staleError is a refusal that a new plan would mend.
type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }

// Stale marks an error of Prepare as an assumption of the plan that no longer holds.
func Stale(err error) error {
	if err == nil {
		return nil
	}
	return staleError{err}
}

// IsStale reports whether an error was marked by [Stale].
func IsStale(err error) bool {
	_, is := errors.AsType[staleError](err)
	return is
}

// Split returns the parts of an error that is several, each on lines of its own. Those of a stale error are stale.
func Split(err error) []error {
	var parts []error
	switch several := err.(type) { //nolint:errorlint // words around a joined error make it one
	case nil:
	case staleError:
		for _, part := range Split(several.error) {
			parts = append(parts, Stale(part))
		}
	case schema.Problems:
		for _, problem := range several {
			parts = append(parts, problem)
		}
	case interface{ Unwrap() []error }:
		if errors.Join(several.Unwrap()...).Error() != err.Error() {
			return []error{err}
		}
		for _, part := range several.Unwrap() {
			parts = append(parts, Split(part)...)
		}
	default:
		return []error{err}
	}
	return parts
}

// An Inspector is a session with objects that take others with them when they are deleted.
type Inspector interface {
	// Inspect fills in what each of the objects holds. It writes nothing.
	Inspect(ctx context.Context, objects []*Inspection) error
}

// An Inspection is about one object that was observed to exist.
type Inspection struct {
	Target
	Observed Observation
	// Quick says that every object of a stack is inspected, so that a driver leaves out what would take a request for each.
	Quick bool
	// Earlier is what the object was last seen to hold.
	Earlier []string
	// Holds names what would go with the object, such as "snapshot before". It has names, and no free text.
	Holds []string
	// Routine lists those of Holds that the spec itself asks for, so that a plan need not have named them.
	Routine []string
}
