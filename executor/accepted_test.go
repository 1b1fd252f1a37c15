package executor

import (
	"encoding/json/v2"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/plan/plan/compiler/analysis"
	"github.com/plan/plan/compiler/policy"
	"github.com/plan/plan/planner"
	"github.com/plan/plan/planner/render"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

var junk = []string{
	`null`, `""`, `"x"`, `"db"`, `"db~1"`, `"b"`, `"absent"`, `"stack"`, `"host.bridge"`, `"state"`, `"#out"`, `"a.b.c"`, `0`, `-1`, `true`, `false`,
	`"sync"`, `"move"`, `"migrate"`, `"forget"`, `"adopt"`, `"create"`, `"update"`, `"delete"`, `"wait"`,
	`[]`, `[null]`, `[{}]`, `["x"]`, `{}`, `{"x": null}`, `{"$ref": "nobody.id"}`, `{"$secret": "env.KEY"}`,
}

// spoil returns a document with the value at one of its places replaced.
func spoil(document any, place uint16, text string) []byte {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		value = text
	}
	tree := schema.ValueOf(document)
	var setters []func()
	var visit func(any)
	visit = func(node any) {
		switch node := node.(type) {
		case schema.Props:
			for _, key := range schema.SortedKeys(node) {
				setters = append(setters, func() { node[key] = value })
				visit(node[key])
			}
		case []any:
			for i := range node {
				setters = append(setters, func() { node[i] = value })
				visit(node[i])
			}
		}
	}
	visit(tree)
	setters[int(place)%len(setters)]()
	data, _ := schema.Encode(tree)
	return data
}

// addSeeds gives a fuzzer its inputs. It fails if the reader refuses nearly all, since nothing behind the reader would be tested.
func addSeeds(f *testing.F, accepts func(which uint8, place uint16, text string) bool) {
	const enough = 10
	accepted, random := 0, rand.New(rand.NewPCG(1, 1))
	for range map[bool]int{false: 300, true: 3000}[*exhaustive] {
		which, place, text := uint8(random.Uint32()), uint16(random.Uint32()), junk[random.IntN(len(junk))]
		f.Add(which, place, text)
		if accepted < enough && accepts(which, place, text) {
			accepted++
		}
	}
	if accepted < enough {
		f.Fatalf("the reader accepts only %d of the seeds", accepted)
	}
}

// Anyone can seal an edited plan. If the reader accepts it, nothing that takes a plan may panic.
func FuzzAcceptedPlan(f *testing.F) {
	s := newSimulation(f)
	s.apply(base)
	plans := []*schema.Plan{s.plan(planner.Input{Op: schema.OpDestroy}, false), s.plan(planner.Input{Op: schema.OpAbandon}, false)}
	for _, name := range []string{"update", "replace first", "migrate", "move", "absent"} {
		plans = append(plans, s.plan(planner.Input{Model: s.compile(scenarios[name].to), Undo: true}, false))
	}
	rules, err := policy.Load([]string{policy.Baseline}, policy.Options{})
	s.must(err)
	read := func(which uint8, place uint16, text string) *schema.Plan {
		return resealed(spoil(plans[int(which)%len(plans)], place, text))
	}
	addSeeds(f, func(which uint8, place uint16, text string) bool { return read(which, place, text) != nil })
	f.Fuzz(func(t *testing.T, which uint8, place uint16, text string) {
		plan := read(which, place, text)
		if plan == nil {
			return
		}
		found := analysis.Analyze(plan)
		errs := []error{render.Text(io.Discard, plan, true), render.Markdown(io.Discard, plan, found), render.HTML(io.Discard, plan, found)}
		for _, show := range []func(io.Writer, *schema.Plan) error{render.Dot, render.Mermaid} {
			errs = append(errs, show(io.Discard, plan))
		}
		for _, address := range render.Addresses(plan) {
			_ = render.Why(io.Discard, plan, address, false)
		}
		if verdict, err := rules.Review(plan, time.Now()); err == nil {
			for _, format := range policy.Formats() {
				errs = append(errs, verdict.Write(io.Discard, format))
			}
		}
		if err := joinErrors(errs...); err != nil {
			t.Fatal(err)
		}
		s.arm("", 0)
		_, _ = s.store.Exec(t.Context(), plan, Options{DryRun: true, Undo: planner.Undo})
		if len(s.calls) > 0 {
			t.Fatalf("a dry run called %s", outline(s.calls))
		}
	})
}

// resealed returns the plan in a file as if its digest were right, or nil if it is refused all the same.
func resealed(data []byte) *schema.Plan {
	var plan schema.Plan
	if schema.DecodeDocument(data, &plan) != nil || slices.Contains(slices.Concat(plan.Actions, plan.Undo), nil) ||
		slices.Contains(slices.Collect(maps.Values(plan.Resources)), nil) || plan.Seal() != nil || kinds.CheckPlan(&plan) != nil {
		return nil
	}
	return &plan
}

// An adoption document that the reader accepts gives a valid plan or an error.
func FuzzAcceptedAdoption(f *testing.F) {
	s := newSimulation(f)
	s.apply(base)
	state, err := s.store.Load(f.Context(), s.stack)
	s.must(err)
	sound := schema.Adoption{Format: schema.StateFormat, Abandoned: s.stack, Lineage: state.Lineage, Records: state.Records}
	model := s.compile(base)
	addSeeds(f, func(_ uint8, place uint16, text string) bool {
		_, err := kinds.ReadAdoption(spoil(sound, place, text))
		return err == nil
	})
	f.Fuzz(func(t *testing.T, undo uint8, place uint16, text string) {
		adoption, err := kinds.ReadAdoption(spoil(sound, place, text))
		if err != nil {
			return
		}
		if plan, err := planner.Plan(planner.Input{Model: model, Adoption: adoption, Undo: undo%2 == 0}); err == nil {
			if err := kinds.CheckPlan(plan); err != nil {
				t.Fatal(err)
			}
		}
	})
}
