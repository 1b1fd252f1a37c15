package driver

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAMarkLeavesAnyDescriptionWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Description{
			Text: rapid.StringMatching(`([a \n/]|\[plan:|\[plan:x/y\]|\]| replaced)*`).Draw(t, "text"),
			Mark: "lineage/token", Note: rapid.SampledFrom([]string{"", "replaced"}).Draw(t, "note"),
		}
		if got := ParseDescription(want.String()); got != want {
			t.Fatalf("got %#v, want %#v", got, want)
		}
	})
}

func TestTextThatOnlyResemblesAMarkIsText(t *testing.T) {
	for _, text := range []string{"", "[plan:]", "[plan:x]", "[plan:x/]", "a[plan:x/y]", "[plan:x/y] b", "[plan:x/y"} {
		if got := ParseDescription(text); got != (Description{Text: text}) {
			t.Errorf("%q reads as %#v", text, got)
		}
	}
}
