package planner

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// addUses tells a machine's rules what it still waits for, and what the plan does to the objects that it takes settings from.
func (p *planning) addUses(u *unit, request *rules.Request) {
	if kinds.Get(u.want.Kind).Pending == nil {
		return
	}
	if have := request.Have; have.Recorded != nil {
		asKnown := *u.record
		asKnown.Status, asKnown.Facts = have.Status, have.Facts
		request.Pending = kinds.Pending(&asKnown, p.records)
	}
	for _, address := range u.want.DependsOn {
		if used := p.wanted[address]; used != nil && used.want.Kind != u.want.Kind {
			p.decide(used)
			request.Used = append(request.Used, used.asUsed())
		}
	}
	for _, address := range recordedEdges(u.record) {
		if record := p.records[address]; record.HoldsObject() && !slices.Contains(u.want.DependsOn, address) {
			request.Used = append(request.Used, rules.Used{Kind: record.Resource.Kind, Before: record.Resource.Fields()})
		}
	}
}

func (u *unit) asUsed() rules.Used {
	used := rules.Used{Kind: u.want.Kind, Before: u.want.Fields(), After: u.want.Fields()}
	for _, action := range u.up {
		if !action.RecordOnly && action.Verb != schema.Create {
			used.Before, used.Unsure = schema.Revert(used.Before, action.Changes), used.Unsure || action.Conditional
		}
	}
	return used
}

// update returns the steps of a kind that bring an object which exists to what is wanted.
func (p *planning) update(u *unit, request *rules.Request) []rules.Step {
	p.addUses(u, request)
	if p.aside[u.address] {
		renameFromAside(u, request)
	}
	return rulesOf(u.want.Kind).Update(request)
}
