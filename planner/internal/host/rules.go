// Package host holds the diff rules of the host platform.
package host

import (
	"net/netip"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// Kinds are the rules that the declarations cannot give, by kind.
var Kinds = map[string]rules.Kind{
	host.BridgeKind: {
		Impact:  bridgeImpact,
		Holds:   bridgeHolds,
		Release: rules.Unset,
		// Only the rules of other programs make a bridge unhealthy.
		AilsFromOutside: true,
		// LXD can take a running instance off a bridge only while that bridge is there.
		Overlaps: func(_, _ *schema.Resource) bool { return true },
	},
}

// bridgeImpact passes only what leaves every flow as it is. The kernel keeps the translation of a flow that it
// tracks, and tracks them while there is a rule. So the rule may move or cover more, but neither come nor go.
func bridgeImpact(r *rules.Request, change schema.Change) schema.Impact {
	staysOn := !schema.Path{"masquerade", "enabled"}.Overlaps(r.Changes)
	var harmless bool
	switch change.Path.String() {
	case "persist":
		harmless = true
	case "up":
		harmless = change.To == true
	case "masquerade.uplink":
		harmless = staysOn && change.To == nil
	case "masquerade.except":
		harmless = staysOn && !rules.Adds(change)
	case "masquerade.firewall":
		asWritten := change.From == host.NFTables || change.From == host.IPTables
		harmless = staysOn && asWritten
	}
	if harmless {
		return schema.Safe
	}
	return schema.Disruptive
}

func bridgeHolds(r *schema.Resource, _ []*schema.Resource) []schema.Claim {
	netns, _ := r.Props["netns"].(string)
	var claims []schema.Claim
	if netns == "" {
		claims = append(claims, schema.Claim{What: "the link name " + r.Name, Path: schema.Path{"name"}, Reach: schema.OnHost, Hold: schema.PossibleHold})
	}
	cidr, _ := r.Props["cidr"].(string)
	if network, err := netip.ParsePrefix(cidr); err == nil {
		c := rules.SubnetClaim(network)
		// The kernel lets a replacement have it while the old bridge is still there.
		c.Path, c.Pool, c.Hold = schema.Path{"cidr"}, c.Pool+netns, schema.SharedHold
		claims = append(claims, c)
	}
	return claims
}
