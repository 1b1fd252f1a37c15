// Package host holds the diff rules of the host platform.
package host

import (
	"fmt"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{
	host.BridgeKind: {
		Create: rules.Single(schema.Create, schema.Safe),
		Update: updateBridge,
		// What is attached loses its network, but no data.
		Delete: rules.Single(schema.Delete, schema.Disruptive),
		Claims: bridgeClaims,
		// LXD can take a running instance off a bridge only while that bridge is there.
		Overlaps: func(_, _ *schema.Resource) bool { return true },
	},
}

func updateBridge(r *rules.Request) []rules.Step {
	impact := schema.Safe
	if slices.ContainsFunc(r.Changes, cutsTraffic) || narrowsMasquerade(r.Changes) {
		impact = schema.Disruptive
	}
	return rules.Single(schema.Update, impact)(r)
}

// cutsTraffic reports whether a change takes away something that the bridge's hosts rely on.
func cutsTraffic(change schema.Change) bool {
	switch change.Path.String() {
	case "cidr":
		return change.From != nil
	case "up", "masquerade.enabled":
		return change.To == false
	}
	return false
}

// narrowsMasquerade reports whether a masquerade that stays on no longer covers some traffic.
func narrowsMasquerade(changes []schema.Change) bool {
	return !(schema.Path{"masquerade", "enabled"}).Overlaps(changes) && slices.ContainsFunc(changes, func(change schema.Change) bool {
		switch change.Path.String() {
		case "masquerade.uplink":
			return change.To != nil
		case "masquerade.except":
			return rules.Adds(change)
		}
		return false
	})
}

func bridgeClaims(r *schema.Resource) []string {
	return []string{fmt.Sprintf("network %v in namespace %v", r.Props["cidr"], r.Props["netns"])}
}
