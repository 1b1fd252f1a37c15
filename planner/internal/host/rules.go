// Package host holds the diff rules of the host platform.
package host

import (
	"fmt"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// Kinds are the rules that the declarations cannot give, by kind.
var Kinds = map[string]rules.Kind{
	host.BridgeKind: {
		Impact: bridgeImpact,
		Claims: bridgeClaims,
		// LXD can take a running instance off a bridge only while that bridge is there.
		Overlaps: func(_, _ *schema.Resource) bool { return true },
	},
}

// bridgeImpact tells a first network from another, and finds a masquerade that stays on and no longer covers some traffic.
func bridgeImpact(r *rules.Request, change schema.Change) schema.Impact {
	staysOn := !schema.Path{"masquerade", "enabled"}.Overlaps(r.Changes)
	switch change.Path.String() {
	case "cidr":
		if change.From == nil {
			return schema.Safe
		}
	case "masquerade.uplink":
		return rules.DisruptiveIf(staysOn && change.To != nil)
	case "masquerade.except":
		return rules.DisruptiveIf(staysOn && rules.Adds(change))
	}
	return ""
}

func bridgeClaims(r *schema.Resource) []string {
	return []string{fmt.Sprintf("network %v in namespace %v", r.Props["cidr"], r.Props["netns"])}
}
