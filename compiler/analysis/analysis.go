// Package analysis works out from a plan alone who can reach what, and what is used, before and after it.
// It may report a flow that something else would stop. What it cannot see, it lists as unknown.
package analysis

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
)

// platforms holds, for each that has machines, how to find what reaches them.
var platforms = []func(*scene){exposeOpenStack, exposeLXD, exposeDECORT}

// Analyze returns the whole analysis of a plan.
func Analyze(plan *schema.Plan) *schema.Analysis {
	before, after := scenesOf(plan)
	a := accessOf(plan, before, after)
	addUsage(a, plan, before, after)
	sortUnknown(a)
	return a
}

func accessOf(plan *schema.Plan, before, after *scene) *schema.Analysis {
	for _, expose := range platforms {
		expose(after)
		if before != after {
			expose(before)
		}
	}
	a := &schema.Analysis{Machines: map[string]schema.Machine{}, Ranges: map[string][]netip.Prefix{}, LacksBefore: lacksBefore(plan)}
	for _, s := range []*scene{before, after} {
		for address, m := range s.machines {
			a.Machines[address] = m.Machine
		}
		for address, ranges := range s.ranges {
			a.Ranges[address] = ranges
		}
	}
	compared := newComparer(before, after)
	for _, address := range schema.SortedKeys(a.Machines) {
		c := compared.of(address)
		for _, entry := range c.access {
			entry.To = address
			a.Access = append(a.Access, entry)
		}
		for _, unknown := range c.unknown {
			unknown.Address = address
			a.Unknown = append(a.Unknown, unknown)
		}
	}
	if a.LacksBefore {
		a.Unknown = append(a.Unknown, schema.Unknown{
			Address: "stack:" + plan.Stack, New: true,
			Reason: "the plan is of an earlier release, and does not say how things stood before it",
		})
	}
	sortUnknown(a)
	return a
}

func sortUnknown(a *schema.Analysis) {
	slices.SortStableFunc(a.Unknown, func(x, y schema.Unknown) int { return cmp.Compare(x.Address, y.Address) })
}

func lacksBefore(plan *schema.Plan) bool {
	return plan.Context == nil && plan.Basis.Serial > 0 && len(plan.Actions) > 0
}
