package executor

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/plan/plan/planner"
	"github.com/plan/plan/schema"
)

// TestMain makes the property tests repeatable, unless a -rapid flag asks for other cases.
func TestMain(m *testing.M) {
	flag.Parse()
	if !strings.Contains(strings.Join(os.Args, " "), "-rapid.") {
		checks := map[bool]string{false: "40", true: "1000"}[*exhaustive]
		if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", checks)); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Each slot has two addresses to move between. A slot refers only to earlier ones.
var slots = [][]string{{"m0", "x/m0"}, {"x/m1", "x/y/m1"}, {"m2", "z/m2"}, {"z/m3", "m3"}}

// edit returns a spec that differs from the last at random. Moves are declared only if the last was applied whole.
func edit(t *rapid.T, last spec, round int, moves bool) spec {
	next := spec{}
	var running, present []string
	for slot, addresses := range slots {
		address := addresses[0]
		if _, moved := last[addresses[1]]; moved {
			address = addresses[1]
		}
		m, had := last[address]
		m.MovedFrom, m.CreateBeforeDelete, m.DependsOn, m.Config = "", false, nil, maps.Clone(m.Config)
		if !had {
			m = machineSpec{Connection: "a", Source: "one"}
		}
		if m.Config == nil {
			m.Config = map[string]string{}
		}
		delete(m.Config, "user.ref")
		switch change := rapid.SampledFrom([]string{"none", "drop", "state", "config", "secret", "source", "name", "swap", "connection", "move"}).Draw(t, address); change {
		case "drop":
			continue
		case "state":
			m.State = rapid.SampledFrom([]string{"", "stopped", "frozen", "absent"}).Draw(t, change)
		case "config":
			m.Config = map[string]string{rapid.SampledFrom([]string{"user.p", "user.q"}).Draw(t, change): rapid.SampledFrom([]string{"1", "$${{"}).Draw(t, change)}
		case "secret":
			m.Config["user.p"] = "x${{ secret.env.KEY }}"
		case "source":
			m.Source = map[string]string{"one": "two", "two": "one"}[m.Source]
		case "name":
			m.Name = fmt.Sprint("n", slot, "-", rapid.IntRange(0, 1).Draw(t, change))
		case "swap":
			m.Source, m.CreateBeforeDelete = map[string]string{"one": "two", "two": "one"}[m.Source], true
			m.Name = fmt.Sprint("s", slot, "-", round)
		case "connection":
			m.Connection = rapid.SampledFrom([]string{"a", "b", "alias"}).Draw(t, change)
		case "move":
			if had && moves && m.State != schema.Absent {
				m.State = rapid.SampledFrom([]string{m.State, m.State, schema.Absent}).Draw(t, "state")
				m.MovedFrom, address = address, map[string]string{addresses[0]: addresses[1], addresses[1]: addresses[0]}[address]
			}
		}
		if m.State != schema.Absent {
			switch link := rapid.SampledFrom([]string{"none", "id", "ipv4", "dependsOn"}).Draw(t, "link"); {
			case link == "id" && len(present) > 0:
				m.Config["user.ref"] = "${{ " + rapid.SampledFrom(present).Draw(t, link) + ".id }}"
			case link == "ipv4" && len(running) > 0:
				m.Config["user.ref"] = "${{ " + rapid.SampledFrom(running).Draw(t, link) + ".ipv4 }}"
			case link == "dependsOn" && len(present) > 0:
				m.DependsOn = []string{rapid.SampledFrom(present).Draw(t, link)}
			}
			if present = append(present, address); m.State == "" {
				running = append(running, address)
			}
		}
		next[address] = m
	}
	return next
}

func randomSimulation(t *rapid.T) *simulation {
	s := newSimulation(t)
	s.parallel, s.eager = rapid.SampledFrom([]int{1, 4}).Draw(t, "parallel"), rapid.Bool().Draw(t, "eager")
	return s
}

// Every exec of a simulation also checks that only listed actions run, and in the order of their edges.
func TestApplyConvergesWhateverWentBefore(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := randomSimulation(t)
		machines, whole := spec{}, true
		for round := range rapid.IntRange(1, 4).Draw(t, "edits") {
			machines = edit(t, machines, round, whole)
			plan := s.plan(planner.Input{Model: s.compile(machines)}, rapid.Bool().Draw(t, "live"))
			_, err := s.exec(plan, rapid.SampledFrom([]fault{kill, refusal}).Draw(t, "fault"), rapid.IntRange(0, 40).Draw(t, "at"))
			if !s.struck {
				s.must(err)
			}
			moved := strings.Contains(outline(plan.Actions), ":move")
			if whole = err == nil; !whole && (moved || rapid.Bool().Draw(t, "again")) {
				s.run(plan)
				whole = true
			}
			if whole {
				s.expect(machines)
			}
		}
		if rapid.Bool().Draw(t, "finish") {
			s.apply(machines)
			s.expect(machines)
		}
		s.destroy()
	})
}

func TestRollbackRestoresTheEarlierModel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := randomSimulation(t)
		good := edit(t, spec{}, 0, false)
		s.apply(good)
		undo := rapid.Bool().Draw(t, "undo")
		plan := s.plan(planner.Input{Model: s.compile(edit(t, good, 1, true)), Undo: undo}, false)
		if len(plan.Actions) == 0 {
			t.Skip("nothing to roll back")
		}
		outcome, err := s.exec(plan, rapid.SampledFrom([]fault{kill, refusal}).Draw(t, "fault"), rapid.IntRange(0, 30).Draw(t, "at"))
		switch {
		case undo && s.struck && s.fault == refusal:
			if outcome.Undo == nil || outcome.Undo.Result != schema.Done {
				t.Fatalf("not undone: %v", err)
			}
		case s.plan(planner.Input{Op: schema.OpAbandon}, false).Basis.Serial > plan.Basis.Serial:
			s.run(s.plan(planner.Input{Op: schema.OpRollback}, rapid.Bool().Draw(t, "live")))
		}
		// That an object is absent is learnt anew after a rollback.
		maps.DeleteFunc(good, func(_ string, m machineSpec) bool { return m.State == schema.Absent })
		if plan := s.plan(planner.Input{Model: s.compile(good)}, false); !strings.Contains(outline(plan.Actions), "create") {
			for _, action := range plan.Actions {
				if action.Verb != schema.Forget || !action.RecordOnly {
					t.Fatalf("the rollback left %s to do", action.ID)
				}
			}
			s.run(plan)
		}
		s.expect(good)
	})
}
