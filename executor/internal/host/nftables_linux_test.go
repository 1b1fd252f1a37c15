package host

import (
	"slices"
	"testing"
)

func TestAListingThatSkippedAnEntryIsRepeated(t *testing.T) {
	listings := [][]string{{"theirs", "last"}, {"ours", "last"}, {"ours", "last"}, {"ours", "last"}}
	got, err := whole(confirmed(func() ([]string, error) {
		next := listings[0]
		listings = listings[1:]
		return next, nil
	}))
	if err != nil || !slices.Contains(got, "ours") {
		t.Errorf("got %q, %v", got, err)
	}
}
