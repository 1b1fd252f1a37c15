package openstack

import (
	"net/netip"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

func securityGroupImpact(r *rules.Request, change schema.Change) schema.Impact {
	narrows := func(change schema.Change) bool { return allowsLess(change, r.Report) }
	return rules.DisruptiveIf(change.Field() == "rules" && cutsAccess(r, change, narrows))
}

// cutsAccess reports whether a change to a field that lists all the traffic that is allowed may stop some.
func cutsAccess(r *rules.Request, change schema.Change, narrows func(schema.Change) bool) bool {
	unobserved := r.Have.Unsure && change.From == nil
	return unobserved || narrows(change) && !followsRename(r, change)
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
	sameSort := rule.Direction == other.Direction && rule.EtherType == other.EtherType
	coversPorts := rule.PortMin <= other.PortMin && rule.PortMax >= other.PortMax
	coversMessages := within(rule.ICMPType, other.ICMPType) && within(rule.ICMPCode, other.ICMPCode)
	coversProtocol := rule.Protocol == openstack.AnyProtocol || rule.Protocol == other.Protocol && coversPorts && coversMessages
	return sameSort && coversProtocol && coversRemote(rule, other)
}

func coversRemote(rule, other openstack.Rule) bool {
	wide, err := netip.ParsePrefix(rule.RemoteCIDR)
	if err != nil { // a group, or a reference
		return rule.RemoteCIDR == other.RemoteCIDR && rule.RemoteGroup == other.RemoteGroup
	}
	narrow, err := netip.ParsePrefix(other.RemoteCIDR)
	return wide.Bits() == 0 || err == nil && wide.Bits() <= narrow.Bits() && wide.Contains(narrow.Addr())
}
