package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// portsFact lists the ports of a bridge that is being replaced, so that the new one gets them even after a kill.
const portsFact = schema.HeirloomPrefix + "ports"

type session struct {
	machine answerer
	host    hello
	// foreseen holds the warnings that Prepare has for each action, by its id. They are given once it has been done.
	foreseen map[string][]string
}

// Connect implements [driver.Connect].
func Connect(ctx context.Context, connection schema.Connection, _ driver.Env) (driver.Session, error) {
	if destination := host.Destination(connection); destination != "" {
		if !host.IsDestination(destination) { // it may have been a secret until now
			return nil, errors.New("ssh is not a user and a host\n" + `write "user@host" or "ssh://user@host:port"`)
		}
		far := &remote{destination: destination}
		err := far.dial(ctx)
		return &session{machine: far, host: far.host}, err
	}
	here, greeting, err := openMachine("")
	return &session{machine: here, host: greeting}, err
}

func (s *session) Server() string { return s.host.Server }
func (s *session) Close()         { s.machine.close() }

func (s *session) ask(ctx context.Context, r *request) ([]result, error) {
	answer := s.machine.answer(ctx, r)
	if err := answer.Failure.err(); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if r.Call != listCall && len(answer.Results) != len(r.Jobs) {
		return nil, fmt.Errorf("the host gave %d answers to %d questions", len(answer.Results), len(r.Jobs))
	}
	return answer.Results, nil
}

func (s *session) Observe(ctx context.Context, targets []*driver.Target) (observations []driver.Observation, err error) {
	r := &request{Call: observeCall}
	for _, target := range targets {
		r.Jobs = append(r.Jobs, &job{Target: *target})
	}
	results, err := s.ask(ctx, r)
	for _, result := range results {
		observations = append(observations, result.observation())
	}
	return observations, err
}

func jobOf(step *driver.Step) *job {
	return &job{Target: step.Target, Action: step.Action, Observed: step.Observed.Observation}
}

// PreparesAlone implements [driver.LonePreparer].
func (s *session) PreparesAlone() {}

// Prepare implements [driver.Preparer].
func (s *session) Prepare(ctx context.Context, steps []*driver.Step) []error {
	r := &request{Call: prepareCall, Changing: map[string]bool{}, Coming: map[string]bool{}}
	var rivals []*driver.Step // they reach the same host by another connection
	for _, step := range steps[0].Run {
		other, isBridge := step.Session.(*session)
		if isBridge && other.host.Boot != s.host.Boot {
			continue
		}
		if isBridge && other != s {
			rivals = append(rivals, step)
		}
		name, _ := step.Observed.Fields["name"].(string)
		switch step.Action.Verb {
		case schema.Update, schema.Delete:
			r.Changing[name] = true
		case schema.Create:
			r.Coming[step.Want.Name] = true
		}
	}
	for _, step := range steps {
		j := jobOf(step)
		cidr, _ := step.Resource().Props["cidr"].(string)
		j.FollowsLoss = strings.Contains(cidr, ":") && followsLoss(step) // only IPv6 has a check that needs it
		r.Jobs = append(r.Jobs, j)
	}
	results, err := s.ask(ctx, r)
	errs := slices.Repeat([]error{err}, len(steps))
	s.foreseen = map[string][]string{}
	for i, result := range results {
		errs[i], s.foreseen[steps[i].Action.ID] = result.Failure.err(), result.Warnings
		if errs[i] == nil {
			errs[i] = checkRivals(steps[i], rivals)
		}
	}
	return errs
}

// checkRivals finds what a compile cannot, since it takes two destinations for two hosts.
func checkRivals(step *driver.Step, rivals []*driver.Step) error {
	stays := func(s *driver.Step) bool { return s.Want != nil && s.Want.State != schema.Absent && !s.Want.Lookup }
	for _, rival := range rivals {
		if !stays(step) || !stays(rival) || rival.Address >= step.Address {
			continue
		}
		if shared := host.Clash(step.Want, rival.Want); shared != "" {
			return fmt.Errorf("its connection leads to the same host as that of %s, and both bridges would have %s\ngive the host one connection, and each bridge a name and a network of its own", rival.Address, shared)
		}
	}
	return nil
}

func followsLoss(step *driver.Step) bool {
	return slices.ContainsFunc(step.Run, func(other *driver.Step) bool {
		return (other.Action.Teardown || other.Action.Part == schema.AsidePart) && step.Follows(other)
	})
}

func (s *session) Act(ctx context.Context, step *driver.Step) (driver.Observation, error) {
	if err := s.lookFirst(ctx, step); err != nil {
		return driver.Observation{}, err
	}
	results, err := s.ask(ctx, &request{Call: actCall, Jobs: []*job{jobOf(step)}})
	if err != nil {
		return driver.Observation{}, err
	}
	for _, warning := range slices.Concat(s.foreseen[step.Action.ID], results[0].Warnings) {
		step.Warn(warning)
	}
	return results[0].observation(), nil
}

// lookFirst does the part of an action that needs the core.
func (s *session) lookFirst(ctx context.Context, step *driver.Step) error {
	comesBack := step.Action.Verb == schema.Delete && step.Action.Replacement && step.Action.Record == ""
	if step.Action.Verb != schema.Update && !comesBack {
		return nil
	}
	results, err := s.ask(ctx, &request{Call: lookCall, Jobs: []*job{jobOf(step)}})
	switch {
	case err != nil || !results[0].Observed.Exists:
		return err
	case comesBack && results[0].Ports == step.Facts[portsFact]:
		return nil
	case comesBack:
		return step.Note(map[string]string{portsFact: results[0].Ports})
	}
	return step.Verify(results[0].observation())
}

// Inspect implements [driver.Inspector].
func (s *session) Inspect(ctx context.Context, objects []*driver.Inspection) error {
	r := &request{Call: inspectCall}
	for _, object := range objects {
		r.Jobs = append(r.Jobs, &job{Observed: object.Observed.Observation})
	}
	results, err := s.ask(ctx, r)
	for i, result := range results {
		objects[i].Holds, objects[i].Routine = result.Holds, result.Routine
	}
	return err
}

// List implements [driver.Lister].
func (s *session) List(ctx context.Context) (listed []driver.Listed, err error) {
	results, err := s.ask(ctx, &request{Call: listCall})
	for _, result := range results { // nothing on a link tells which program made it, so each is shared
		listed = append(listed, driver.Listed{Kind: host.BridgeKind, Observation: result.observation(), Obstacle: result.Obstacle, Shared: true})
	}
	return listed, err
}
