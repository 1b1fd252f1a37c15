package executor

import (
	"context"
	"flag"
	"slices"
	"testing"

	"github.com/plan/plan/planner"
	"github.com/plan/plan/schema"
)

var exhaustive = flag.Bool("exhaustive", false, "try every way to recover at every step, and more random cases")

var (
	follower = machineSpec{Connection: "a", Source: "one", Config: map[string]string{"user.db": "${{ db.ipv4 }}", "user.key": "${{ secret.env.KEY }}"}}
	base     = spec{"db": {Connection: "a", Source: "one"}, "site/app": follower}
)

func withDB(db machineSpec) spec { return spec{"db": db, "site/app": follower} }

// A scenario leads from one spec to another, by apply or, with a detour, by rolling that back.
type scenario struct {
	from, detour, to spec
	keepsIDs         bool
	// unmanaged is a machine that is there before the first exec, on that server.
	unmanaged string
}

var scenarios = map[string]scenario{
	"create":  {to: base},
	"update":  {from: base, to: withDB(machineSpec{Connection: "a", Source: "one", Config: map[string]string{"user.x": "1"}}), keepsIDs: true},
	"rename":  {from: base, to: withDB(machineSpec{Connection: "a", Source: "one", Name: "other"}), keepsIDs: true},
	"replace": {from: base, to: withDB(machineSpec{Connection: "a", Source: "two"})},
	"replace first": {
		from: base, to: withDB(machineSpec{Connection: "a", Source: "two", Name: "db2", CreateBeforeDelete: true}),
	},
	"migrate":     {from: base, to: withDB(machineSpec{Connection: "b", Source: "one"}), keepsIDs: true},
	"same server": {from: base, to: withDB(machineSpec{Connection: "alias", Source: "one"}), keepsIDs: true},
	"move": {from: base, keepsIDs: true, to: spec{
		"db": base["db"], "app": {Connection: "a", Source: "one", Config: follower.Config, MovedFrom: "site/app", State: "frozen"},
	}},
	"remove":   {from: base, to: spec{}},
	"absent":   {from: base, to: spec{"db": {Connection: "a", Source: "one", State: "absent"}}},
	"rollback": {from: base, detour: withDB(machineSpec{Connection: "a", Source: "two"}), to: base},
	"adopt":    {unmanaged: "/a", to: withDB(machineSpec{Connection: "a", Source: "one", Adopt: true})},
	"fetch":    {unmanaged: "/b", to: withDB(machineSpec{Connection: "a", Source: "one", MigrateFrom: "b"})},
}

func (c scenario) begin(s *simulation, undo bool) *schema.Plan {
	if c.unmanaged != "" {
		fields := s.compile(base).Resources["db"].Fields()
		s.machines = append(s.machines, &machine{kind: "lxd.instance", server: c.unmanaged, id: "handmade.", status: "running", fields: fields})
	}
	if c.from != nil {
		s.apply(c.from)
	}
	if c.detour != nil {
		s.apply(c.detour)
		return s.plan(planner.Input{Op: schema.OpRollback}, false)
	}
	return s.plan(planner.Input{Model: s.compile(c.to), Undo: undo}, false)
}

// atEveryStep calls try with each step at which a fault can strike; try reports whether it did.
func atEveryStep(t *testing.T, try func(s *simulation, at int) bool) {
	if testing.Short() {
		t.Skip("these run one action at a time; the properties run them in parallel")
	}
	s := newSimulation(t)
	for at := 1; ; at++ {
		if struck := try(s.afresh(), at); !struck && at == 1 {
			t.Fatal("no fault struck")
		} else if !struck {
			return
		}
	}
}

func TestKillAtEveryStep(t *testing.T) {
	t.Parallel()
	recoveries := map[string]func(*simulation, scenario, *schema.Plan){
		"same plan": func(s *simulation, c scenario, plan *schema.Plan) { s.run(plan); s.expect(c.to) },
		"afresh":    func(s *simulation, c scenario, _ *schema.Plan) { s.apply(c.to); s.expect(c.to) },
		"live": func(s *simulation, c scenario, _ *schema.Plan) {
			s.run(s.plan(planner.Input{Model: s.compile(c.to)}, true))
			s.expect(c.to)
		},
		"same command": func(s *simulation, c scenario, plan *schema.Plan) {
			if state, _ := s.store.Load(context.Background(), s.stack); state.LastRun().Result != schema.Done {
				plan = s.plan(planner.Input{Op: schema.OpRollback}, false)
			}
			s.run(plan)
			s.expect(c.to)
		},
		"go back": func(s *simulation, c scenario, _ *schema.Plan) {
			if c.unmanaged != "" { // to where it was found
				c.from = withDB(machineSpec{Connection: c.unmanaged[1:], Source: "one", Adopt: true})
			}
			isOriginal := func(m *machine) bool { return m.id == "id1." }
			survives := c.from != nil && c.to["db"].CreateBeforeDelete && slices.ContainsFunc(s.machines, isOriginal)
			s.apply(c.from)
			if s.expect(c.from); survives && !slices.ContainsFunc(s.machines, isOriginal) {
				s.Fatalf("the object that was set aside is gone")
			}
		},
		"destroy": func(s *simulation, _ scenario, _ *schema.Plan) { s.destroy() },
	}
	for name, c := range scenarios {
		for turn, way := range schema.SortedKeys(recoveries) {
			recovery := recoveries[way]
			if c.unmanaged != "" && way == "destroy" || name == "move" && way == "go back" || way == "same command" && c.detour == nil {
				continue // what is not ours yet stays, and a move is not taken back by the old spec
			}
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				atEveryStep(t, func(s *simulation, at int) bool {
					if !*exhaustive { // the ways to recover take turns at the steps
						at = (at-1)*len(recoveries) + 1 + turn
					}
					plan := c.begin(s, false)
					ids := s.ids()
					s.eager = way == "afresh" || way == "destroy"
					_, _ = s.exec(plan, kill, at)
					struck := s.struck
					recovery(s, c, plan)
					if slices.ContainsFunc(s.machines, func(m *machine) bool { return m.mark == "" }) {
						s.Fatalf("a machine has no mark: %q", s.describe())
					}
					if c.keepsIDs && way != "destroy" && !slices.Equal(s.ids(), ids) {
						s.Fatalf("the ids were %v and are %v", ids, s.ids())
					}
					return struck
				})
			})
		}
	}
}

func TestLostReplyAtEveryCall(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"create", "replace", "migrate", "adopt"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEveryStep(t, func(s *simulation, at int) bool {
				_, err := s.exec(scenarios[name].begin(s, false), lostReply, at)
				s.must(err)
				defer s.expect(scenarios[name].to)
				return s.struck
			})
		})
	}
}

func TestUndoAfterRefusalAtEveryCall(t *testing.T) {
	t.Parallel()
	for name, c := range scenarios {
		if c.detour != nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEveryStep(t, func(s *simulation, at int) bool {
				plan := c.begin(s, true)
				ids := s.ids()
				outcome, err := s.exec(plan, refusal, at)
				if !s.struck {
					return false
				}
				if err == nil || outcome.Undo == nil || outcome.Undo.Result != schema.Done {
					s.Fatalf("not undone: %v", err)
				}
				if (c.keepsIDs || c.unmanaged != "") && !slices.Equal(s.ids(), ids) {
					s.Fatalf("the ids were %v and are %v", ids, s.ids())
				}
				if c.unmanaged == "" {
					s.expect(c.from)
				} else if s.machines[0].status != "running" {
					s.Fatalf("what was not ours is left %s", s.machines[0].status)
				}
				return true
			})
		})
	}
}

func TestKillAtEveryStepOfAbandon(t *testing.T) {
	t.Parallel()
	for _, afresh := range []bool{false, true} {
		atEveryStep(t, func(s *simulation, at int) bool {
			s.apply(base)
			ids := s.ids()
			plan := s.plan(planner.Input{Op: schema.OpAbandon}, false)
			_, _ = s.exec(plan, kill, at)
			struck := s.struck
			if afresh {
				plan = s.plan(planner.Input{Op: schema.OpAbandon}, false)
			}
			s.run(plan)

			heir := s.afresh()
			heir.machines = s.machines
			heir.run(heir.plan(planner.Input{Model: heir.compile(base), Adoption: s.abandoned()}, afresh))
			if heir.expect(base); !slices.Equal(heir.ids(), ids) {
				s.Fatalf("the ids were %v and are %v", ids, heir.ids())
			}
			return struck
		})
	}
}

func TestHalfSuspendedStackGoesBothWays(t *testing.T) {
	t.Parallel()
	machines := spec{"db": base["db"], "site/app": follower, "off": {Connection: "a", Source: "one", State: "stopped"}}
	for _, fault := range []fault{kill, refusal} {
		for _, finish := range []bool{false, true} {
			atEveryStep(t, func(s *simulation, at int) bool {
				s.apply(machines)
				_, _ = s.exec(s.plan(planner.Input{Op: schema.OpSuspend}, false), fault, at)
				struck := s.struck
				if finish {
					s.run(s.plan(planner.Input{Op: schema.OpSuspend}, false))
					if slices.ContainsFunc(s.machines, func(m *machine) bool { return m.status == "running" }) {
						s.Fatalf("not all asleep: %q", s.describe())
					}
				}
				s.run(s.plan(planner.Input{Op: schema.OpResume}, false))
				s.expect(machines)
				return struck
			})
		}
	}
}
