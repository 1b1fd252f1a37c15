package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// decide gives a unit its actions, after the units that it refers to.
func (p *planning) decide(u *unit) {
	if u.stage != undecided {
		return
	}
	u.stage, u.interrupted = deciding, u.record.HoldsObject() && !u.record.Settled() && !p.undoing.worstCase()
	defer func() { u.stage = decided }()

	switch {
	case u.isLookup():
		p.decideLookup(u)
	case p.Op == schema.OpSuspend || p.Op == schema.OpResume:
		p.sleepOrWake(u)
	case u.want == nil:
		p.remove(u)
	case !p.fold(u):
	case u.want.State == schema.Absent:
		p.ensureAbsent(u)
	default:
		p.ensurePresent(u)
	}
	p.checkRestore(u)
	p.addSnapshots(u)
	p.checkProtection(u)
	if u.want != nil {
		p.plan.Resources[u.address] = u.want
	}
	nameActions(u.actions())
}

func (p *planning) ensurePresent(u *unit) {
	existence, have := p.know(u)
	p.keepRecorded(u, have)
	switch {
	case existence == there, existence == perhaps && !u.record.Settled():
		p.keep(u, existence, have)
	case p.inherited[u.origin]:
		hint := "compile without --adopt to create it anew"
		if u.want.AdoptFrom != "" {
			hint = `to create it anew, set  adoptFrom: ""`
		}
		u.report().Error(nil, "the object to adopt, "+cmp.Or(u.record.ID, u.record.Resource.Name)+", is gone", hint)
	case have == nil:
		p.createOrAdopt(u, cmp.Or(p.rollbackReason(), "not in the state"))
	default:
		p.makeAgain(u)
	}
	p.addLasting(u, have)
}

// makeAgain creates a recorded object that is gone. An empty one may not pass for one that was protected.
func (p *planning) makeAgain(u *unit) {
	u.lost = true
	p.moveRecord(u)
	p.createOrAdopt(u, "missing: it is recorded but was not found")
	unforeseen := !u.record.Work().MayBeMissing() && !p.asksForReplacement(u)
	if unforeseen && p.protects(u) && u.does(schema.Create) {
		u.report().Error(nil, fmt.Sprintf("is protected, and its object %q is gone", u.record.Resource.Name),
			"bring it back and run plan check; or, to make a new one in its place, compile the spec once with --replace "+u.address+", or change its replaceOn")
	}
}

// createOrAdopt makes or adopts the object of a resource that has none.
func (p *planning) createOrAdopt(u *unit, reason string) {
	observed := p.observedAtWanted(u)
	mayLinger := rulesOf(u.want.Kind).Lingers && (u.record != nil || p.Op == schema.OpRollback)
	adopts := u.want.Adopt || u.want.TakeOver != ""
	mayExist := adopts || mayLinger
	switch {
	case u.want.AdoptID != "" && !u.record.HoldsObject() && p.Op == schema.OpApply:
		p.adoptByID(u, observed)
	case u.want.MigrateFrom != "" && !u.record.HoldsObject():
		p.fetch(u, observed)
	case observed != nil && observed.Exists:
		p.adoptObserved(u, observed)
	case observed == nil && p.Op == schema.OpApply && p.meansSameObject(u.want, p.lookedUp[u.address]):
		p.takeLookedUp(u)
	case observed == nil && mayExist:
		if adopts {
			u.keepUnobserved()
		}
		p.addAdopt(u, nil, "adopt it if it exists")
		written := u.want
		u.want = keepingIgnored(written)
		p.createIfMissing(u, unrecorded(u.want, nil), "create it if it does not exist")
		u.want = written
	default:
		p.create(u, p.request(u, nil), reason)
	}
}

func (p *planning) create(u *unit, request *rules.Request, reason string) {
	u.want = forNewObject(u.want)
	request.Want, request.Changes, request.Restore = u.want, p.creationChanges(u), p.restoreOf(u, true)
	if isMachine(u.want) {
		request.Used = p.uses(u, p.asWritten)
	}
	steps := rulesOf(u.want.Kind).Create(request)
	if p.undoing.worstCase() {
		steps = p.orSurvivor(u, steps)
	}
	first := len(u.up)
	p.addUp(u, withReadiness(request, steps, false), nil, reason)
	if len(u.up) > first {
		u.up[first].Guard.Exists = new(false)
	}
	u.outputs = nil
}

func (p *planning) creationChanges(u *unit) []schema.Change {
	fields := kinds.Get(u.want.Kind).Fields()
	return slices.DeleteFunc(schema.Diff(nil, u.want.Props), func(change schema.Change) bool {
		return fields.Effect(change.Path) == schema.RecordOnly
	})
}

// createIfMissing lists the worst case for an object that may or may not be there:
// its creation, and all that could bring an existing one to what is wanted.
func (p *planning) createIfMissing(u *unit, have *rules.Object, reason string) {
	created := schema.ChangedPaths(p.addConditionalCreate(u, have, reason))
	request := p.request(u, have)
	request.Other = p.givenUpFor(u)
	request.Changes, request.MayBeNew, request.Restore = p.compare(u, have, nil).inPlace, true, p.restoreOf(u, false)
	leaveKept(request, func(change schema.Change) bool { return change.To == false || created.Overlaps(change.Path) })
	p.addUp(u, onlyIfNew(u.want, p.update(u, request)), have, "")
}

// addConditionalCreate returns the changes that the creation makes.
func (p *planning) addConditionalCreate(u *unit, have *rules.Object, reason string) []schema.Change {
	u.outputs = nil
	request := p.request(u, nil)
	request.Want, request.Changes = forNewObject(u.want), p.creationChanges(u)
	// What only a creation needs is not missed until the object turns out to be.
	var onlyIfCreated schema.Problems
	request.Report.Problems = &onlyIfCreated
	steps := rulesOf(u.want.Kind).Create(request)
	if len(steps) == 0 || onlyIfCreated.Err() != nil {
		return nil
	}
	p.addUp(u, steps[:1], have, reason)
	state := schema.Path{schema.StateField}
	for _, step := range steps[1:] {
		if u.want.Keeps(state) && state.Overlaps(step.Changes) {
			step.After, step.Reason = schema.Create, ifNew
			p.addUp(u, []rules.Step{step}, have, "")
		}
	}
	return steps[0].Changes
}

// keep brings a recorded object to what is wanted, or replaces it.
func (p *planning) keep(u *unit, existence presence, have *rules.Object) {
	observed := p.observedAtRecord(u)
	u.leaveUnlisted(have)
	written := u.want
	hidden := u.ignore(have)
	var d difference
	var oldSecrets []kinds.OldSecret
	if u.want.Kind == u.record.Resource.Kind {
		oldSecrets = leaveOldSecrets(u, have)
		d = p.compare(u, have, observed)
		if !p.rebuilds(u, existence, d.replacing) {
			p.keepIrreversible(u, &d)
		}
		d.replacing = append(d.replacing, p.replacedParents(u, d.replacing)...)
	} else {
		d.replacing = []schema.Change{{Path: schema.Path{"kind"}, From: u.record.Resource.Kind, To: u.want.Kind}}
	}
	change := p.serverChangeOf(u)
	if change == otherServer && !kinds.Get(u.want.Kind).Migrates {
		d.replacing = append(d.replacing, connectionChange(u.record.Connection, p.connectionOf(u.want)))
	}
	var rebuild *rules.Step
	switch {
	case p.rebuilds(u, existence, d.replacing) && !p.replacesAgain(u):
		if rebuild = p.rebuildStep(u, d.replacing); rebuild == nil {
			return
		}
	case len(d.replacing) > 0 || named(p.Replace, u.address) || creationFailed(u, have) || p.replacesAgain(u):
		if len(written.IgnoreChanges) > 0 {
			u.want = written // the new object gets all that the spec says
		}
		u.replaced, u.forcing = true, d.replacing
		p.replace(u, existence, have, d.replacing)
		return
	}

	p.noteIgnored(u, hidden)
	p.moveRecord(u)
	u.outputs = have.Outputs
	request := p.request(u, have)
	request.Changes, request.Rebuild = d.inPlace, rebuild
	request.Restore, request.Other = p.restoreOf(u, false), p.givenUpFor(u)
	request.ComesBack = u.origin != schema.AddressOf(u.origin)
	switch {
	case p.inherited[u.origin]:
		p.adoptInherited(u, have)
	case u.record.Phase().MayBeUnmarked():
		p.addAdopt(u, nil, "finish an interrupted adoption")
	case observed != nil && observed.MarkLost && change == sameServer: // a migration marks the copy
		p.addAdopt(u, have, "drift: "+markLost)
	}
	mayBeElsewhere := change != sameServer || u.record.Phase() == schema.PhaseMigrating
	switch {
	case kinds.Get(u.want.Kind).Migrates && mayBeElsewhere:
		p.relocate(u, request, change, existence)
	case existence == perhaps:
		p.createIfMissing(u, have, "an earlier run was interrupted")
	default:
		p.addUp(u, p.update(u, request), have, "")
	}
	d.recorded = p.explainRestart(u, have, d.recorded)
	p.explainComeback(u)
	if change == maybeOtherServer && !kinds.Get(u.want.Kind).Migrates {
		u.report().Warn(schema.Path{schema.ConnectionField}, "is taken to lead to the same server as before", "if it does not, compile with --live")
	}
	for _, reason := range oldSecretReasons(oldSecrets, u.address) {
		u.report().Warn(nil, "is left pending: "+reason, "")
	}
	if have.Unhealthy != "" && rebuild == nil {
		hint := "--replace " + u.address + " makes it anew"
		if rulesOf(u.want.Kind).AilsFromOutside {
			hint = ""
		}
		u.report().Warn(nil, "is unhealthy: "+have.Unhealthy, hint)
	}
	if !p.inherited[u.origin] {
		p.updateRecord(u, have, d.recorded)
	}
}

// moveRecord brings a record that is kept under another key to its resource's address.
func (p *planning) moveRecord(u *unit) {
	if u.key != u.address {
		move := p.action(u, u.want, u.address, rules.Step{Verb: schema.Move, Reason: "moved from " + u.origin})
		move.From, move.RecordOnly, move.Connection = u.key, true, ""
		// Exec looks at an object that was set aside before it lets that take the place of another.
		if u.key != schema.AddressOf(u.key) {
			move.Connection = u.want.Connection
			if !sameLocation(p.connectionOf(u.want), u.record.Connection) {
				move.Connection = p.restated(u.record).Connection
			}
		}
		u.up = append(u.up, move)
	}
}

// updateRecord adds the action for what changes in the state alone. The last of
// a resource's other actions records it whole, so only its settings need showing then.
func (p *planning) updateRecord(u *unit, have *rules.Object, changes []schema.Change) {
	record, moves := u.record, len(u.up) > 0 && u.up[0].Verb == schema.Move
	alone := len(u.up) == 0 || moves && len(u.up) == 1
	changes = slices.DeleteFunc(changes, dropsFalseSetting)
	changes = append(changes, slices.DeleteFunc(schema.Diff(record.Resource.Settings(), u.want.Settings()), func(change schema.Change) bool {
		return len(u.up) > 0 && (change.Field() == "dependsOn" || change.Field() == "stackOutputs")
	})...)
	if connection := p.connectionOf(u.want); !record.Connection.Equal(connection) && !slices.ContainsFunc(u.up, (*schema.Action).Crosses) {
		changes = append(changes, connectionChange(record.Connection, connection))
	}
	reason := "only the record changes"
	if alone {
		listed := schema.ChangedPaths(changes)
		for _, change := range schema.Diff(schema.CopyAt(record.Resource.Fields(), u.want.IgnoreChanges, u.want.Props), u.want.Fields()) {
			if !listed.Overlaps(change.Path) && !dropsFalseSetting(change) && !u.want.Keeps(change.Path) && p.undoing.allows(u.address, change) {
				changes, reason = append(changes, change), "the object is already as wanted"
			}
		}
		for _, output := range p.referenced[u.address] {
			if now, was := have.Outputs[output], record.Outputs[output]; now != was {
				changes = append(changes, schema.Change{Path: schema.Path{schema.OutputField, output}, From: schema.Escape(was), To: schema.Escape(now)})
			}
		}
		reachedByHand := record.Status != have.Status && have.Status == u.want.State
		state := schema.Path{schema.StateField}
		if (record.Resource.State != u.want.State || reachedByHand) && !u.want.Ignores(state) {
			changes = append(changes, schema.Change{Path: state, From: record.Resource.State, To: u.want.State})
		}
		if len(changes) == 0 && !record.Settled() {
			reason = "finish an interrupted run: the object is already as wanted"
		}
	}
	settles := alone && !record.Settled()
	if len(changes) == 0 && !settles {
		return
	}
	update := p.action(u, u.want, u.address, rules.Step{Verb: schema.Update, Part: "record", Reason: reason, Changes: changes})
	update.RecordOnly = true
	at := 0
	if moves {
		at = 1
	}
	u.up = slices.Insert(u.up, at, update)
}

// dropsFalseSetting reports whether a change only unsets a field that the record has as false.
// State format 1 has false for some that the spec left out, and an upgrade alone plans nothing.
func dropsFalseSetting(change schema.Change) bool {
	return len(change.Path) == 1 && change.From == false && change.To == nil
}

// checkNames refuses two resources that are one object by names that only the state could tell.
func (p *planning) checkNames() {
	holders := make(map[string]*unit, len(p.wanted))
	for _, u := range p.units {
		if u.want == nil || u.want.State == schema.Absent || p.Op != schema.OpApply {
			continue
		}
		identity := kinds.Identity(u.want, p.connectionOf(u.want))
		if other := holders[identity]; other != nil && (!other.isLookup() || !u.isLookup()) {
			u.report().Error(schema.Path{"name"}, other.address+" has the name "+u.want.Name+" too", "give one of them a name of its own")
		}
		holders[identity] = u
	}
}
