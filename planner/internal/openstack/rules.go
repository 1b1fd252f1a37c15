// Package openstack holds the diff rules of the openstack platform.
package openstack

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{
	openstack.ServerKind: {
		Create: createServer, Update: updateServer, Delete: deleteServer, Effect: serverEffect,
		Asleep: openstack.Suspended, Claims: serverClaims, SharesNames: true, Restarts: true,
	},
	openstack.NetworkKind: {
		Create: rules.Single(schema.Create, schema.Safe), Update: updateNetwork, Delete: deletion(schema.Disruptive),
		Effect: cloudsChoice("mtu"), SharesNames: true,
	},
	openstack.SecurityGroupKind: {
		Create: rules.Single(schema.Create, schema.Safe), Update: updateSecurityGroup,
		Delete: deletion(schema.Disruptive), SharesNames: true,
	},
	openstack.VolumeKind: {
		Create: rules.Single(schema.Create, schema.Safe), Update: rules.Single(schema.Update, schema.Safe),
		Delete: deletion(schema.Destructive), Effect: volumeEffect, SharesNames: true,
	},
	openstack.KeypairKind: {
		Create: rules.Single(schema.Create, schema.Safe), Update: func(*rules.Request) []rules.Step { return nil },
		Delete: deletion(schema.Disruptive),
	},
}

func deletion(impact schema.Impact) func(*rules.Request) []rules.Step {
	return func(*rules.Request) []rules.Step { return []rules.Step{{Verb: schema.Delete, Impact: impact}} }
}

// cloudsChoice lets fields be dropped from a spec, which leaves them as they are.
func cloudsChoice(fields ...string) func(*rules.Request, schema.Change) schema.Effect {
	return func(_ *rules.Request, change schema.Change) schema.Effect {
		if change.To == nil && slices.Contains(fields, change.Field()) {
			return schema.RecordOnly
		}
		return ""
	}
}

func volumeEffect(r *rules.Request, change schema.Change) schema.Effect {
	from, _ := change.From.(float64)
	if to, ok := change.To.(float64); ok && change.Field() == "size" && to < from {
		return schema.Replaces
	}
	return cloudsChoice("type", "availabilityZone")(r, change)
}

func updateNetwork(r *rules.Request) []rules.Step {
	if len(r.Changes) == 0 {
		return nil
	}
	step := rules.Step{Verb: schema.Update, Impact: schema.Safe, Changes: r.Changes}
	want, ok := schema.DecodeOrReport[openstack.Network](r.Want.Props, r.Report)
	if !ok {
		return nil
	}
	for _, change := range r.Changes {
		switch change.Field() {
		case "router":
			if change.From != nil {
				step.Impact = schema.Disruptive
			}
			if len(change.Path) == 1 || change.From == nil || change.To == nil {
				step.Unsettles = append(step.Unsettles, "routerID")
			}
		case "subnets":
			before, ok := schema.DecodeOrReport[[]openstack.Subnet](change.From, r.Report)
			if !ok {
				return nil
			}
			if slices.ContainsFunc(before, func(old openstack.Subnet) bool { return !keepsServing(old, want.Subnets) }) {
				step.Impact = schema.Disruptive
			}
			if len(before) == 0 || len(want.Subnets) == 0 || before[0].CIDR != want.Subnets[0].CIDR {
				step.Unsettles = append(step.Unsettles, "subnetID")
			}
		}
	}
	return []rules.Step{step}
}

// keepsServing reports whether a subnet stays, with its gateway and its DHCP.
func keepsServing(old openstack.Subnet, wanted []openstack.Subnet) bool {
	return slices.ContainsFunc(wanted, func(s openstack.Subnet) bool {
		return s.CIDR == old.CIDR && (s.Gateway == old.Gateway || s.Gateway == "" || old.Gateway == openstack.NoGateway) && (s.DHCP || !old.DHCP)
	})
}
