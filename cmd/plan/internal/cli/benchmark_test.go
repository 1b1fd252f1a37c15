package cli

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/plan/plan/testdata/bench/specs"
)

// BenchmarkCommand is there to be profiled. Each command works on 10,000 instances.
func BenchmarkCommand(b *testing.B) {
	b.Chdir(b.TempDir())
	run := func(b *testing.B, arguments string, stdout io.Writer) {
		var stderr bytes.Buffer
		if status := Run(strings.Fields(arguments), nil, stdout, &stderr); status != 0 {
			b.Fatalf("exit status %d: %s", status, &stderr)
		}
	}
	if err := os.WriteFile("spec.cue", []byte(specs.Flat.Spec(10_000)), 0o600); err != nil {
		b.Fatal(err)
	}
	var plan bytes.Buffer
	run(b, "compile spec.cue", &plan)
	if err := os.WriteFile("plan.json", plan.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	for _, arguments := range []string{"compile spec.cue", "show plan.json", "review plan.json --policy builtin:baseline"} {
		b.Run(strings.Fields(arguments)[0], func(b *testing.B) {
			for b.Loop() {
				run(b, arguments, io.Discard)
			}
		})
	}
}
