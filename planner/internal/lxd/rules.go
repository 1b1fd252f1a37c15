// Package lxd holds the diff rules of the lxd platform.
package lxd

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{
	lxd.InstanceKind: {
		Create:   createInstance,
		Update:   updateInstance,
		Delete:   deleteInstance,
		Effect:   instanceEffect,
		Claims:   instanceClaims,
		Asleep:   lxd.Frozen,
		Restarts: true,
	},
	lxd.NetworkKind: {
		Create: rules.Single(schema.Create, schema.Safe),
		Update: updateNetwork,
		Effect: settingsEffect,
		Delete: rules.Single(schema.Delete, schema.Disruptive),
		Claims: networkClaims,
		// LXD keeps a network that is in use, so its users need the new one first.
		Overlaps: func(old, next *schema.Resource) bool {
			held := networkClaims(old)
			return !slices.ContainsFunc(networkClaims(next), func(claim string) bool { return slices.Contains(held, claim) })
		},
	},
	lxd.ProfileKind: {
		Create: rules.Single(schema.Create, schema.Safe),
		Update: updateProfile,
		Effect: settingsEffect,
		Delete: rules.Single(schema.Delete, schema.Disruptive),
	},
}

func updateProfile(r *rules.Request) []rules.Step {
	var steps []rules.Step
	if renamed := r.Take("name"); len(renamed) > 0 {
		if renamed[0].From == lxd.DefaultProfile {
			r.Report.Error(schema.Path{"name"}, "LXD never renames the default profile", "declare the new profile under another address")
		}
		steps = append(steps, rules.Step{Verb: lxd.Rename, Impact: schema.Safe, Changes: renamed, Unsettles: []string{"id"}})
	}
	return append(steps, rules.Single(schema.Update, updateImpact(r.Changes, true))(r)...)
}

func updateNetwork(r *rules.Request) []rules.Step {
	if len(r.Changes) == 0 {
		return nil
	}
	step := rules.Step{Verb: schema.Update, Impact: schema.Safe, Changes: r.Changes}
	for _, change := range r.Changes {
		if cutsTraffic(change) {
			step.Impact = schema.Disruptive
		}
		if output := lxd.GatewayOutput(change.Path[len(change.Path)-1]); output != "" {
			step.Unsettles = append(step.Unsettles, output)
		}
	}
	return []rules.Step{step}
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
