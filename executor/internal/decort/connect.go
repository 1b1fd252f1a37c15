// Package decort is the driver of the decort platform.
package decort

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
	"github.com/plan/plan/schema/kinds"
)

type session struct {
	controller string
	http       *http.Client
	login      *login
	lineage    string
	// places caches the resource groups that were looked up, by [place].
	places sync.Map
}

// Connect implements [driver.Connect]. The first call logs in.
func Connect(_ context.Context, connection schema.Connection, env driver.Env) (driver.Session, error) {
	settings, err := schema.DecodeAs[decort.Connection](connection.Props)
	if err != nil {
		return nil, err
	}
	controller := decort.ParseURL(cmp.Or(settings.Controller, os.Getenv(controllerVariable)))
	if controller == nil {
		return nil, errors.New("no DECORT controller: give the connection's controller, or DECORT_CONTROLLER_URL, an http or https URL")
	}
	client, err := httpClient(settings)
	if err != nil {
		return nil, err
	}
	s := &session{controller: controller.String(), http: client, lineage: env.Lineage}
	if s.login, err = newLogin(settings, s.controller, env.Conceal); err != nil {
		return nil, err
	}
	return s, nil
}

func httpClient(settings decort.Connection) (*http.Client, error) {
	config := &tls.Config{InsecureSkipVerify: settings.VerifyCert != nil && !*settings.VerifyCert}
	if err := driver.TrustAuthorities(config, settings.CACert); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = config, parallelReads
	return &http.Client{
		Transport: transport,
		// A redirect would carry the credentials in the body to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

func (s *session) Server() string { return s.controller }
func (s *session) Close()         { s.http.CloseIdleConnections() }

// A cloud is a session with the patience that one resource's timeout allows.
type cloud struct {
	*session
	timeout time.Duration
}

// defaultTimeout is the schema's, for a call that is about no one resource.
func defaultTimeout() time.Duration {
	timeout, _ := kinds.Get(decort.ClusterKind).Fields().Get("timeout").Default.(string)
	return (&schema.Resource{Timeout: timeout}).Deadline()
}

func (s *session) cloudFor(target *driver.Target) cloud {
	return cloud{s, target.Resource().Deadline()}
}

// The limits are shares of the timeout, so that a call which hangs leaves time to look and try again.
func (c cloud) readLimit() time.Duration  { return min(c.timeout/5, time.Minute) }
func (c cloud) writeLimit() time.Duration { return c.timeout / 3 }

// grace is how long the work of a call that has ended is given to show.
func (c cloud) grace() time.Duration { return c.timeout / 60 }

// longestCall is how long a call may work unseen. By default it is the five minutes that the vendor's clients allow.
func (c cloud) longestCall() time.Duration { return c.timeout / 6 }

func (c cloud) poll(ctx context.Context, done func() (bool, error)) error {
	return driver.Poll(ctx, min(c.timeout/100, 3*time.Second), done)
}
