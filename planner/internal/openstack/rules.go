// Package openstack holds the diff rules of the openstack platform.
package openstack

import (
	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema/openstack"
)

// Kinds are the rules that the declarations cannot give, by kind.
var Kinds = map[string]rules.Kind{
	openstack.ServerKind: {
		Create: createServer, Update: updateServer, Delete: deleteServer, Effect: serverEffect,
		Asleep: openstack.Suspended, Holds: serverHolds, Release: releaseServer, Restarts: true, Lasting: lastingAddresses,
		MarkCuts: hasAllocatedAddress, Unlisted: unaskedAddress,
	},
	openstack.LoadBalancerKind:  {Effect: loadBalancerEffect, Impact: loadBalancerImpact},
	openstack.VolumeKind:        {MovesUnused: true},
	openstack.PortKind:          {Impact: portImpact, Effect: portEffect, Holds: portHolds, MovesUnused: true},
	openstack.FloatingIPKind:    {Delete: deleteFloatingIP, Holds: floatingIPHolds, Release: rules.Unset, MarkCuts: mayBeOnPort},
	openstack.NetworkKind:       {Impact: networkImpact, Unsettles: networkUnsettles, Holds: routedNetworkHolds, MovesUnused: true},
	openstack.RouterKind:        {Impact: routerImpact, Holds: routerHolds},
	openstack.SecurityGroupKind: {Impact: securityGroupImpact},
}
