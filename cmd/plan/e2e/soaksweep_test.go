//go:build lab

package e2e

import (
	"flag"
	"net/url"
	"slices"
	"testing"

	"github.com/plan/plan/testdata/faultproxy"
)

var sweepFrom = flag.Int("sweep.from", 1, "the first step of a sweep, to go on from a failure")

var soakOperations = []string{
	"create", "update", "revert", "replace", "migrate", "fetch", "rollback", "destroy", "abandon", "adopt", "suspend", "resume",
}

// TestSweep takes the soak's scripts through each of their operations, with a kill at each step in turn.
func TestSweep(t *testing.T) {
	postgres := sharedPostgres(t)
	for name, area := range soakAreas {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, operation := range soakOperations {
				t.Run(operation, func(t *testing.T) {
					if !area.sharesNames {
						t.Parallel()
					}
					area.run(t, sweeping(postgres, operation))
				})
			}
		})
	}
}

// TestLabSweep is the share of [TestSweep] that CI has time for.
func TestLabSweep(t *testing.T) {
	t.Parallel()
	postgres := sharedPostgres(t)
	for _, name := range []string{"bridge", "decort"} {
		t.Run(name, func(t *testing.T) { soakAreas[name].run(t, sweeping(postgres, "create")) })
	}
}

// sweeping keeps the state in PostgreSQL, where a proxy sees each commit. The ways to recover take turns at the steps.
func sweeping(postgres, operation string) func(*soak, []string) {
	return func(s *soak, _ []string) {
		lines := slices.DeleteFunc(s.readRounds(), func(line []soakRound) bool { return line[0].operation != operation })
		if len(lines) == 0 {
			return
		}
		s.keepStateIn(postgres)
		s.reach(s.firstShape())
		for _, line := range lines {
			step := *sweepFrom
			for s.play(line[(step+int(*soakSeed))%len(line)], func(int) killPoint { return killPoint{moment: beforeStep, n: step, parallel: 1} }) {
				step++
			}
			// Even a plan of one action takes the lock, begins, states its intent and ends.
			if step <= 4 {
				s.fail("%s ended before step %d", operation, step)
			}
			s.report("swept %s: %d kills", operation, step-*sweepFrom)
		}
	}
}

func (s *soak) keepStateIn(postgres string) {
	location, err := url.Parse(postgres)
	s.Check(err)
	// A socket is in reach of a script that has a network namespace of its own.
	s.commits, err = faultproxy.NewCommitProxy(s.MkAbs(".s.PGSQL.5432"), location.Host)
	s.Check(err)
	s.Defer(s.commits.Close)
	location.Host, location.RawQuery = "", "host="+url.QueryEscape(s.MkAbs("."))
	own, err := newPostgresSchema(location.String())
	s.Check(err)
	s.Setenv("PLAN_STATE", own)
}
