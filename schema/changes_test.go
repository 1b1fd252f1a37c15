package schema

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

// Paths are drawn from few keys, so that they often meet.
var (
	anyPath   = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 3), func(keys []string) Path { return keys })
	anyChange = rapid.Custom(func(t *rapid.T) Change {
		values := []any{nil, "text", Props{}, Props{"a": "inner"}}
		return Change{Path: anyPath.Draw(t, "path"), To: rapid.SampledFrom(values).Draw(t, "to")}
	})
)

func TestApplyMakesEachChangeInTurn(t *testing.T) {
	start := func() Props { return Props{"a": Props{"a": "1", "b": Props{"b": "2"}}, "c": "3"} }
	rapid.Check(t, func(t *rapid.T) {
		changes := rapid.SliceOfN(anyChange, 0, 6).Draw(t, "changes")
		want := start()
		for _, change := range changes {
			want = change.Path.With(want, change.To)
		}
		fields := start()
		if got := Apply(fields, changes); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if !reflect.DeepEqual(fields, start()) {
			t.Fatalf("the fields were edited: %v", fields)
		}
	})
}

func TestPathSetAgreesWithOverlaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		changes, path := rapid.SliceOfN(anyChange, 0, 4).Draw(t, "changes"), anyPath.Draw(t, "path")
		if got, want := ChangedPaths(changes).Overlaps(path), path.Overlaps(changes); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
