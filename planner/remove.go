package planner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
)

// remove takes a recorded object out of the stack.
func (p *planning) remove(u *unit) {
	reason := cmp.Or(p.rollbackReason(), "no longer in the spec")
	switch {
	case p.Op == schema.OpDestroy:
		reason = "the stack is destroyed"
	case p.abandons(u.address):
		reason = "abandoned: it stays as it is"
	case p.whichOfTwo(u) != "":
		reason = p.whichOfTwo(u)
	case u.origin != u.address && p.Op == schema.OpApply:
		reason = "left over from a replacement"
	}
	existence, have := p.know(u)
	switch {
	case have == nil:
		p.forget(u, nil, "it is absent, and "+reason).RecordOnly = true
	case p.protects(u) && !p.abandons(u.address):
		u.problems = append(u.problems, schema.Problem{
			Address: u.address, Message: "is protected, and this plan would remove it",
			Hint: "give it protect: false in the spec and exec that change first",
		})
	case existence == missing && !u.record.Work().MayBeMissing():
		gone := "it is already gone"
		if observed := p.observedAtRecord(u); observed != nil && observed.Exists {
			gone = "what has its name now does not carry its mark, and is left alone"
		}
		p.forget(u, nil, gone).Guard.Exists = new(false)
	default:
		p.tearDown(u, existence, have, reason, false)
	}
}

func (p *planning) protects(u *unit) bool {
	if p.undoing != nil { // an undo removes only what the failed plan made
		return false
	}
	if u.record.HoldsObject() && neverMade(u.record) {
		return false
	}
	inSpec := u.want != nil && u.want.Protect
	inRecord := u.record.HoldsObject() && u.record.Resource.Protect
	return inSpec || inRecord
}

// checkProtection refuses every step that would lose the data of a protected object.
func (p *planning) checkProtection(u *unit) {
	if !p.protects(u) || u.problems.Err() != nil {
		return
	}
	for _, action := range u.actions() {
		if action.Impact != schema.Destructive {
			continue
		}
		hint := "set protect: false and exec that change first"
		if !u.record.HoldsObject() && action.Conditional {
			hint = "compile with --live, which shows whether the step is needed"
		}
		step := strings.TrimSpace(string(action.Verb) + " " + action.Part)
		u.report().Error(nil, fmt.Sprintf("is protected, and this plan would lose data in its %s (%s)", step, action.Reason), hint)
	}
}

// retains reports whether a recorded object outlives its record.
func (p *planning) retains(u *unit) bool {
	if u.want != nil && u.want.State == schema.Absent {
		return false
	}
	record := u.record
	undoesAdoption := record.Adopted && p.Op == schema.OpRollback && u.want == nil
	if p.abandons(u.address) || record.Work().MayBeUnmarked() || undoesAdoption || u.isLookup() {
		return true
	}
	madeByUndonePlan := p.undoing != nil && u.want == nil
	if neverMade(record) || madeByUndonePlan {
		return false
	}
	inSpec := u.want != nil && u.want.Retain
	return record.Resource.Retain || inSpec
}

func (p *planning) forget(u *unit, have *rules.Object, reason string) *schema.Action {
	step := rules.Step{Verb: schema.Forget}
	if isMarked := have != nil && !u.record.IsLookup(); isMarked {
		step.Impact = markImpact(u, have)
	}
	p.addDown(u, []rules.Step{step}, have, reason)
	return u.down[len(u.down)-1]
}

// tearDown deletes a unit's recorded object, or forgets it if it is to stay.
func (p *planning) tearDown(u *unit, existence presence, have *rules.Object, reason string, replacing bool) {
	if existence != there {
		have.Unsure, have.Status = true, ""
	}
	if p.retains(u) && p.KeepMarks {
		p.forget(u, nil, reason).RecordOnly = true
		return
	}
	if u.record.Moving != nil {
		back := p.bringBack(u, u.key)
		back.Teardown, u.down = true, append(u.down, back)
	}
	if p.retains(u) {
		if u.record.Resource.Retain && !p.abandons(u.address) {
			reason += ", and retained: it stays as it is"
		} else if !p.abandons(u.address) {
			reason += ": it is not ours to delete, so it stays as it now is"
		}
		if p.Op == schema.OpRollback && u.record.FoundAs == rules.Running && u.record.Adopted && existence != missing {
			p.addDown(u, runStateSteps(u, u.record.Resource, have, have.Status, rules.Running), have, "if it was running when it was taken over")
		}
		p.forget(u, have, reason)
		return
	}
	if isStaged(u.record) {
		p.addDown(u, []rules.Step{{Verb: schema.Delete, Impact: schema.Disruptive, Reason: "it was staged, and has never run"}}, have, reason)
		return
	}
	request := p.request(u, have)
	if request.Want.Kind != u.record.Resource.Kind {
		request.Want = u.record.Resource
	}
	if replacing {
		request.Replacing, request.Other = true, u.want
	} else if next := p.wanted[u.address]; next != nil && next != u && next.record.HoldsObject() {
		_, request.Successor = p.know(next)
	}
	p.addDown(u, rulesOf(u.record.Resource.Kind).Delete(request), have, reason)
}

// addDown adds the steps that take an object out of service.
func (p *planning) addDown(u *unit, steps []rules.Step, have *rules.Object, reason string) {
	resource, key := u.want, u.address
	if u.record.HoldsObject() || u.want == nil {
		resource, key = p.restated(u.record), u.key
		if u.want != nil && u.want.Kind == resource.Kind && sameLocation(p.connectionOf(u.want), u.record.Connection) {
			resource.Connection = u.want.Connection
		}
	}
	for _, step := range steps {
		action := p.action(u, resource, key, step)
		guard(action, have)
		action.Teardown = true
		p.nameLosses(u, action)
		if action.Reason == "" {
			action.Reason = reason
		} else if step.Verb == schema.Delete {
			action.Reason = reason + "; " + action.Reason
		}
		u.down = append(u.down, action)
	}
}

// ensureAbsent deletes the object of a resource whose state is absent, recorded or not.
func (p *planning) ensureAbsent(u *unit) {
	const reason = "should be absent"
	existence, have := p.know(u)
	observed := p.observedAtWanted(u)
	observedThere := observed != nil && observed.Exists
	if existence == missing && u.record.HoldsObject() && !observedThere {
		existence = perhaps // the deletion finds nothing, and records that
	}
	if u.record != nil && !u.record.HoldsObject() { // the recorded absence follows a new key
		p.moveRecord(u)
		u.down, u.up, u.key = u.up, nil, u.address
	}
	recorded := existence != missing
	if !recorded {
		knownAbsent := u.record != nil && u.record.Settled() && u.record.Resource.Kind == u.want.Kind &&
			sameLocation(u.record.Connection, p.connectionOf(u.want)) && schema.Equal(u.record.Resource.Fields(), u.want.Fields())
		if observed != nil {
			knownAbsent = !observed.Exists
		}
		if knownAbsent {
			return
		}
		if observedThere && !p.mayTake(u, observed) {
			return
		}
		have = unrecorded(u.want, observed)
	}
	switch {
	case p.protects(u):
		u.report().Error(schema.Path{schema.StateField}, "is protected, and this plan would delete it", "set protect: false and exec that change first")
	case recorded:
		// The absence is recorded at the resource's own address.
		p.moveRecord(u)
		u.down, u.up, u.key = u.up, nil, u.address
		p.tearDown(u, existence, have, reason, false)
	default:
		p.addDown(u, rulesOf(u.want.Kind).Delete(p.request(u, have)), have, reason)
		for _, action := range u.down {
			action.Unmanaged = action.Teardown
		}
	}
}
