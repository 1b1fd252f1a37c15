package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"cuelang.org/go/cue/cuecontext"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/testdata/bench/specs"
)

// BenchmarkCompile measures each shape of spec beside its floor: CUE alone
// evaluating and exporting the same spec, with plain fields in place of #out.
func BenchmarkCompile(b *testing.B) {
	for _, shape := range specs.Instances {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d/plan", shape.Name, n), func(b *testing.B) {
				spec := shape.Spec(n)
				b.ReportAllocs()
				for b.Loop() {
					model, _, err := compiler.Compile([]string{"-"}, compiler.Options{Stdin: strings.NewReader(spec)})
					if err != nil || len(model.Resources) != n {
						b.Fatalf("want %d resources: %.500v", n, err)
					}
				}
			})
			b.Run(fmt.Sprintf("%s/%d/floor", shape.Name, n), func(b *testing.B) {
				spec := shape.Bare(n)
				b.ReportAllocs()
				for b.Loop() {
					if _, err := cuecontext.New().CompileString(spec).MarshalJSON(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
