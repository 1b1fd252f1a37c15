package render

import (
	"slices"

	"github.com/plan/plan/schema"
)

// namedNeeds bounds the needs that are named for one action. Through a sync,
// each of many actions can need many, and naming them all would be quadratic.
const namedNeeds = 4

// A graph holds the edges between actions by index.
type graph struct {
	actions []*schema.Action
	needs   [][]int
	// nearest holds, for each action, up to namedNeeds+1 of the real actions that it directly follows.
	nearest [][]int
}

func newGraph(actions []*schema.Action) *graph {
	g := &graph{actions: actions, needs: make([][]int, len(actions)), nearest: make([][]int, len(actions))}
	index := make(map[string]int, len(actions))
	for i, action := range actions {
		for _, id := range action.Needs {
			need, earlier := index[id]
			if !earlier {
				continue
			}
			g.needs[i] = append(g.needs[i], need)
			behind := []int{need}
			if g.isSync(need) {
				behind = g.nearest[need]
			}
			for _, found := range behind {
				if len(g.nearest[i]) <= namedNeeds && !slices.Contains(g.nearest[i], found) {
					g.nearest[i] = append(g.nearest[i], found)
				}
			}
		}
		index[action.ID] = i
	}
	return g
}

func (g *graph) isSync(i int) bool { return g.actions[i].Verb == schema.Sync }

// withImpact returns the real actions of one impact, in plan order.
func (g *graph) withImpact(impact schema.Impact) []int {
	var found []int
	for i, action := range g.actions {
		if action.Impact == impact && !g.isSync(i) {
			found = append(found, i)
		}
	}
	return found
}

func countSyncs(actions []*schema.Action) (count int) {
	for _, action := range actions {
		if action.Verb == schema.Sync {
			count++
		}
	}
	return count
}

// after names the real actions that one waits for.
func (g *graph) after(i int) []string {
	ids := mapped(g.nearest[i], func(need int) string { return schema.Printable(g.actions[need].ID) })
	if len(ids) > namedNeeds {
		ids[namedNeeds] = "…"
	}
	return ids
}
