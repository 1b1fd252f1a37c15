package planner

import (
	"slices"

	"github.com/plan/plan/planner/internal/graph"
	"github.com/plan/plan/schema"
)

// batches are the groups in which one stack's members go down.
type batches struct {
	// The first batch waits for start, the present one for open, and the next for filling.
	start, open, filling graph.Node
	size                 int
}

// linkRolling lets the disruptive changes of each stack with a limit through in batches of that size.
func (o *ordering) linkRolling(order []graph.Node) {
	byStack, placed := map[string]*batches{}, map[*unit]bool{}
	batchesOf := func(stack string) *batches {
		if byStack[stack] == nil {
			start := o.junction(stack)
			byStack[stack] = &batches{start: start, open: start, filling: o.junction(stack)}
		}
		return byStack[stack]
	}
	for _, u := range o.units {
		if !u.leftOut && len(u.up) > 0 && len(u.want.MaxUnavailable) > 0 && u.isDown() {
			placed[u] = true
			for _, stack := range schema.SortedKeys(u.want.MaxUnavailable) {
				o.Link(o.chains[u].up.last, batchesOf(stack).start, recoveredFirst)
			}
		}
	}
	for _, node := range order {
		u, action := o.nodes[node].unit, o.nodes[node].action
		if action == nil || action.Impact == schema.Safe || placed[u] || len(u.up) == 0 {
			continue
		}
		placed[u] = true
		back := o.chains[u].up.last
		if u.upFirst {
			back = o.chains[u].down.last
		}
		for _, stack := range schema.SortedKeys(u.want.MaxUnavailable) {
			b := batchesOf(stack)
			if b.size == u.want.MaxUnavailable[stack] {
				b.open, b.filling, b.size = b.filling, o.junction(stack), 0
			}
			b.size++
			o.Link(b.open, node, rolling)
			o.Link(back, b.filling, graph.Firm)
		}
	}
}

// isDown reports whether a member may be out of service before the plan starts:
// a run has left it half done, or all that it needs is to be made or started.
func (u *unit) isDown() bool {
	if u.interrupted {
		return true
	}
	actions := u.actions()
	return !slices.ContainsFunc(actions, func(action *schema.Action) bool { return action.Impact != schema.Safe }) &&
		slices.ContainsFunc(actions, func(action *schema.Action) bool {
			return action.Verb == schema.Create || action.Verb == schema.Wait || action.Reaches() != ""
		})
}
