package host

import (
	"context"
	"errors"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// An answerer is a machine, or the way to one.
type answerer interface {
	answer(ctx context.Context, r *request) reply
	close()
}

// A call names a method of a session.
type call string

const (
	observeCall call = "observe"
	prepareCall call = "prepare"
	// lookCall shows one bridge, and its ports, as an action is about to find it.
	lookCall    call = "look"
	actCall     call = "act"
	inspectCall call = "inspect"
	listCall    call = "list"
)

type request struct {
	Call call
	Jobs []*job
	// Changing holds the names of the objects that the run updates or deletes, which may give up their addresses.
	Changing map[string]bool
	// Coming holds the names of those that it creates.
	Coming map[string]bool
}

// A job is what a machine needs to know of a target or a step.
type job struct {
	Target   driver.Target
	Action   *schema.Action
	Observed schema.Observation
	// FollowsLoss says that something is deleted or given up for the sake of the step.
	FollowsLoss bool
}

func (j *job) changes(field string) bool {
	return slices.ContainsFunc(j.Action.Changes, func(change schema.Change) bool { return change.Field() == field })
}

// A reply has a result for each job, or for each bridge of a listing, unless the whole call has failed.
type reply struct {
	Results []result
	Failure failure
}

type result struct {
	Observed schema.Observation
	Failure  failure
	// Warnings are about an action.
	Warnings []string
	// Holds and Routine are as in [driver.Inspection], and Obstacle as in [driver.Listed].
	Holds, Routine []string
	Obstacle       string
	// Ports is the value of [portsFact] after a look.
	Ports string
}

func (r result) observation() driver.Observation {
	return driver.Observation{Observation: r.Observed, Err: r.Failure.err()}
}

// A failure is an error in a form that can be sent.
type failure struct {
	Message   string
	Problems  schema.Problems
	Transient bool
}

func failureOf(err error) failure {
	if problems, isList := errors.AsType[schema.Problems](err); isList {
		return failure{Problems: problems}
	} else if err != nil {
		return failure{Message: err.Error(), Transient: driver.IsTransient(err)}
	}
	return failure{}
}

func (f failure) err() error {
	switch {
	case f.Message == "":
		return f.Problems.Err()
	case f.Transient:
		return driver.Transient(errors.New(f.Message))
	}
	return errors.New(f.Message)
}
