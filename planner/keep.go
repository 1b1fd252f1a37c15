package planner

import (
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
)

// A stage cannot show that a machine starts. So the old one only steps aside: it stops, gives up its name
// and its claims, and is deleted once the new one is up. Until then, another plan can bring it back.

// keepOld turns the teardown of a machine that is deleted before its replacement is made into that.
func (p *planning) keepOld(u *unit, have *rules.Object, reason string) {
	old, last := u.record.Resource, len(u.down)-1
	losesDataLast := slices.IndexFunc(u.down, (*schema.Action).Deletes) == last
	mayFailLater := len(u.up) > 1 && canBeTried(old.Kind) && old.Kind == u.want.Kind // than its create
	if !p.mayStage(u) || !mayFailLater || !losesDataLast || p.aside[u.address] {
		return
	}
	deletion := u.down[last]
	u.down = u.down[:last]
	p.addDown(u, p.stepsAside(u, have), have, reason)
	if u.key == u.address || schema.AddressOf(u.key) != u.address {
		move := p.action(u, old, p.spareKey(u.address), rules.Step{Verb: schema.Move, Reason: "kept until its replacement is up"})
		move.From, move.RecordOnly, move.Connection = u.key, true, ""
		u.down, u.key = append(u.down, move), move.Key()
	}
	u.keptAfter = u.down[len(u.down)-1]
	deletion.Resource, deletion.Record = u.address, u.key
	u.down = append(u.down, deletion)
}

// keptName is the same in every plan, shows whose it is, and is as short as a host name has to be.
func keptName(record *schema.Record) string {
	name, unique := record.Resource.Name, strings.TrimPrefix(asideName(record), schema.AsidePrefix)[:8]
	return schema.AsidePrefix + name[:min(len(name), 48)] + "-" + unique
}

func (p *planning) stepsAside(u *unit, have *rules.Object) []rules.Step {
	name := have.Fields["name"]
	if name == keptName(u.record) {
		name = u.record.Resource.Name
	}
	steps := []rules.Step{{Verb: schema.Rename, Changes: []schema.Change{{Path: namePath, From: name, To: keptName(u.record)}}}}

	var lasting []schema.Claim
	form := u.record.Resource.WithFields(have.Fields)
	for _, used := range [][]*schema.Resource{p.usedBefore(u), p.usedAfter(u)} {
		for _, c := range p.claimsOf(form, u.record.Connection, used) {
			if !c.isName && !c.EndsAtStop {
				lasting = append(lasting, c.Claim)
			}
		}
	}
	stopped := *have
	stopped.Status = rules.Stopped
	request := p.request(u, &stopped)
	request.Replacing = true
	steps = append(steps, rulesOf(form.Kind).Release(request, lasting)...)
	for i := range steps {
		steps[i].Part, steps[i].From = schema.AsidePart, nil
	}
	return steps
}

// keepsOld reports whether a unit's old object steps aside for its replacement.
func (u *unit) keepsOld() bool { return u.keptAfter != nil }

// splitDown returns the actions of down that come before the new object is made, and those that come once it is up.
func (u *unit) splitDown() (before, after []*schema.Action) {
	if !u.keepsOld() {
		return u.down, nil
	}
	end := slices.Index(u.down, u.keptAfter) + 1
	return u.down[:end], u.down[end:]
}

// linkKept makes what a kept object still uses outlast it.
func (o *ordering) linkKept() {
	if !slices.ContainsFunc(o.units, (*unit).keepsOld) {
		return
	}
	leaving := map[string][]*unit{} // by recorded address
	for _, u := range o.units {
		if kind := u.resource().Kind; len(u.down) > 0 && !isMachine(u.resource()) && !rulesOf(kind).MovesUnused {
			leaving[schema.AddressOf(u.origin)] = append(leaving[schema.AddressOf(u.origin)], u)
		}
	}
	for _, u := range o.units {
		for _, address := range recordedEdges(u.record) {
			for _, used := range leaving[address] {
				if u.keepsOld() && used.resource().Platform() == u.want.Platform() {
					o.Link(o.chains[u].up.last, o.chains[used].down.first, dependantFirst)
				}
			}
		}
	}
}

// keptInTheWay returns the addresses whose old objects cannot be kept: the new ones need something that is made only once those are gone.
func (o *ordering) keptInTheWay() (addresses []string) {
	if !slices.ContainsFunc(o.units, (*unit).keepsOld) {
		return nil
	}
	components := o.Components(dependantFirst)
	for _, u := range o.units {
		if c := o.chains[u]; u.keepsOld() && components[c.arrival] == components[c.up.last] {
			addresses = append(addresses, u.address)
		}
	}
	return addresses
}

// returns lists what an undo takes to bring back the objects that the plan keeps aside.
func (p *planning) returns() (actions []*schema.Action) {
	for _, u := range p.units {
		if u.leftOut || !u.keepsOld() {
			continue
		}
		add := func(key, name string, step rules.Step) {
			action := *u.up[0]
			if key != u.address {
				action.Record = key
			}
			action.Name, action.Reason = name, step.Reason
			action.ID, action.Verb, action.Impact, action.Changes = key+":"+string(step.Verb)+":"+schema.BackPart, step.Verb, step.Impact, step.Changes
			action.Cause, action.Conditional = schema.CauseRecovery, true
			action.Needs, action.Guard, action.Details, action.Differs, action.Empty = []string{}, schema.Guard{}, nil, nil, false
			action.Teardown, action.Replacement = step.Verb == schema.Stop || step.Verb == schema.Delete, false
			actions = append(actions, &action)
		}
		if !u.isForcedByFields() { // otherwise the undo lists these for a replacement of its own
			const reason = "the new one makes way for the old one"
			add(u.address, u.want.Name, rules.Step{Verb: schema.Stop, Impact: schema.Disruptive, Reason: reason})
			add(u.address, u.want.Name, rules.Step{Verb: schema.Delete, Impact: schema.Destructive, Reason: reason})
		}
		reason := "if the old one is still kept, it comes back as " + u.address + " with its data, and none is made anew"
		for _, verb := range []schema.Verb{schema.Rename, schema.Update} {
			var back []schema.Change
			for _, change := range p.changesAside(u, verb) {
				if !change.Path.Overlaps(back) {
					back = append(back, schema.Change{Path: change.Path, From: change.To, To: change.From, Cause: schema.CauseRecovery})
				}
			}
			if len(back) > 0 {
				add(u.key, keptName(u.record), rules.Step{Verb: verb, Impact: schema.Disruptive, Changes: back, Reason: reason})
			}
		}
	}
	return actions
}

// changesAside returns what a verb changes as a unit's old object steps aside, in this plan or in the run that has kept it.
func (p *planning) changesAside(u *unit, verb schema.Verb) (changes []schema.Change) {
	for _, action := range u.down {
		if isAside(action) && action.Verb == verb {
			changes = append(changes, action.Changes...)
		}
	}
	if verb == schema.Update && p.hasKeptObject(u) {
		for _, attempt := range u.record.Attempts {
			changes = append(changes, schema.Diff(u.record.Resource.Props, attempt.Props)...)
		}
	}
	return changes
}
