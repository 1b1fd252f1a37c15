//go:build lab

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/testdata/faultproxy"
)

var (
	soakAll  = flag.Bool("soak.all", false, "run the whole soak, not the share that CI has time for")
	soakSeed = flag.Uint64("soak.seed", 1, "the seed of the soak's order and kill points")
)

// soakEmpty is the shape of a stack that holds nothing.
const soakEmpty = "empty"

// A soakRound is an operation that leads from one shape of the spec to another, and the way to recover from its kill.
type soakRound struct{ operation, from, to, recovery string }

// A soak takes one stack through rounds, and judges each by the platform's own listing.
type soak struct {
	*testscript.TestScript
	platform soakPlatform
	random   *rand.Rand
	shape    string
	// exports says that plan.json abandons.
	exports bool
	// writes is, by operation, how many requests it is thought to write with.
	writes map[string]int
	// written counts the requests that have written since the last kill was set up.
	written atomic.Int64
	// commits is nil unless the state is in PostgreSQL.
	commits *faultproxy.CommitProxy
	// transcript is what the present round has run and printed.
	transcript strings.Builder
}

// soakCommands returns the script command "soak SHARE ALL", which has way play rounds and then destroys the stack.
// The script has spec.cue, with the tag "shape"; a file SHAPE.txt with the listing of each shape; and
// the file rounds, with lines of OPERATION FROM TO RECOVERY... See [soak.prepare] and [soak.recover] for the words.
func soakCommands(platform func(*testscript.TestScript) soakPlatform, way func(*soak, []string)) map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){"soak": func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) != 2 {
			ts.Fatalf("usage: soak SHARE ALL")
		}
		name := fnv.New64()
		name.Write([]byte(ts.Name()))
		s := &soak{TestScript: ts, platform: platform(ts), random: rand.New(rand.NewPCG(*soakSeed, name.Sum64())), shape: soakEmpty, writes: map[string]int{}}
		if way(s, args); s.shape != soakEmpty {
			s.reach(soakEmpty)
			s.expect(soakEmpty)
		}
	}}
}

// atSeededPoints goes on until it has killed exec SHARE times, or ALL with -soak.all.
func (s *soak) atSeededPoints(args []string) {
	if *soakAll {
		args = args[1:]
	}
	var deck []soakRound
	kills, rounds := 0, 0
	for wanted := mustNumber(s.TestScript, args[0]); kills < wanted; rounds++ {
		if rounds > 3*wanted+10 {
			s.Fatalf("only %d of %d execs were killed before they ended", kills, rounds)
		}
		if len(deck) == 0 {
			deck = slices.Concat(s.readRounds()...)
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		// A round that starts from the present shape spares an apply.
		next := max(slices.IndexFunc(deck, func(r soakRound) bool { return r.from == s.shape }), 0)
		draw := func(actions int) killPoint {
			return s.drawKillPoint(actions, cmp.Or(s.writes[deck[next].operation], actions))
		}
		if s.play(deck[next], draw) {
			kills, deck = kills+1, slices.Delete(deck, next, next+1)
		}
	}
	s.report("%d kills in %d rounds, seed %d", kills, rounds, *soakSeed)
}

// readRounds returns, for each line, a round for each of its ways to recover.
func (s *soak) readRounds() (lines [][]soakRound) {
	for line := range strings.Lines(s.ReadFile("rounds")) {
		words := strings.Fields(line)
		if !slices.Contains(soakOperations, words[0]) {
			s.Fatalf("%q is no operation", words[0])
		}
		var rounds []soakRound
		for _, recovery := range words[3:] {
			rounds = append(rounds, soakRound{words[0], words[1], words[2], recovery})
		}
		lines = append(lines, rounds)
	}
	return lines
}

// firstShape is the one that makes the stack, which a shape with migrateFrom could not.
func (s *soak) firstShape() string { return s.readRounds()[0][0].to }

// play reports whether the kill came before exec had ended.
func (s *soak) play(r soakRound, pointAmong func(actions int) killPoint) bool {
	started := time.Now()
	s.transcript.Reset()
	compile := s.prepare(r)
	plan := s.compile(compile...)
	if len(plan.Actions) == 0 {
		s.fail("%s has nothing to do", r.operation)
	}
	point := pointAmong(len(plan.Actions))
	fmt.Fprintf(&s.transcript, "# %s from %s to %s, killed %s, then %s\n", r.operation, r.from, r.to, point, r.recovery)
	killed := s.execUntil(point)
	s.shape = s.recover(r, compile, plan)
	if forward := r.recovery == "same" || r.recovery == "afresh" || r.recovery == "live"; forward {
		if s.writes[r.operation] = int(s.written.Load()); r.operation == "suspend" {
			s.expectListing(s.ReadFile("asleep.txt"))
			s.apply("--op", "resume")
		}
	}

	switch {
	case r.operation == "fetch" && r.recovery == "rollback":
		// A rollback lets go of what was not ours, wherever it now is.
		if s.platform.list() == s.unmarked(r.to) {
			s.shape = r.to
		}
		s.takeBack(towards(s.shape))
	case r.operation == "abandon" || r.operation == "adopt" && r.recovery == "rollback":
		s.takeBack(s.adopting(s.shape))
	}
	if r.from == soakEmpty || r.to == soakEmpty {
		s.putData()
	}
	s.expect(s.shape)
	if killed {
		s.report("%s, killed %s, then %s (%.0fs)", r.operation, point, r.recovery, time.Since(started).Seconds())
	}
	return killed
}

func (s *soak) unmarked(shape string) string {
	return strings.ReplaceAll(s.ReadFile(shape+".txt"), " marked", "")
}

// takeBack checks that the stack has let everything go, and then applies a plan that takes it over.
func (s *soak) takeBack(compile []string) {
	s.expectListing(s.unmarked(s.shape))
	s.expectNoActions("--op", "destroy")
	s.apply(compile...)
}

// prepare brings about what a round starts from, and returns the arguments of its compile.
//
//	rollback    goes back from FROM to the run that made TO
//	abandon     lets everything go, and FROM is TO
//	suspend     leads to the listing in asleep.txt, and is then taken back
//	resume      wakes what was suspended
//	adopt       takes over what was abandoned, by the adoption document
//	fetch       applies TO, which has migrateFrom, to what was abandoned
//
// Any other operation applies TO, or destroys if that is empty.
func (s *soak) prepare(r soakRound) []string {
	if r.operation == "rollback" {
		s.reach(r.to)
		serial := s.compile(towards(r.from)...).Basis.Serial
		s.reach(r.from)
		return rollbackTo(serial)
	}
	s.reach(r.from)
	switch r.operation {
	case "abandon", "suspend":
		return []string{"--op", r.operation}
	case "resume":
		s.apply("--op", "suspend")
		return []string{"--op", "resume"}
	case "adopt":
		s.apply("--op", "abandon")
		return s.adopting(r.to)
	case "fetch":
		s.apply("--op", "abandon")
	}
	return towards(r.to)
}

// recover does what someone might after a kill, and returns the shape that this must lead to.
func (s *soak) recover(r soakRound, compile []string, killed *schema.Plan) string {
	switch r.recovery {
	case "same":
		s.plan(s.execArguments()...)
	case "afresh":
		s.apply(compile...)
	case "live":
		s.apply(append(compile, "--live")...)
	case "resume":
		s.apply("--op", "resume")
	case "back":
		s.apply(towards(r.from)...)
		return r.from
	case "rollback":
		s.apply(rollbackTo(killed.Basis.Serial)...)
		return r.from
	case "destroy":
		s.apply(towards(soakEmpty)...)
		return soakEmpty
	default:
		s.Fatalf("%q is no way to recover", r.recovery)
	}
	return r.to
}

func towards(shape string) []string {
	if shape == soakEmpty {
		return []string{"--op", "destroy"}
	}
	return []string{"spec.cue", "-t", "shape=" + shape}
}

func rollbackTo(serial int) []string {
	return []string{"--op", "rollback", "--to", strconv.Itoa(serial)}
}

// adopting moves the adoption document out of the way of later exports, and returns the arguments that take it over.
func (s *soak) adopting(shape string) []string {
	if err := os.Rename(s.MkAbs("adoption.json"), s.MkAbs("abandoned.json")); !os.IsNotExist(err) {
		s.Check(err)
	}
	return append(towards(shape), "--adopt", "abandoned.json")
}

func (s *soak) reach(shape string) {
	if shape == s.shape {
		return
	}
	if s.shape == soakEmpty {
		s.shape = s.firstShape()
		s.apply(towards(s.shape)...)
		s.putData()
	}
	if shape != s.shape {
		s.shape = shape
		s.apply(towards(shape)...)
	}
}

func (s *soak) putData() {
	if s.shape != soakEmpty && s.platform.putData != nil {
		s.platform.putData()
	}
}

func (s *soak) compile(args ...string) *schema.Plan {
	text := s.plan(append([]string{"compile"}, args...)...)
	s.Check(os.WriteFile(s.MkAbs("plan.json"), text, 0o600))
	plan, err := kinds.ReadPlan(text)
	s.Check(err)
	s.exports = plan.Op == schema.OpAbandon
	return plan
}

func (s *soak) execArguments() []string {
	if s.exports {
		return []string{"exec", "plan.json", "--export", "adoption.json"}
	}
	return []string{"exec", "plan.json"}
}

func (s *soak) apply(compile ...string) {
	s.compile(compile...)
	s.plan(s.execArguments()...)
}

func (s *soak) expect(shape string) {
	s.expectListing(s.ReadFile(shape + ".txt"))
	s.expectNoActions(towards(shape)...)
	s.expectNoActions(append(towards(shape), "--live")...)
}

func (s *soak) expectListing(want string) {
	if got := s.platform.list(); got != want {
		s.fail("the platform has\n%s\nwant\n%s", got, want)
	}
}

func (s *soak) expectNoActions(compile ...string) {
	var left strings.Builder
	for _, action := range s.compile(compile...).Actions {
		describeAction(&left, "", action)
	}
	if left.Len() > 0 {
		s.fail("the next plan is not empty:\n%s", &left)
	}
}

func (s *soak) fail(format string, args ...any) {
	s.Fatalf("seed %d:\n%s\n%s", *soakSeed, &s.transcript, fmt.Sprintf(format, args...))
}

// report prints at once, where a script's log would come only at its end.
func (s *soak) report(format string, args ...any) {
	if testing.Verbose() {
		fmt.Printf("soak %s: %s\n", s.Name(), fmt.Sprintf(format, args...))
	}
}
