package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// replace deletes a unit's object and makes a new one, because of the forcing changes or on request.
func (p *planning) replace(u *unit, existence presence, have *rules.Object, forcing []schema.Change) {
	if p.inherited[u.origin] {
		refuseToAdopt(u, forcing)
		return
	}
	reason := "replaced on request"
	if p.undoing != nil {
		reason = "replaced: " + p.rollbackReason()
	}
	if creationFailed(u, have) {
		reason = "replaced: its creation failed"
	} else if len(forcing) == 1 && forcing[0].Cause == schema.CauseDependency {
		reason = "replaced: it goes with its " + forcing[0].Field()
	} else if len(forcing) == 1 && forcing[0].IsTrigger() {
		reason = "replaced: " + triggerReason(forcing[0])
	} else if len(forcing) > 0 {
		paths := make([]string, len(forcing))
		for i, change := range forcing {
			paths[i] = change.Path.String()
		}
		reason = "replaced: " + strings.Join(paths, ", ") + " cannot change in place"
	}
	if !p.mayReplace(u, forcing, "a replacement", "deletes the object") {
		return
	}

	old, connection := u.record.Resource, p.connectionOf(u.want)
	namesakes := kinds.Identity(old, u.record.Connection) == kinds.Identity(u.want, connection)
	needsPassingName := namesakes && u.want.CreateBeforeDelete && !kinds.Get(old.Kind).SharesNames && p.Op == schema.OpApply && !neverMade(u.record)
	switch retained := p.retains(u); {
	case namesakes && retained:
		u.report().Error(schema.Path{"retain"}, "the old object stays, so its replacement cannot have its name", "give the resource a new name as well")
		return
	case needsPassingName && !canBeTried(old.Kind):
		u.report().Error(schema.Path{"createBeforeDelete"}, "two of "+old.Kind+" cannot have one name", "give the resource a new name as well, or drop createBeforeDelete")
		return
	}
	if observed := p.observedAtWanted(u); p.Live != nil && observed != nil && observed.Exists && !observed.Ours {
		u.report().Error(schema.Path{"name"}, "the name of the replacement is taken", "choose another name")
		return
	}

	var afterTrial []rules.Step
	if needsPassingName {
		afterTrial = p.trialSteps(u)
	}
	u.upFirst = afterTrial != nil || p.createsFirst(u, namesakes)
	if u.upFirst {
		p.setAside(u, "kept until its replacement is ready")
	}
	p.tearDown(u, existence, have, reason, true)
	request := p.request(u, nil)
	request.Replacing, request.Other = true, cmp.Or(p.givenUpFor(u), old)
	if p.serverChangeOf(u) == sameServer && !p.retains(u) {
		request.Predecessor = have
	}
	p.create(u, request, reason)
	showOldValues(u.up, forcing)
	if afterTrial != nil {
		p.endTrial(u, afterTrial, reason)
	}
	p.keepOld(u, have, reason)
}

// createsFirst reports whether the new object is made while the old one is still there.
func (p *planning) createsFirst(u *unit, namesakes bool) bool {
	old, kind := u.record.Resource, rulesOf(u.record.Resource.Kind)
	if p.aside[u.address] {
		return false
	}
	if namesakes {
		return u.want.CreateBeforeDelete && kinds.Get(old.Kind).SharesNames
	}
	// On another server nothing is in the way, and what uses the old object needs the new one before it can let go.
	change := p.serverChangeOf(u)
	elsewhere := change == otherServer || change == maybeOtherServer && old.Name != u.want.Name
	overlaps := old.Kind == u.want.Kind && kind.Overlaps(old, u.want)
	return u.want.CreateBeforeDelete || elsewhere || overlaps
}

// mayReplace reports whether the object may be lost. The errors call that what, and say its cost.
func (p *planning) mayReplace(u *unit, forcing []schema.Change, what, cost string) bool {
	if p.protects(u) {
		var path schema.Path
		if len(forcing) > 0 {
			path = forcing[0].Path
		}
		u.report().Error(path, "needs "+what+", and the resource is protected", "set protect: false and exec that change first")
		return false
	}
	if u.want.AllowReplace || p.isDisposable(u) && !u.want.NeverReplace || neverMade(u.record) || p.Op == schema.OpRollback || named(p.Replace, u.address) {
		return true
	}
	for _, change := range forcing {
		hint := "undo the edit, or set allowReplace: true, or compile once with --replace " + u.address + p.disposableHint(u)
		field := kinds.Get(u.want.Kind).Fields().Get(change.Field())
		mayHaveItAlready := field != nil && field.Reported && change.From == nil && u.record.Facts[field.Name] == "" && p.Live == nil
		if mayHaveItAlready {
			hint = "if the object has this value already, compile with --live; otherwise " + hint
		}
		edit := "changing " + schema.Describe(change.From) + " to " + schema.Describe(change.To)
		if parentIsReplaced := schema.Equal(change.From, change.To); parentIsReplaced {
			edit = schema.Describe(change.To) + " is replaced, so this too"
		}
		u.report().Error(change.Path, edit+" needs "+what+", which "+cost, hint)
	}
	return false
}

// showOldValues lets a creation show what the fields that force it were.
func showOldValues(up []*schema.Action, forcing []schema.Change) {
	if len(up) == 0 {
		return
	}
	create := up[0]
	create.Changes = slices.Clone(create.Changes)
	positions := make(map[string]int, len(create.Changes))
	for i, change := range create.Changes {
		positions[change.Path.String()] = i
	}
	for _, change := range forcing {
		if i, listed := positions[change.Path.String()]; listed {
			create.Changes[i].From = change.From
		} else if change.Field() != "kind" {
			create.Changes = append(create.Changes, change)
		}
	}
}

// checkContents refuses to delete an object, such as a project, that holds another which the plan keeps.
func (p *planning) checkContents() {
	deletes := func(u *unit) bool { return !u.leftOut && u.record.HoldsObject() && u.does(schema.Delete) }
	deleted := map[string]*unit{} // by recorded address
	for _, u := range p.units {
		if deletes(u) {
			deleted[schema.AddressOf(u.origin)] = u
		}
	}
	for _, u := range p.units {
		if !u.record.HoldsObject() || deletes(u) {
			continue
		}
		for _, address := range u.record.Resource.DependsOn {
			container := deleted[address]
			switch {
			case container == nil || !isInside(u.record, container.record):
			case u.want == nil:
				u.leaveInside(container)
			case sameLocation(u.record.Connection, p.connectionOf(u.want)):
				u.report().Error(nil, "is inside "+container.address+", which this plan deletes", "keep "+container.address+" as it is, or first take this out of it")
			}
		}
	}
}

// leaveInside says that a built-in object, which cannot be deleted by itself, goes with the one that holds it.
func (u *unit) leaveInside(container *unit) {
	if resource := u.record.Resource; resource.Name != kinds.Get(resource.Kind).BuiltIn {
		return
	}
	u.goesWithContainer = true
	for _, action := range u.down {
		action.Reason = "it is deleted with " + container.address
	}
}

// isInside reports whether a record has the object of another as its parent, or its connection names that.
func isInside(record, container *schema.Record) bool {
	field := parentField(record.Resource, container.Resource)
	return field != nil && field.Scopes || slices.ContainsFunc(kinds.Platform(record.Connection.Kind).Uses(record.Connection), func(use schema.Use) bool {
		return use.Kind == container.Resource.Kind && use.Name == container.Resource.Name
	})
}

// checkSources refuses to make an object from one that the plan has deleted by then, or from a part of one.
func (p *planning) checkSources() {
	deleted := map[string]*unit{} // by identity
	for _, u := range p.units {
		if !u.leftOut && u.record.HoldsObject() && !isStaged(u.record) && u.does(schema.Delete) {
			deleted[kinds.Identity(u.record.Resource, u.record.Connection)] = u
		}
	}
	if len(deleted) == 0 || p.undoing != nil {
		return
	}
	for _, u := range p.units {
		if u.want == nil || !u.does(schema.Create) {
			continue
		}
		kind, connection := kinds.Get(u.want.Kind), p.connectionOf(u.want)
		for _, use := range kind.Uses(u.want, connection) {
			if use.Kind != u.want.Kind || kind.Fields().Effect(use.Path) != schema.Replaces {
				continue
			}
			source := deleted[kinds.Identity(&schema.Resource{Kind: use.Kind, Name: use.Name}, connection)]
			if source != nil && u.outlives(source, use) {
				u.report().Error(use.Path, fmt.Sprintf("this plan deletes %s %q before anything can be made from it", use.Kind, use.Name),
					"make the new object under another name first, and delete the old one with a later plan")
			}
		}
	}
}

// outlives reports whether a unit's new object is made only once the source that it names is gone.
func (u *unit) outlives(source *unit, use schema.Use) bool {
	if source == u {
		return !u.upFirst
	}
	waitsForIt := source.want != nil && source.want.Name == use.Name
	namesPart := use.Path.Lookup(u.want.Props) != use.Name
	return waitsForIt && (source.want.State == schema.Absent || namesPart)
}

// checkUsers refuses to replace an object under its name, if a user that stays would keep it from being deleted.
func (p *planning) checkUsers() {
	for _, user := range p.units {
		if p.Op != schema.OpApply || user.want == nil || !user.record.HoldsObject() || len(user.down) > 0 || user.lost {
			continue
		}
		for _, address := range user.want.DependsOn {
			used := p.wanted[address]
			if used == nil || !used.replaced || used.upFirst || !rulesOf(used.want.Kind).StaysWhileUsed || !user.record.Settled() || !used.record.Settled() {
				continue
			}
			before, _ := namingsOf(user, user.record.Resource, []*unit{used})
			after, _ := namingsOf(user, user.want, []*unit{used})
			if len(before) > 0 && len(after) > 0 && sameLocation(used.record.Connection, p.connectionOf(used.want)) {
				used.report().Error(nil, "cannot be replaced under its name while "+user.address+" uses it",
					"first take it out of use in a change of its own, or replace "+user.address+" too")
			}
		}
	}
}

// creationFailed reports whether an object has been broken from its start, so that only a new one will do.
func creationFailed(u *unit, have *rules.Object) bool {
	return neverMade(u.record) && have.Unhealthy != "" && !rulesOf(u.want.Kind).AilsFromOutside
}
