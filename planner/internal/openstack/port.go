package openstack

import (
	"net/netip"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

func portImpact(r *rules.Request, change schema.Change) schema.Impact {
	return rules.DisruptiveIf(change.Field() == "securityGroups" && cutsAccess(r, change, rules.Drops))
}

// portEffect keeps a port whose network is only renamed.
func portEffect(r *rules.Request, change schema.Change) schema.Effect {
	if change.Field() == "network" && followsRename(r, change) {
		return schema.RecordOnly
	}
	return ""
}

func portHolds(r *schema.Resource, _ []*schema.Resource) []schema.Claim {
	return addressClaims(r.Props, schema.Path{"fixedIP"})
}

// addressClaims returns the claim of a port or a NIC on its fixed address, if it has one.
func addressClaims(nic any, path schema.Path) (claims []schema.Claim) {
	for _, network := range schema.Texts(nic, "network") {
		for _, text := range schema.Texts(nic, "fixedIP") {
			claim := schema.Claim{What: "the address " + text + " on " + network, Path: path}
			if address, err := netip.ParseAddr(text); err == nil {
				claim.Pool, claim.Range = subnetPool(network), netip.PrefixFrom(address, address.BitLen())
			}
			claims = append(claims, claim)
		}
	}
	return claims
}

// floatingIPHolds claims the port, since Neutron gives a port only one address from a pool.
func floatingIPHolds(r *schema.Resource, _ []*schema.Resource) (claims []schema.Claim) {
	for _, pool := range schema.Texts(r.Props, "pool") {
		for _, port := range schema.Texts(r.Props, "port") {
			claims = append(claims, schema.Claim{What: "an address from " + pool + " on the port " + port, Path: schema.Path{"port"}})
		}
	}
	return claims
}

// mayBeOnPort is true of any floating address, since a server may have taken it. Neutron's OVN driver
// drops an address for a moment at each write to it, and does not show that it is the driver in use.
func mayBeOnPort(*rules.Object) bool { return true }

// hasAllocatedAddress reports whether a server's mark is also on a floating address.
func hasAllocatedAddress(have *rules.Object) bool {
	return have != nil && have.Facts[openstack.AllocatedFact] != ""
}

func deleteFloatingIP(r *rules.Request) []rules.Step {
	details := map[string]string{}
	if address := r.Have.Outputs["address"]; address != "" {
		details["address "+address] = schema.Lost
	}
	return []rules.Step{{Verb: schema.Delete, Impact: schema.Destructive, Details: details}}
}
