// Package lxd holds the diff rules of the lxd platform.
package lxd

import (
	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// Kinds are the rules that the declarations cannot give, by kind.
var Kinds = map[string]rules.Kind{
	lxd.InstanceKind: {
		Create:   createInstance,
		Update:   updateInstance,
		Delete:   deleteInstance,
		Effect:   instanceEffect,
		Claims:   instanceClaims,
		Asleep:   lxd.Frozen,
		Restarts: true,
	},
	lxd.NetworkKind: {Effect: settingsEffect, Impact: networkImpact, Claims: networkClaims},
	lxd.ProfileKind: {Effect: settingsEffect, Impact: profileImpact},
}

func profileImpact(_ *rules.Request, change schema.Change) schema.Impact {
	return updateImpact([]schema.Change{change}, true)
}

func networkImpact(_ *rules.Request, change schema.Change) schema.Impact {
	return rules.DisruptiveIf(cutsTraffic(change))
}

// networkClaims keeps two networks from holding one gateway address at once.
func networkClaims(r *schema.Resource) []string {
	gateways := lxd.GatewaysOf(r)
	var claims []string
	for _, output := range schema.SortedKeys(gateways) {
		if gateways[output] != "" {
			claims = append(claims, "gateway "+gateways[output])
		}
	}
	return claims
}
