package planner

import (
	"slices"

	"github.com/plan/plan/schema"
)

// reached returns a look unless its object could not be seen. The record is then taken at its word.
func reached(look *schema.Observation) *schema.Observation {
	if look == nil || look.Unreachable != "" {
		return nil
	}
	return look
}

// unreachable returns why the latest look could not see a unit's object, or "".
func (p *planning) unreachable(u *unit) string {
	looks := []*schema.Observation{p.latestLook(u)}
	if p.Live != nil {
		looks = []*schema.Observation{p.Live.Recorded[u.origin], p.Live.Wanted[u.address], p.Live.Sources[u.address]}
	}
	for _, look := range looks {
		if look != nil && look.Unreachable != "" {
			return look.Unreachable
		}
	}
	return ""
}

// checkReachable refuses work on what a live look could not see, and tells of the rest that it could not.
func (p *planning) checkReachable() {
	for _, u := range p.units {
		reason := p.unreachable(u)
		needsServer := slices.ContainsFunc(u.actions(), func(action *schema.Action) bool { return !action.RecordOnly || action.Verb == schema.Update })
		switch {
		case reason == "":
		case p.Live == nil:
			u.report().Warn(nil, "was unreachable at the last check: "+reason, "")
		case needsServer:
			u.report().Error(nil, "is unreachable: "+reason, "or leave it out with --except "+u.address)
		default:
			u.report().Warn(nil, "is unreachable, so it is taken to be as recorded: "+reason, "")
		}
	}
}
