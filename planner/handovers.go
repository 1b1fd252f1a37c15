package planner

import (
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/graph"
	"github.com/plan/plan/schema"
)

// Whoever takes a claim waits for whoever lets go of it. Where that is a cycle, as in a swap, the givers
// let go in actions of their own, ahead of all that they wait for. For names, see aside.go.

// A handover is a claim that one unit takes, and that another may have until the plan has made it let go.
type handover struct{ giver, taker stake }

func (p *planning) handovers() []handover {
	busy := slices.DeleteFunc(slices.Clone(p.units), func(u *unit) bool { return len(u.down)+len(u.up) == 0 })
	given := stakes{}
	var taken []stake
	for _, u := range busy {
		lost, gained := p.exchangeOf(u)
		given.add(u, lost...)
		for _, c := range gained {
			taken = append(taken, stake{c, u})
		}
	}
	var handovers []handover
	for _, taker := range taken {
		for _, giver := range given.meeting(taker.claim) {
			h := handover{giver, taker}
			// A replacement that is made first takes over from its own predecessor.
			succeedsItself := taker.unit.upFirst && !taker.isName && !h.isShared()
			if giver.unit != taker.unit || succeedsItself {
				handovers = append(handovers, h)
			}
		}
	}
	return p.withoutSharing(handovers)
}

// exchangeOf returns what a unit lets go of, and what it needs others to have let go of.
func (p *planning) exchangeOf(u *unit) (lost, gained []claim) {
	holding := p.holdingOf(u)
	held, wanted := p.claimsOfHolding(holding, p.usedAfter(u)), []claim(nil)
	if len(u.up) > 0 {
		wanted = p.wantedClaims(u)
	}
	before, after := stakes{}, stakes{}
	before.add(u, held...)
	after.add(u, wanted...)
	inPlace := len(u.down) == 0
	for _, c := range held {
		switch {
		case inPlace && after.has(u, c):
		case c.Hold != schema.LentHold:
			lost = append(lost, c)
		case inPlace: // a deletion waits for its users anyway
			gained = append(gained, c)
		}
	}
	for _, c := range wanted {
		hasIt := holding.certain && before.has(u, c) && (c.isName || !u.upFirst)
		if !hasIt && c.Hold != schema.LentHold {
			gained = append(gained, c)
		}
	}
	return lost, gained
}

func (h handover) isShared() bool {
	return h.giver.Hold == schema.SharedHold || h.taker.Hold == schema.SharedHold
}

// withoutSharing drops the handovers of what several resources are meant to have at once.
func (p *planning) withoutSharing(handovers []handover) []handover {
	if !slices.ContainsFunc(handovers, handover.isShared) {
		return handovers
	}
	wanted := stakes{}
	for _, u := range p.units {
		wanted.add(u, p.wantedClaims(u)...)
	}
	return slices.DeleteFunc(handovers, func(h handover) bool {
		sharesIt := func(other stake) bool { return other.unit != h.taker.unit && other.Hold == schema.SharedHold }
		return h.isShared() && slices.ContainsFunc(wanted.meeting(h.taker.claim), sharesIt)
	})
}

// linkHandovers makes a resource that takes a name or the like wait for each that may have to give it up.
func (o *ordering) linkHandovers() {
	o.handovers = o.planning.handovers()
	for _, h := range o.handovers {
		o.Link(o.release(h), o.takeover(h), h.strength())
	}
	o.linkKept()
}

// release returns the node after which the giver no longer has the claim.
func (o *ordering) release(h handover) graph.Node {
	u, c := h.giver.unit, o.chains[h.giver.unit]
	stop := slices.IndexFunc(u.down, func(action *schema.Action) bool { return action.Verb == schema.Stop })
	setsItAside := func(action *schema.Action) bool { return isAside(action) && h.giver.Path.Overlaps(action.Changes) }
	switch {
	case h.giver.EndsAtStop && stop >= 0:
		return c.down.first + graph.Node(stop)
	case len(u.down) > 0:
		return c.down.last
	case slices.ContainsFunc(u.up, setsItAside):
		return c.aside.last
	default:
		return c.up.last
	}
}

// takeover returns the first node that needs the claim to be free.
func (o *ordering) takeover(h handover) graph.Node {
	if h.taker.Hold == schema.LentHold { // to step aside is to withdraw the loan
		return o.chains[h.taker.unit].up.first
	}
	return o.chains[h.taker.unit].arrival
}

func (h handover) strength() graph.Strength {
	switch {
	case h.giver.isName:
		return namedAfter
	case h.isShared():
		return overlapAvoided
	}
	return claimedAfter
}

// inCycles returns the handovers that no order allows, among edges of at least that strength, each with a number for its cycle.
func (o *ordering) inCycles(weakest graph.Strength) (handovers []handover, cycles []int) {
	if len(o.handovers) == 0 {
		return nil, nil
	}
	components := o.Components(weakest)
	for _, h := range o.handovers {
		if cycle := components[o.release(h)]; cycle == components[o.takeover(h)] && h.strength() >= weakest {
			handovers, cycles = append(handovers, h), append(cycles, cycle)
		}
	}
	return handovers, cycles
}

// releaseInCycles makes the givers of each cycle let go first, where they can, and reports whether any does.
func (o *ordering) releaseInCycles() bool {
	stuck, _ := o.inCycles(overlapAvoided)
	byGiver := map[*unit][]handover{}
	for _, h := range stuck {
		if !h.giver.isName && o.canRelease(h.giver.unit) {
			byGiver[h.giver.unit] = append(byGiver[h.giver.unit], h)
		}
	}
	for _, u := range o.units {
		if len(byGiver[u]) > 0 {
			o.releaseFirst(u, byGiver[u])
		}
	}
	return len(byGiver) > 0
}

// canRelease reports whether a unit's object stays where it is, and has rules for letting go.
func (p *planning) canRelease(u *unit) bool {
	changesRunStatesOnly := p.Op == schema.OpSuspend || p.Op == schema.OpResume
	staysPut := len(u.down) == 0 && u.record.HoldsObject() && !p.inherited[u.origin] && !u.does(schema.Create) && !u.does(schema.Migrate)
	return staysPut && !changesRunStatesOnly && rulesOf(u.want.Kind).Release != nil
}

// releaseFirst plans a unit's update anew, by way of a form that lacks what it hands over.
func (p *planning) releaseFirst(u *unit, handovers []handover) {
	var claims []schema.Claim
	var things, takers []string
	for _, h := range handovers {
		claims, takers = append(claims, h.giver.Claim), append(takers, h.taker.unit.address)
		if len(claims) == 1 || !slices.Equal(claims[len(claims)-2].Path, h.giver.Path) {
			things = append(things, h.giver.What)
		}
	}
	list := func(words []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), ", ")
	}

	_, have := p.know(u)
	u.up = slices.DeleteFunc(u.up, func(action *schema.Action) bool { return !action.RecordOnly && action.Verb != schema.Adopt })
	steps := rulesOf(u.want.Kind).Release(p.request(u, have), claims)
	between := *have
	var released []schema.Change
	for i, step := range steps {
		if state := (schema.Path{schema.StateField}); state.Overlaps(step.Changes) {
			between.Status, _ = step.Changes[0].To.(string)
			continue
		}
		steps[i].Part, steps[i].Reason = schema.AsidePart, "lets go of "+list(things)+" first, for "+list(takers)
		released = append(released, step.Changes...)
	}
	p.addUp(u, steps, have, "")

	between.Fields = schema.Apply(have.Fields, released)
	between.Recorded = have.Recorded.WithFields(schema.Apply(have.Recorded.Fields(), released))
	request, wanted := p.request(u, &between), u.want.Fields()
	before := schema.Revert(wanted, p.compare(u, have, p.observedAtRecord(u)).inPlace)
	request.Changes, request.HasLetGo = schema.Diff(schema.Apply(before, released), wanted), true
	p.addUp(u, p.update(u, request), &between, "")
	if p.aside[u.address] {
		p.stepAside(u)
	}
	nameActions(u.actions())
}

// refuseDeadlocks reports the handovers that would fail in any order.
func (o *ordering) refuseDeadlocks() {
	stuck, _ := o.inCycles(claimedAfter)
	reported := map[[2]string]bool{}
	for _, h := range stuck {
		giver, taker := h.giver.unit, h.taker.unit
		sole := !h.giver.isName && h.giver.Hold == schema.SoleHold && (h.taker.Hold == schema.SoleHold || h.taker.Hold == schema.LentHold)
		field := [2]string{taker.address, h.taker.Path.String()}
		if !sole || o.Op != schema.OpApply || reported[field] || !o.holdingOf(giver).certain {
			continue
		}
		reported[field] = true
		report := taker.report().Error
		if _, surely := h.giver.Meets(h.taker.Claim); !surely { // a cluster may keep them apart
			report = taker.report().Warn
		}
		if giver == taker {
			report(schema.Path{"createBeforeDelete"}, "the old object and its replacement cannot both have "+h.giver.What, "drop createBeforeDelete")
		} else {
			report(h.taker.Path, "has to wait until "+giver.address+" has let go of "+h.giver.What+", and that has to wait for this",
				"first apply a spec in which "+giver.address+" does not have it")
		}
	}
}
