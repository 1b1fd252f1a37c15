package planner

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// Under createBeforeDelete, a replacement that is to have the old object's name is tried out under a passing
// one: it is made, started and waited for. Only then does the old one go, and the new one take its name.

func isOnTrial(record *schema.Record) bool {
	return record.HoldsObject() && record.Facts[schema.TrialFact] != ""
}

// trialIsVoid reports whether an unfinished replacement starts over, since the object that it was to replace is still there.
func trialIsVoid(own, setAside *schema.Record) bool {
	neverRan := own.HoldsObject() && !own.Settled() && !own.IsAside() && (own.Status == "" || own.Status == rules.Stopped)
	isUnproven := isOnTrial(own) || neverRan && setAside.IsAside()
	return isUnproven && setAside.HoldsObject() && !neverMade(setAside) && setAside.Work() != schema.PhaseDeleting
}

// isUnproven reports whether the record at a spare key is of a new object that may not pass for its resource's own.
func (p *planning) isUnproven(key string) bool {
	record, address := p.records[key], schema.AddressOf(key)
	if isOnTrial(record) || isStaged(record) && (p.records[address].HoldsObject() || !isMachine(record.Resource)) {
		return true
	}
	for other, kept := range p.records {
		if schema.AddressOf(other) == address && kept.IsAside() && !record.IsAside() {
			return true
		}
	}
	return false
}

func canBeTried(kind string) bool {
	return slices.Contains(kinds.Get(kind).Verbs(), schema.Stage) && rulesOf(kind).Restarts
}

// trialSteps returns the steps that give a tried object its name, or nil with a warning if it cannot run beside the old one.
func (p *planning) trialSteps(u *unit) []rules.Step {
	refuse := func(why string) []rules.Step {
		u.report().Warn(schema.Path{"createBeforeDelete"}, "the replacement is made first, but starts only once the old object has stopped: "+why, "")
		return nil
	}
	held := stakes{}
	held.add(u, p.claimsOfHolding(p.holdingOf(u), p.usedAfter(u))...)
	for _, c := range p.wantedClaims(u) {
		if !c.isName && len(held.meeting(c)) > 0 {
			return refuse("both would have " + c.What)
		}
	}
	want, name := forNewObject(u.want), p.passingName(u)
	tried := &rules.Object{Fields: schema.Overlay(want.Fields(), schema.Props{"name": name}), Recorded: want, Status: want.State}
	if want.State == schema.Present {
		tried.Status = rules.Stopped
	}
	var obstacles schema.Problems
	request := p.request(u, tried)
	request.Want, request.Restart, request.Report.Problems = want, false, &obstacles
	request.Changes = []schema.Change{{Path: namePath, From: name, To: want.Name}}
	steps := withReadiness(request, rulesOf(want.Kind).Update(request), false)
	if i := slices.IndexFunc(obstacles, func(problem schema.Problem) bool { return !problem.Warning }); i >= 0 {
		return refuse(obstacles[i].Message)
	}
	return steps
}

// passingName differs from that of any earlier trial, which may still be there.
func (p *planning) passingName(u *unit) string {
	sum := sha256.Sum256(fmt.Append(nil, p.State.Lineage, u.address, p.State.Serial))
	return fmt.Sprintf("%s%x", schema.TrialPrefix, sum[:8])
}

// endTrial follows the creation of a unit's new object with the steps that give it its name. The old one goes just before the rename.
func (p *planning) endTrial(u *unit, steps []rules.Step, reason string) {
	if len(u.up) == 0 {
		return
	}
	create, first := u.up[0], len(u.up)
	create.Details = schema.Amend(create.Details, map[string]string{schema.PassingNameDetail: p.passingName(u)})
	p.addUp(u, steps, nil, reason)
	u.takesName = u.up[first+slices.IndexFunc(steps, func(step rules.Step) bool { return namePath.Overlaps(step.Changes) })]
	for _, action := range u.up[:slices.Index(u.up, u.takesName)] {
		action.Impact = schema.Safe // nothing uses it yet
	}
}
