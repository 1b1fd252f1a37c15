package openstack

import (
	"net/netip"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

func updateSecurityGroup(r *rules.Request) []rules.Step {
	narrows := func(change schema.Change) bool { return allowsLess(change, r.Report) }
	return rules.Single(schema.Update, accessImpact(r, "rules", narrows))(r)
}

// accessImpact returns the impact of an update, given the field that lists all the traffic that is allowed.
func accessImpact(r *rules.Request, field string, narrows func(schema.Change) bool) schema.Impact {
	for _, change := range r.Changes {
		unseen := r.Have.Unsure && change.From == nil
		if change.Field() == field && (unseen || narrows(change) && !followsRename(r, change)) {
			return schema.Disruptive
		}
	}
	return schema.Safe
}

// allowsLess reports whether a change of a group's rules drops one that no other takes the place of.
func allowsLess(change schema.Change, report schema.Report) bool {
	before, knowsBefore := schema.DecodeOrReport[[]openstack.Rule](change.From, report)
	after, knowsAfter := schema.DecodeOrReport[[]openstack.Rule](change.To, report)
	return !knowsBefore || !knowsAfter || slices.ContainsFunc(before, func(old openstack.Rule) bool {
		return !slices.ContainsFunc(after, func(rule openstack.Rule) bool { return covers(rule, old) })
	})
}

// covers reports whether a rule allows all that another does.
func covers(rule, other openstack.Rule) bool {
	within := func(wide, narrow *int) bool { return wide == nil || narrow != nil && *wide == *narrow }
	return rule.Direction == other.Direction && rule.EtherType == other.EtherType && coversRemote(rule, other) &&
		(rule.Protocol == openstack.AnyProtocol || rule.Protocol == other.Protocol &&
			rule.PortMin <= other.PortMin && rule.PortMax >= other.PortMax &&
			within(rule.ICMPType, other.ICMPType) && within(rule.ICMPCode, other.ICMPCode))
}

func coversRemote(rule, other openstack.Rule) bool {
	wide, err := netip.ParsePrefix(rule.RemoteCIDR)
	if err != nil { // a group, or a reference
		return rule.RemoteCIDR == other.RemoteCIDR && rule.RemoteGroup == other.RemoteGroup
	}
	narrow, err := netip.ParsePrefix(other.RemoteCIDR)
	return wide.Bits() == 0 || err == nil && wide.Bits() <= narrow.Bits() && wide.Contains(narrow.Addr())
}
