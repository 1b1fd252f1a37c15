package planner

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
)

// addAdopt adds the action that marks an object as ours; have is nil if there may be none.
func (p *planning) addAdopt(u *unit, have *rules.Object, reason string) *schema.Action {
	p.addUp(u, []rules.Step{{Verb: schema.Adopt, Impact: markImpact(u, have), Conditional: have == nil}}, have, reason)
	return u.up[len(u.up)-1]
}

// markImpact returns what it costs to write or to remove the mark of a unit's object.
func markImpact(u *unit, have *rules.Object) schema.Impact {
	cuts := rulesOf(u.resource().Kind).MarkCuts
	return rules.DisruptiveIf(cuts != nil && cuts(have))
}

// mayTake reports whether a resource may have the object that an observation found, and if not says why.
func (p *planning) mayTake(u *unit, observed *schema.Observation) bool {
	cause, hint := u.want.Claim(observed, u.record, p.State.Lineage)
	if cause != "" {
		u.report().Error(nil, cause, hint)
	}
	return cause == ""
}

// adoptObserved takes over the object that stands where a resource belongs.
func (p *planning) adoptObserved(u *unit, observed *schema.Observation) {
	if !p.mayTake(u, observed) {
		return
	}
	have := unrecorded(u.want, observed)
	if owner, _ := observed.Mark.Split(); owner == "" || owner != p.State.Lineage {
		u.want = u.want.Keeping(u.unwritten(), have.Fields)
	}
	p.noteIgnored(u, u.ignore(have))
	request := p.request(u, have)
	if !p.fitsForAdoption(u, request, observed) {
		return
	}
	u.outputs = have.Outputs
	p.addAdopt(u, have, "it exists and is not in the state")
	p.addUp(u, p.update(u, request), have, "")
}

// adoptByID takes over the object that has the resource's adoptID. Only an observation can tell its name.
func (p *planning) adoptByID(u *unit, observed *schema.Observation) {
	at := schema.Path{"adoptID"}
	switch {
	case observed == nil:
		u.report().Error(at, "the object has to be seen before it is adopted", "compile with --live")
	case !observed.Exists || observed.ID != u.want.AdoptID:
		u.report().Error(at, "no object has the id "+u.want.AdoptID, "correct it; or, to make a new object, remove adoptID")
	default:
		if name, _ := observed.Fields["name"].(string); name != "" && u.want.DefaultName {
			named := *u.want
			named.Name, u.want = name, &named
		}
		p.adoptObserved(u, observed)
	}
}

// fitsForAdoption puts the changes into the request, unless one needs a
// replacement: an adoption never deletes.
func (p *planning) fitsForAdoption(u *unit, request *rules.Request, observed *schema.Observation) bool {
	d := p.compare(u, request.Have, observed)
	refuseToAdopt(u, d.replacing)
	request.Changes = d.inPlace
	return len(d.replacing) == 0
}

func refuseToAdopt(u *unit, replacing []schema.Change) {
	for _, change := range replacing {
		u.report().Error(change.Path, "the object to adopt has "+schema.Describe(change.From)+", which cannot be changed in place",
			"adopt it as it is; a later change can replace it")
	}
}

// adoptInherited takes over an object by the id that another state recorded.
func (p *planning) adoptInherited(u *unit, have *rules.Object) {
	adopting := *u.want
	adopting.Adopt, u.want = true, &adopting
	if observed := p.observedAtRecord(u); observed != nil && observed.Mark != "" && !p.mayTake(u, observed) {
		return
	}
	reason := "abandoned earlier"
	switch {
	case u.want.AdoptFrom != "":
		reason = "abandoned by stack " + u.want.AdoptFrom
	case p.Adoption != nil:
		reason = "abandoned by stack " + p.Adoption.Abandoned
	}
	adopt := p.addAdopt(u, &rules.Object{ID: have.ID, Facts: have.Facts}, reason)
	adopt.Facts = u.record.Facts
	if u.want.AdoptFrom != "" { // a safeguard that is lost on the way has to show
		adopt.Changes = slices.DeleteFunc(schema.Diff(u.record.Resource.Settings(), u.want.Settings()), func(change schema.Change) bool {
			return change.Field() != "protect" && change.Field() != "retain"
		})
	}
}
