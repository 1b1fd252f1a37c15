package policy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheIndexOfWildcardsMissesNoMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var waivers []*Waiver
		for _, address := range rapid.SliceOf(rapid.StringMatching(`[ab/]{0,2}(\*\*?[ab/]{0,2}){1,2}`)).Draw(t, "patterns") {
			waivers = append(waivers, &Waiver{Address: address, pattern: addressPattern(address)})
		}
		address := rapid.StringMatching(`[ab/]{1,5}`).Draw(t, "address")
		misses := func(waiver *Waiver) bool { return !waiver.pattern.MatchString(address) }
		got := slices.DeleteFunc(indexWildcards(waivers).candidates(address), misses)
		if want := slices.DeleteFunc(slices.Clone(waivers), misses); !slices.Equal(got, want) {
			t.Fatalf("found %d of the %d waivers that match", len(got), len(want))
		}
	})
}
