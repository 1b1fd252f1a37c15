package rules

import (
	"cmp"
	"slices"

	"github.com/plan/plan/schema"
)

// A Transition is one call that changes an object's run state.
type Transition struct {
	Verb     schema.Verb
	From, To string
	Impact   schema.Impact
}

// Transitions are a kind's state machine. Of two equally short ways, the earlier is taken.
type Transitions []Transition

// Steps returns the shortest way from one run state to another; none if to is
// "present" or there is no way. From "", any state, it returns the conditional
// steps of every way, in an order that works for each.
func (ts Transitions) Steps(from, to string) []Step {
	next, distance := ts.toward(to)
	var way []Transition
	if from == "" {
		for _, t := range ts {
			if next[t.From] == t {
				way = append(way, t)
			}
		}
		slices.SortStableFunc(way, func(a, b Transition) int { return cmp.Compare(distance[b.From], distance[a.From]) })
	}
	for at := from; distance[at] > 0; at = next[at].To {
		way = append(way, next[at])
	}

	var steps []Step
	for _, t := range way {
		if last := len(steps) - 1; last >= 0 && steps[last].Verb == t.Verb && steps[last].Changes[0].To == t.To {
			steps[last].From = append(steps[last].From, t.From)
			steps[last].Changes[0].From = nil
			continue
		}
		steps = append(steps, Step{
			Verb: t.Verb, Impact: t.Impact, From: []string{t.From}, Conditional: from == "",
			Changes: []schema.Change{{Path: schema.Path{schema.StateField}, From: t.From, To: t.To}},
		})
	}
	return steps
}

// toward returns, for each state that can reach the goal, its first transition and the length of its way.
func (ts Transitions) toward(goal string) (next map[string]Transition, distance map[string]int) {
	next, distance = map[string]Transition{}, map[string]int{goal: 0}
	for length, grew := 0, true; grew; length++ {
		grew = false
		for _, t := range ts {
			_, done := distance[t.From]
			if left, reaches := distance[t.To]; reaches && left == length && !done {
				next[t.From], distance[t.From], grew = t, length+1, true
			}
		}
	}
	return next, distance
}
