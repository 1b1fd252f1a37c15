package planner

import (
	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
)

// addAdopt adds the action that marks an object as ours; have is nil if there may be none.
func (p *planning) addAdopt(u *unit, have *rules.Object, reason string) *schema.Action {
	p.addUp(u, []rules.Step{{Verb: schema.Adopt, Conditional: have == nil}}, have, reason)
	return u.up[len(u.up)-1]
}

// mayTake reports whether a resource may have the object that a look found, and if not says why.
func (p *planning) mayTake(u *unit, look *schema.Observation) bool {
	cause, hint := u.want.Claim(look, u.record, p.State.Lineage)
	if cause != "" {
		u.report().Error(nil, cause, hint)
	}
	return cause == ""
}

// adoptFound takes over the object that stands where a resource belongs.
func (p *planning) adoptFound(u *unit, look *schema.Observation) {
	if !p.mayTake(u, look) {
		return
	}
	have := unrecorded(u.want, look)
	if owner, _ := look.Mark.Split(); owner == "" || owner != p.State.Lineage {
		u.want = u.want.Keeping(u.unwritten(), have.Fields)
	}
	request := p.request(u, have)
	if !p.fitsForAdoption(u, request, look) {
		return
	}
	u.outputs = have.Outputs
	p.addAdopt(u, have, "it exists and is not in the state")
	p.addUp(u, p.update(u, request), have, "")
}

// fitsForAdoption puts the changes into the request, unless one needs a
// replacement: an adoption never deletes.
func (p *planning) fitsForAdoption(u *unit, request *rules.Request, look *schema.Observation) bool {
	d := p.compare(u, request.Have, look)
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
	if look := p.lookAtRecord(u); look != nil && look.Mark != "" && !p.mayTake(u, look) {
		return
	}
	reason := "abandoned earlier"
	if p.Adoption != nil {
		reason = "abandoned by stack " + p.Adoption.Abandoned
	}
	p.addAdopt(u, &rules.Object{ID: have.ID}, reason).Facts = u.record.Facts
}
