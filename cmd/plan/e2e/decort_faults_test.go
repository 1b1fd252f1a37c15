package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/testdata/decortserver"
)

var everyDECORTFault = flag.Bool("decort.all", false, "try every fault at every DECORT call, not a seeded share")

// A decortChange is one plan that faults are injected into.
type decortChange struct {
	name, before, after string
	// binned moves the cluster to the recycle bin before the plan is made.
	binned bool
	shape  string
}

var decortChanges = []decortChange{
	{
		name:  "create",
		after: `workers: [{name: "main"}, {name: "extra", count: 2}], state: "stopped"`,
		shape: "ENABLED/STOPPED extra=2x1 main=1x1",
	},
	{
		name:   "workers",
		before: `workers: [{name: "grows"}, {name: "shrinks", count: 3}, {name: "goes"}], state: "disabled"`,
		after:  `workers: [{name: "grows", count: 3, userData: a: 1}, {name: "shrinks"}, {name: "new"}], state: "disabled", description: "d"`,
		shape:  "DISABLED/STOPPED grows=3x1 new=1x1 shrinks=1x1",
	},
	{name: "only group", before: `workers: [{name: "main"}]`, after: `workers: [{name: "main", cpu: 2}]`, shape: "ENABLED/STARTED main=1x2"},
	{
		name:   "replace",
		before: `workers: [{name: "main"}]`, after: `workers: [{name: "main"}], kubeletConfig: maxPods: 9, allowReplace: true`,
		shape: "DELETED, ENABLED/STARTED main=1x1",
	},
	{name: "restore", before: `workers: [{name: "main"}]`, binned: true, after: `workers: [{name: "main"}]`, shape: "ENABLED/STARTED main=1x1"},
	{name: "destroy", before: `workers: [{name: "main"}]`, after: `state: "absent", permanent: true`, shape: "DESTROYED"},
}

// prepare returns a stack that is ready for the change, with its spec and plan.
func (c decortChange) prepare(t *testing.T, options decortserver.Options) (s *decortStack, spec, plan string) {
	const timeout = "9s" // which gives a lost call 150 ms to show
	s = newDECORTStack(t, decortserver.New(options))
	if c.before != "" {
		s.run("exec", s.compile(s.spec(timeout, "k8s: {"+c.before+"}")))
	}
	if c.binned {
		s.Edit(s.Clusters()[0].ID, func(c *decortserver.Cluster) { c.Status, c.TechStatus = "DELETED", "STOPPED" })
	}
	spec = s.spec(timeout, "k8s: {"+c.after+"}")
	plan = s.compile(spec, fmt.Sprint("--live=", c.binned))
	s.Calls()
	return s, spec, plan
}

// A decortPoint is before or after the nth call of a path.
type decortPoint struct {
	decortserver.Call
	n int
}

func (c decortChange) points(t *testing.T) []decortPoint {
	s, _, plan := c.prepare(t, decortserver.Options{})
	s.run("exec", plan)
	var points []decortPoint
	seen := map[string]int{}
	for _, call := range s.Calls() {
		seen[call.Path]++
		for _, call.Phase = range []decortserver.Phase{decortserver.Before, decortserver.After} {
			points = append(points, decortPoint{call, seen[call.Path]})
		}
	}
	return points
}

// strike runs a fault at the point, once, and then gives a way to tell whether it did.
func (p decortPoint) strike(s *decortStack, fault func() decortserver.Fault) (struck func() bool) {
	var calls atomic.Int64
	s.Intercept(func(call decortserver.Call) decortserver.Fault {
		if call.Path == p.Path && call.Phase == p.Phase && calls.Add(1) == int64(p.n) {
			return fault()
		}
		return decortserver.Fault{}
	})
	return func() bool { return calls.Load() >= int64(p.n) }
}

// kill runs the real binary and kills it at the point.
func (p decortPoint) kill(s *decortStack, plan string) (struck func() bool) {
	process := exec.Command("plan", "exec", plan, "--state", s.path("state.db"))
	started := make(chan struct{})
	struck = p.strike(s, func() decortserver.Fault {
		<-started
		_ = process.Process.Kill() // Wait tells
		return decortserver.Fault{Hang: true}
	})
	err := process.Start()
	if close(started); err != nil {
		s.Fatal(err)
	}
	if err := process.Wait(); (err != nil) != struck() {
		s.Fatalf("exec ended with %v", err)
	}
	return struck
}

// TestDECORTFaults kills exec, or spoils a reply, before and after each call. However the
// user goes on, the cloud ends up as wanted, and was never asked for anything twice.
func TestDECORTFaults(t *testing.T) {
	replies := map[string]decortserver.Fault{
		"drop": {Drop: true}, "503": {Status: 503}, "504": {Status: 504}, "429": {Status: 429, RetryAfter: "0"}, "hang": {Hang: true},
	}
	faults := []string{"kill, same plan", "kill, compile", "kill, compile live", "kill, destroy", "drop", "503", "504", "429", "hang"}
	// The cases mostly wait, so more run at once than t.Parallel would allow.
	var cases errgroup.Group
	cases.SetLimit(8)
	defer func() { _ = cases.Wait() }() // the cases fail through t
	run := func(name string, test func(*testing.T)) {
		cases.Go(func() error { t.Run(name, test); return nil })
	}
	for _, change := range decortChanges {
		for _, point := range change.points(t) {
			for _, fault := range faults {
				name := fmt.Sprint(change.name, "/", fault, "/", point.Phase, " ", strings.ReplaceAll(point.Path, "/", "."), " ", point.n)
				random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(name))))
				share := 400
				if point.Write && fault != "hang" {
					share = 12
				}
				additive := strings.HasSuffix(point.Path, "Add") || point.Path == "k8s/create"
				always := additive && point.Phase == decortserver.After && (fault == "drop" || fault == "kill, same plan")
				if chosen := random.IntN(share) == 0; !chosen && !always && !*everyDECORTFault || fault == "429" && point.Phase == decortserver.After {
					continue
				}
				options := decortserver.Options{HideCreating: random.IntN(2) == 0, Tasks: random.IntN(4) == 0}
				run(name, func(t *testing.T) {
					s, spec, plan := change.prepare(t, options)
					// The server is still at work when the client comes back; a task even outlasts the time of grace.
					s.Configure(func(o *decortserver.Options) {
						if o.Delay = 40 * time.Millisecond; point.Path == "k8s/create" {
							o.Delay = 400 * time.Millisecond
						}
					})
					var struck func() bool
					if strings.HasPrefix(fault, "kill") {
						struck = point.kill(s, plan)
					} else {
						struck = point.strike(s, func() decortserver.Fault { return replies[fault] })
					}
					change.finish(s, fault, spec, plan)
					if !struck() && point.Write { // how often it polls depends on the clock
						t.Error("the fault never struck")
					}
				})
			}
		}
	}
}

func (c decortChange) finish(s *decortStack, fault, spec, plan string) {
	switch fault {
	case "kill, compile":
		plan = s.compile(spec)
	case "kill, compile live":
		plan = s.compile(spec, "--live")
	case "kill, destroy":
		// Killed before its first write, exec has recorded no stack, and so must have made nothing.
		if _, _, stderr := s.try("status"); strings.Contains(stderr, "no stack is recorded") && len(s.Clusters()) == 0 {
			return
		}
		plan = s.compile("--op", "destroy")
	}
	s.run("exec", plan)
	// An offline compile cannot know of a stay in the recycle bin that exec did not get to record.
	if s.Settle(); fault == "kill, compile" && c.binned && s.shape("k8s") == "DELETED" {
		s.run("exec", s.compile(spec, "--live"))
	}

	var additions []string
	for _, call := range s.Calls() {
		if strings.HasSuffix(call.Path, "Add") || call.Path == "k8s/create" {
			addition := call.Path + " " + call.Params.Get("name")
			if slices.Contains(additions, addition) {
				s.Errorf("%s was carried out twice", addition)
			}
			additions = append(additions, addition)
		}
	}
	got := s.shape("k8s")
	if fault == "kill, destroy" {
		if strings.Contains(got, "/") {
			s.Errorf("destroy left %q", got)
		}
		s.run("compile", "--op", "destroy", "--exit-code")
		return
	}
	if got != c.shape {
		s.Errorf("got %q, want %q", got, c.shape)
	}
	s.hasConverged(spec)
}

// TestDECORTChangesOfMind has each run refused halfway, and followed by an offline plan for another spec.
func TestDECORTChangesOfMind(t *testing.T) {
	seeds := uint64(6)
	if *everyDECORTFault {
		seeds = 100
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			s := newDECORTStack(t, decortserver.New(decortserver.Options{Delay: time.Microsecond}))
			for round := range 6 {
				resource, shape := randomCluster(random)
				s.Log(resource)
				spec, writes := s.spec("9s", resource), atomic.Int64{}
				s.ClearHooks()
				refused := random.Int64N(5) + 1
				s.Intercept(func(call decortserver.Call) decortserver.Fault {
					if call.Write && call.Phase == decortserver.Before && writes.Add(1) == refused && round < 5 {
						return decortserver.Fault{Status: 403}
					}
					return decortserver.Fault{}
				})
				plan := s.compile(spec)
				// Without what exec saw at its failure, as after a kill, the next plan has to list the worst case.
				if random.IntN(2) == 0 {
					s.Intercept(func(decortserver.Call) decortserver.Fault {
						if writes.Load() >= refused && round < 5 {
							return decortserver.Fault{Status: 403}
						}
						return decortserver.Fault{}
					})
				}
				if status, _, _ := s.try("exec", plan); writes.Load() >= refused && round < 5 {
					continue
				} else if status != 0 || s.shape("k8s") != shape {
					t.Fatalf("exit status %d; got %q, want %q", status, s.shape("k8s"), shape)
				}
				s.ClearHooks()
				s.hasConverged(spec)
			}
		})
	}
}

func randomCluster(random *rand.Rand) (resource, shape string) {
	state := random.IntN(3)
	shape = []string{"ENABLED/STARTED", "ENABLED/STOPPED", "DISABLED/STOPPED"}[state]
	var groups []string
	chosen := []int{1, 1, 1, 2, 3, 5, 7}[random.IntN(7)]
	for i, name := range []string{"aaa", "bbb", "ccc"} {
		if chosen>>i&1 == 1 {
			count, cpu := random.IntN(3)+1, random.IntN(2)+1
			extra := []string{"", "", `labels: a: "1"`, "userData: a: 1", "userData: a: 2", `pool: "ssd"`, "disk: 20"}[random.IntN(7)]
			groups = append(groups, fmt.Sprintf("{name: %q, count: %d, cpu: %d, %s}", name, count, cpu, extra))
			shape += fmt.Sprintf(" %s=%dx%d", name, count, cpu)
		}
	}
	return fmt.Sprintf("k8s: {state: %q, workers: [%s]}", []string{"running", "stopped", "disabled"}[state], strings.Join(groups, ", ")), shape
}

// TestDECORTLateCall has a call arrive only after it was given up for lost and made again.
func TestDECORTLateCall(t *testing.T) {
	for path, change := range map[string]decortChange{
		"k8s/workerAdd":       {after: `workers: [{name: "main", count: 3}]`, shape: "ENABLED/STARTED main=3x1"},
		"k8s/workersGroupAdd": {after: `workers: [{name: "main"}, {name: "new"}]`, shape: "ENABLED/STARTED main=1x1 new=1x1"},
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			change.before = `workers: [{name: "main"}]`
			s, spec, plan := change.prepare(t, decortserver.Options{})
			s.Intercept(decortserver.Times(1, decortserver.Before, path, decortserver.Fault{Status: 504}))
			struck := decortPoint{decortserver.Call{Path: path, Phase: decortserver.After}, 1}.strike(s, func() decortserver.Fault {
				s.Edit(s.Clusters()[0].ID, func(c *decortserver.Cluster) {
					if path == "k8s/workerAdd" {
						c.Workers[0].Nodes = append(c.Workers[0].Nodes, make([]decortserver.Node, 2)...)
					} else {
						c.Workers = append(c.Workers, decortserver.Group{Name: "new"})
					}
				})
				s.Settle()
				return decortserver.Fault{}
			})
			if s.run("exec", plan); !struck() || s.shape("k8s") != change.shape {
				t.Errorf("got %q, want %q", s.shape("k8s"), change.shape)
			}
			s.hasConverged(spec)
		})
	}
}
