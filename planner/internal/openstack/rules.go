// Package openstack holds the diff rules of the openstack platform.
package openstack

import (
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// Kinds are the rules that the declarations cannot give, by kind.
var Kinds = map[string]rules.Kind{
	openstack.ServerKind: {
		Create: createServer, Update: updateServer, Delete: deleteServer, Effect: serverEffect,
		Asleep: openstack.Suspended, Claims: serverClaims, Restarts: true,
	},
	openstack.NetworkKind:       {Impact: networkImpact, Unsettles: networkUnsettles},
	openstack.SecurityGroupKind: {Impact: securityGroupImpact},
}

func networkImpact(r *rules.Request, change schema.Change) schema.Impact {
	switch change.Field() {
	case "router":
		return rules.DisruptiveIf(change.From != nil)
	case "subnets":
		before, knowsBefore := schema.DecodeOrReport[[]openstack.Subnet](change.From, r.Report)
		after, knowsAfter := schema.DecodeOrReport[[]openstack.Subnet](change.To, r.Report)
		stopsServing := func(old openstack.Subnet) bool { return !keepsServing(old, after) }
		return rules.DisruptiveIf(!knowsBefore || !knowsAfter || slices.ContainsFunc(before, stopsServing))
	}
	return ""
}

// keepsServing reports whether a subnet stays, with its gateway and its DHCP.
func keepsServing(old openstack.Subnet, wanted []openstack.Subnet) bool {
	return slices.ContainsFunc(wanted, func(s openstack.Subnet) bool {
		keepsGateway := s.Gateway == old.Gateway || s.Gateway == "" || old.Gateway == openstack.NoGateway
		keepsDHCP := s.DHCP || !old.DHCP
		return s.CIDR == old.CIDR && keepsGateway && keepsDHCP
	})
}

func networkUnsettles(_ *rules.Request, change schema.Change) []string {
	comesOrGoes := change.From == nil || change.To == nil
	firstRange := schema.Path{"0", "cidr"}
	switch {
	case change.Field() == "router" && comesOrGoes:
		return []string{"routerID"}
	case change.Field() == "subnets" && firstRange.Lookup(change.From) != firstRange.Lookup(change.To):
		return []string{"subnetID"}
	}
	return nil
}
