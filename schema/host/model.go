package host

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
)

// checkOverlaps refuses two bridges whose networks share addresses: the kernel would route them to only one.
func checkOverlaps(model *schema.Model, problems *schema.Problems) {
	type subnet struct {
		address string
		// place is the host and the namespace.
		place   string
		network netip.Prefix
	}
	var subnets []subnet
	for address, resource := range model.Resources {
		if resource.Kind != BridgeKind || resource.State == schema.Absent {
			continue
		}
		if network, err := netip.ParsePrefix(text(resource, "cidr")); err == nil && network == network.Masked() {
			subnets = append(subnets, subnet{address, Destination(model.Connections[resource.Connection]) + " " + text(resource, "netns"), network})
		}
	}
	slices.SortFunc(subnets, func(a, b subnet) int {
		return cmp.Or(cmp.Compare(a.place, b.place), a.network.Addr().Compare(b.network.Addr()),
			cmp.Compare(a.network.Bits(), b.network.Bits()), cmp.Compare(a.address, b.address))
	})
	var outer subnet // in this order, a network comes right before all that it holds
	for _, s := range subnets {
		if s.place != outer.place || !s.network.Overlaps(outer.network) {
			outer = s
			continue
		}
		problems.About(s.address, model.Resources[s.address]).Error(schema.Path{"cidr"},
			fmt.Sprintf("%s overlaps %s of %s", s.network, outer.network, outer.address),
			"give each bridge in a namespace a network of its own")
	}
}

// Clash returns what keeps two bridges from being on one host, or "".
func Clash(a, b *schema.Resource) string {
	first, _ := netip.ParsePrefix(text(a, "cidr")) // a placeholder overlaps nothing
	second, _ := netip.ParsePrefix(text(b, "cidr"))
	switch {
	case text(a, "netns") != text(b, "netns"):
	case a.Name == b.Name:
		return "the name " + a.Name
	case first.Overlaps(second):
		return "addresses of " + first.String()
	}
	return ""
}
