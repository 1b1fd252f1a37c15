package executor

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A session is an open connection.
type session struct {
	driver.Session
	connection schema.Connection
	// server is the identity under which the state knows the server.
	server string
	// known says that the state has objects on the server, and silent that it did not answer the latest observation.
	known  bool
	silent atomic.Bool
}

// Observe is the driver's, and notes whether the server answered.
func (s *session) Observe(ctx context.Context, targets []*driver.Target) ([]driver.Observation, error) {
	observed, err := s.Session.Observe(ctx, targets)
	s.silent.Store(driver.IsDown(err))
	return observed, err
}

func (s *session) placement() schema.Placement {
	connection := s.connection
	connection.Source = ""
	return schema.Placement{Connection: connection, Server: s.server}
}

// sessions opens each connection once.
type sessions struct {
	ctx     context.Context // ends when the sessions are closed
	cancel  context.CancelFunc
	drivers registry
	env     driver.Env
	vault   *vault
	state   *schema.State
	// recorded holds the server that each recorded connection led to, and located that of each recorded location.
	recorded, located map[string]string

	// resources are those of the spec or the plan, if there is one.
	resources map[string]*schema.Resource

	mu     sync.Mutex
	opened map[string]func() (*session, error)
	live   []*session
	// renewed holds the present identity of each server that the state knows by another.
	renewed map[string]string
}

func newSessions(drivers registry, state *schema.State, v *vault) *sessions {
	s := &sessions{
		drivers: drivers, env: driver.Env{Conceal: v.conceal, Lineage: state.Lineage}, vault: v, state: state,
		recorded: map[string]string{}, located: map[string]string{}, renewed: map[string]string{},
		opened: map[string]func() (*session, error){},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	var previous schema.Connection
	for _, record := range state.Records {
		if record.HoldsObject() && record.Server != "" && !record.Connection.Equal(previous) {
			previous = record.Connection
			s.recorded[connectionKey(previous)], s.located[kinds.Location(previous)] = record.Server, record.Server
		}
	}
	return s
}

func connectionKey(connection schema.Connection) string {
	if len(connection.Props) == 0 {
		return connection.Kind
	}
	props, _ := json.Marshal(connection.Props, json.Deterministic(true)) // JSON values always encode
	return connection.Kind + string(props)
}

func (s *sessions) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.live {
		open.Close()
	}
	s.cancel()
}

// open returns the session of a connection. Callers that share a connection get the very same error.
func (s *sessions) open(ctx context.Context, connection schema.Connection, label string) (*session, error) {
	return s.start(ctx, connection, label)()
}

// start begins to open a connection, so that the waits for several silent servers overlap. It returns a function that awaits the session.
func (s *sessions) start(ctx context.Context, connection schema.Connection, label string) func() (*session, error) {
	key := connectionKey(connection)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opened[key] == nil {
		s.vault.load(ctx, connection.Props) // one at a time, since a secret's program may ask its user
		s.opened[key] = sync.OnceValues(func() (*session, error) {
			opened, err := s.connect(ctx, connection, s.recorded[key])
			if err != nil && label == "" {
				return nil, fmt.Errorf("the default %s connection: %w", connection.Kind, err)
			} else if err != nil {
				return nil, fmt.Errorf("connection %s: %w", label, err)
			}
			return opened, nil
		})
		go s.opened[key]() //nolint:errcheck // open returns the same error
	}
	return s.opened[key]
}

const (
	connectTimeout  = time.Minute
	connectPatience = 2 * time.Second
)

func (s *sessions) connect(ctx context.Context, connection schema.Connection, recorded string) (*session, error) {
	var problems schema.Problems
	if s.vault.require(ctx, connection.Props, schema.Report{Problems: &problems}); len(problems) > 0 {
		return nil, problems.Sorted()
	}
	plain := connection
	plain.Props = schema.Expand(connection.Props, s.vault.resolve).(schema.Props)

	// A client may keep the context that it was made with, so only a failure to connect ends that.
	lasting, abandon := context.WithCancelCause(s.ctx)
	timer := time.AfterFunc(connectTimeout, func() { abandon(fmt.Errorf("no answer within %s", connectTimeout)) })
	defer timer.Stop()
	defer context.AfterFunc(ctx, func() { abandon(context.Cause(ctx)) })()
	env := s.env
	env.NamesResource = s.namesResource(connection)
	var client driver.Session
	err := retry(lasting, connectPatience, nil, func() (err error) {
		client, err = s.drivers[connection.Kind](lasting, plain, env)
		return err
	})
	former := cmp.Or(recorded, s.located[kinds.Location(connection)])
	if err != nil {
		var reason error = s.vault.driverProblem(err, nil)
		if lasting.Err() != nil {
			reason = context.Cause(lasting)
		}
		// Where the stack has no objects yet, a wrong address is as likely.
		if former != "" && (driver.IsDown(err) || lasting.Err() != nil) {
			reason = driver.Down(reason)
		}
		return nil, driver.Unreachable(reason)
	}
	opened := &session{Session: client, connection: connection, server: client.Server(), known: former != ""}
	s.mu.Lock()
	s.live = append(s.live, opened)
	s.mu.Unlock()
	if former != "" && former != opened.server {
		same, err := s.recognizes(lasting, opened, former)
		if err != nil {
			return nil, driver.Unreachable(s.vault.driverProblem(err, nil))
		}
		if same {
			s.mu.Lock()
			s.renewed[former], opened.server = opened.server, former
			s.mu.Unlock()
		}
	}
	if recorded != "" && recorded != opened.server {
		return nil, otherServer(opened.server, recorded)
	}
	return opened, nil
}

// namesResource reports whether a connection names an object that the stack has, or is to have.
func (s *sessions) namesResource(connection schema.Connection) bool {
	for _, use := range kinds.Platform(connection.Kind).Uses(connection) {
		isNamed := func(r *schema.Resource) bool { return r.Kind == use.Kind && r.Name == use.Name }
		for _, resource := range s.resources {
			if isNamed(resource) {
				return true
			}
		}
		for _, record := range s.state.Records {
			if isNamed(record.Resource) {
				return true
			}
		}
	}
	return false
}

func otherServer(found, recorded string) error {
	return schema.Problem{
		Message: fmt.Sprintf("it leads to %s, but the state's objects are on %s", found, recorded),
		Hint:    "use the machine and credentials that made them; if that server is gone for good, forget them with  plan compile --op abandon --keep-marks --only ADDRESS",
	}
}

// checkServer refuses credentials that lead from a record's own location to another server or project.
func checkServer(record *schema.Record, s *session) error {
	if record.Server != "" && record.Server != s.server && kinds.Location(record.Connection) == kinds.Location(s.connection) {
		return otherServer(s.server, record.Server)
	}
	return nil
}

// retry repeats an attempt while it fails with a transient error, until ctx ends
// or, if patience is not zero, that long has passed. It returns the last attempt's error.
func retry(ctx context.Context, patience time.Duration, notify func(error, time.Duration), attempt func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier, pauses.MaxInterval = 100*time.Millisecond, 2, 15*time.Second
	started := time.Now()
	for {
		err := attempt()
		transient, ok := errors.AsType[*driver.TransientError](err)
		outOfPatience := patience > 0 && time.Since(started) > patience
		if !ok || ctx.Err() != nil || outOfPatience {
			return err
		}
		pause := max(pauses.NextBackOff(), transient.After)
		if notify != nil {
			notify(err, pause)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
