package policy

import (
	"cmp"
	"slices"
	"strings"
)

// A wildcardIndex finds the waivers whose pattern may match an address, without trying each.
// It files a waiver under the rarest piece of text between its wildcards, which any match has in it.
type wildcardIndex struct {
	waivers []*Waiver
	byPiece map[string][]int // positions in waivers
	lengths map[int]bool     // of the pieces
}

func indexWildcards(waivers []*Waiver) wildcardIndex {
	uses := map[string]int{}
	for _, waiver := range waivers {
		for piece := range strings.SplitSeq(waiver.Address, "*") {
			uses[piece]++
		}
	}
	uses[""] = 1 + len(waivers) // every address has it
	index := wildcardIndex{waivers: waivers, byPiece: map[string][]int{}, lengths: map[int]bool{}}
	for i, waiver := range waivers {
		rarest := slices.MinFunc(strings.Split(waiver.Address, "*"), func(a, b string) int { return cmp.Compare(uses[a], uses[b]) })
		index.byPiece[rarest], index.lengths[len(rarest)] = append(index.byPiece[rarest], i), true
	}
	return index
}

// candidates returns, in their order, at least the waivers that match one of the texts.
func (x wildcardIndex) candidates(texts ...string) []*Waiver {
	var positions []int
	for _, text := range texts {
		for length := range x.lengths {
			for start := 0; start+length <= len(text); start++ {
				positions = append(positions, x.byPiece[text[start:start+length]]...)
			}
		}
	}
	slices.Sort(positions)
	var waivers []*Waiver
	for _, i := range slices.Compact(positions) {
		waivers = append(waivers, x.waivers[i])
	}
	return waivers
}
