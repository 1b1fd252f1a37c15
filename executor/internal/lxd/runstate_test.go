package lxd

import (
	"context"
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

func TestShutdownThatLXDGivesUpOnEarly(t *testing.T) {
	const gaveUp = `!Failed shutting down instance, status is "Running"`
	type answer struct{ reply, leaves string }
	for name, test := range map[string]struct {
		verb    schema.Verb
		answers []answer
		asked   []string
		failure string
	}{
		"stopped all the same":  {schema.Stop, []answer{{gaveUp, "Stopped"}}, []string{"stop"}, ""},
		"left down by restart":  {schema.Restart, []answer{{gaveUp, "Stopped"}, {"{}", "Running"}}, []string{"restart", "start"}, ""},
		"stops when asked anew": {schema.Stop, []answer{{gaveUp, "Running"}, {"{}", "Stopped"}}, []string{"stop", "stop"}, ""},
		"broken, is not killed": {schema.Stop, []answer{{gaveUp, "Error"}, {gaveUp, "Error"}}, []string{"stop", "stop"}, gaveUp[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := scripted(t, "", "")
			stopped := server.replies["GET /1.0/instances/c"]
			become := func(status string) {
				server.replies["GET /1.0/instances/c"] = strings.Replace(stopped, "Stopped", status, 1)
			}
			become("Running")
			var asked []string
			server.onWrite = func(r *http.Request) {
				var state api.InstanceStatePut
				if err := json.UnmarshalRead(r.Body, &state); err != nil || state.Force || state.Timeout == 0 {
					t.Errorf("got %+v, %v; want a request that kills nothing", state, err)
				}
				next := test.answers[min(len(asked), len(test.answers)-1)]
				asked = append(asked, state.Action)
				server.replies["PUT /1.0/instances/c/state"] = next.reply
				become(next.leaves)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			_, err := s.Act(ctx, stepOn(t, s, test.verb, driver.Target{}, nil))
			if (err != nil) != (test.failure != "") || err != nil && (driver.IsTransient(err) || !strings.Contains(err.Error(), test.failure)) {
				t.Errorf("got %v, want %q", err, test.failure)
			}
			if !slices.Equal(asked, test.asked) {
				t.Errorf("asked for %q, want %q", asked, test.asked)
			}
		})
	}
}
