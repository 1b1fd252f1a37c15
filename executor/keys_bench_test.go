package executor

import (
	"fmt"
	"io"
	"testing"

	"github.com/plan/plan/compiler/analysis"
	"github.com/plan/plan/planner"
	"github.com/plan/plan/planner/render"
	"github.com/plan/plan/schema"
)

// BenchmarkUpdateKeys compiles, shows and runs an update of every key of one resource.
// The time for each key should not grow with their number.
func BenchmarkUpdateKeys(b *testing.B) {
	for _, value := range []struct{ name, text string }{{"plain", "text"}, {"reference", "${{ db.ipv4 }}"}, {"secret", "${{ secret.env.KEY }}"}} {
		for _, keys := range []int{1250, 5000} {
			b.Run(fmt.Sprint(value.name, "/", keys), func(b *testing.B) { benchmarkUpdateKeys(b, keys, value.text) })
		}
	}
}

// quiet drops the simulation's log, which a benchmark would always print.
type quiet struct{ *testing.B }

func (quiet) Logf(string, ...any) {}

func benchmarkUpdateKeys(b *testing.B, keys int, value string) {
	b.Setenv("KEY", markerSecret)
	version := 0
	nextSpec := func() spec {
		version++
		config := map[string]string{}
		for key := range keys {
			config[fmt.Sprint("user.key", key)] = fmt.Sprintf("%s %d", value, version)
		}
		return spec{"db": base["db"], "app": {Connection: "a", Source: "one", Config: config}}
	}
	s := newSimulation(quiet{b})
	s.apply(nextSpec())
	b.ReportAllocs()
	for b.Loop() {
		plan := s.plan(planner.Input{Model: s.compile(nextSpec()), Undo: true}, true)
		s.must(render.Text(io.Discard, plan, false))
		s.must(render.Markdown(io.Discard, plan, analysis.Analyze(plan)))
		outcome, err := s.exec(plan, "", 0)
		s.must(err)
		if outcome.Actions[schema.Done] != 1 || len(plan.Actions[0].Changes) != keys {
			b.Fatalf("want one update of %d keys, got %s", keys, outline(plan.Actions))
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*keys), "µs/key")
}
