package planner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// Where no order gives each resource its name, as in a swap, one object steps aside. If it can be renamed, it
// goes by way of a name of its own. If it is being replaced, it is deleted before its replacement is made.

var namePath = schema.Path{"name"}

// inTheWay returns the addresses of the resources that have to step aside, and do not yet.
func (o *ordering) inTheWay() []string {
	addresses := append(o.migratingPastNamesakes(), o.keptInTheWay()...)
	if len(addresses) > 0 {
		return addresses
	}
	stuck, cycles := o.inCycles(claimedAfter)
	broken := map[int]bool{}
	for i, h := range stuck {
		giver := h.giver.unit
		wouldHelp := h.giver.isName || len(giver.down) > 0
		if wouldHelp && !broken[cycles[i]] && o.canStepAside(giver) {
			addresses, broken[cycles[i]] = append(addresses, giver.address), true
		}
	}
	return addresses
}

func isAside(action *schema.Action) bool { return action.Part == schema.AsidePart }

// migratingPastNamesakes finds the objects that would arrive on a server under an old name which another has or takes there.
func (p *planning) migratingPastNamesakes() []string {
	migrating := slices.DeleteFunc(slices.Clone(p.units), func(u *unit) bool {
		return !slices.ContainsFunc(u.up, p.beginsMigration(u)) || !p.canStepAside(u)
	})
	if len(migrating) == 0 {
		return nil
	}
	claimants := map[string][]*unit{}
	for _, u := range p.units {
		claims := p.claimsOfHolding(p.holdingOf(u), nil)
		if u.want != nil {
			claims = append(claims, nameClaim(u.want, p.connectionOf(u.want)))
		}
		for _, c := range claims {
			claimants[c.key] = append(claimants[c.key], u)
		}
	}
	var addresses []string
	for _, u := range migrating {
		for _, form := range p.holdingOf(u).forms {
			onArrival := nameClaim(form, p.connectionOf(u.want)).key
			contested := slices.ContainsFunc(claimants[onArrival], func(other *unit) bool { return other != u })
			if contested && form.Name != u.want.Name {
				addresses = append(addresses, u.address)
			}
			claimants[onArrival] = append(claimants[onArrival], u)
		}
	}
	return addresses
}

// beginsMigration tells a unit's new migration from one that ends an interrupted one, whose name is safe at both ends.
func (p *planning) beginsMigration(u *unit) func(*schema.Action) bool {
	return func(action *schema.Action) bool {
		if !action.Crosses() || action.Part == schema.BackPart {
			return false
		}
		return u.record == nil || u.record.Moving == nil || !sameLocation(u.record.Moving.Connection, p.connectionOf(u.want))
	}
}

func (p *planning) canStepAside(u *unit) bool {
	switch {
	case u.want == nil, !u.record.HoldsObject(), u.leftOut, p.aside[u.address]:
		return false
	case len(u.down) > 0:
		return u.upFirst && !u.want.CreateBeforeDelete
	}
	return kinds.Get(u.want.Kind).Fields().Effect(namePath) != schema.Replaces
}

// asideName is the same in every plan, and no other object has it.
func asideName(record *schema.Record) string {
	sum := sha256.Sum256([]byte(cmp.Or(record.Token, record.ID)))
	return fmt.Sprintf("%s%x", schema.AsidePrefix, sum[:8])
}

// renameFromAside has a kind's rules plan the second of the two renames, with all that a rename takes.
func renameFromAside(u *unit, request *rules.Request) {
	request.Take("name")
	request.Changes = append(request.Changes, schema.Change{Path: namePath, From: asideName(u.record), To: u.want.Name})
}

// stepAside adds the first rename. It goes after the stop that a rename may take, and before all that needs the new name or server.
func (p *planning) stepAside(u *unit) {
	second := slices.IndexFunc(u.up, func(action *schema.Action) bool {
		return action.Verb != schema.Create && namePath.Overlaps(action.Changes)
	})
	if len(u.down) > 0 || second < 0 {
		return
	}
	rename, beginsMigration := u.up[second], p.beginsMigration(u)
	_, have := p.know(u)
	aside := *rename
	aside.Part, aside.Reason, aside.Details = schema.AsidePart, "another resource is in the way of its name, or needs the one that it has", nil
	aside.Changes = []schema.Change{{Path: namePath, From: have.Fields["name"], To: asideName(u.record)}}
	if have.Fields["name"] == u.want.Name {
		rename.Reason = "back to its own name"
	}

	var before, after []*schema.Action
	for _, action := range u.up[:second] {
		needsNewPlace := action.Verb == schema.Create || action.Guard.After == schema.Create || beginsMigration(action)
		if needsNewPlace || len(after) > 0 && action.Reaches() == "" {
			after = append(after, action)
		} else {
			before = append(before, action)
		}
	}
	before = append(before, &aside)
	if i := slices.IndexFunc(after, beginsMigration); i >= 0 {
		for _, action := range before {
			if !action.RecordOnly && !action.Crosses() {
				action.Connection = after[i].From
			}
		}
	}
	u.up = slices.Concat(before, after, u.up[second:])
	nameActions(u.actions())
}
