package openstack

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
)

// NoGateway is the gateway of a subnet that has none.
const NoGateway = "none"

// A Network holds the normalised fields of network.cue.
type Network struct {
	Subnets     []Subnet `json:"subnets,omitempty"`
	Router      *Router  `json:"router,omitzero"`
	MTU         int      `json:"mtu,omitzero"`
	Description string   `json:"description,omitzero"`
}

// A Subnet is one range of a network.
type Subnet struct {
	CIDR    string   `json:"cidr"`
	Name    string   `json:"name,omitzero"`
	Gateway string   `json:"gateway,omitzero"`
	DHCP    bool     `json:"dhcp"`
	DNS     []string `json:"dns,omitempty"`
	Pools   []Pool   `json:"pools,omitempty"`
}

// A Pool is a run of addresses to allocate from.
type Pool struct {
	Start string `json:"start"`
	End   string `json:"end"`
}

// A Router joins a network to an external one.
type Router struct {
	ExternalNetwork string `json:"externalNetwork"`
}

func spellNetwork(r *schema.Resource, report schema.Report) {
	n, ok := schema.DecodeOrReport[Network](r.Props, report)
	if !ok {
		return
	}
	for i, subnet := range n.Subnets {
		if subnet.Pools != nil && len(subnet.Pools) == 0 {
			report.Error(child(schema.Path{"subnets"}, i, "pools"), "is empty", "list a pool, or leave it out for the whole range")
		}
	}
	r.Props = schema.PropsOf(n)
}

func checkNetwork(r *schema.Resource, report schema.Report) {
	n, ok := schema.DecodeOrReport[Network](r.Props, report)
	if !ok {
		return
	}
	var ranges []netip.Prefix
	for i, subnet := range n.Subnets {
		path := child(schema.Path{"subnets"}, i)
		prefix := checkSubnet(subnet, path, report)
		if other := slices.IndexFunc(ranges, prefix.Overlaps); other >= 0 {
			report.Error(child(path, "cidr"), fmt.Sprintf("%s overlaps the subnet %s", prefix, ranges[other]), "give each subnet a range of its own")
		}
		ranges = append(ranges, prefix)
	}
	if n.Router == nil {
		return
	}
	if n.Router.ExternalNetwork == "" {
		report.Error(schema.Path{"router", "externalNetwork"}, "is empty", "name the external network")
	}
	if !slices.ContainsFunc(n.Subnets, func(s Subnet) bool { return s.Gateway != NoGateway }) {
		report.Error(schema.Path{"router"}, "has no subnet with a gateway to join", "add one, or remove router")
	}
}

// checkSubnet compares a subnet's addresses with its range, which it returns. One that is wrong by itself is invalid here, and is reported by @format.
func checkSubnet(subnet Subnet, path schema.Path, report schema.Report) netip.Prefix {
	quiet := schema.Report{Problems: &schema.Problems{}}
	prefix := schema.CheckRange(subnet.CIDR, nil, quiet)
	inside := func(text string, at schema.Path) netip.Addr {
		address := schema.CheckAddress(text, nil, quiet)
		if address.IsValid() && prefix.IsValid() && !prefix.Contains(address) {
			report.Error(at, fmt.Sprintf("%s is outside %s", address, prefix), "choose an address in the subnet")
		}
		return address
	}
	inside(subnet.Gateway, child(path, "gateway"))
	for i, pool := range subnet.Pools {
		at := child(path, "pools", i)
		if pool.Start == "" || pool.End == "" {
			report.Error(at, "has an empty start or end", "give both addresses")
		}
		start, end := inside(pool.Start, child(at, "start")), inside(pool.End, child(at, "end"))
		if end.IsValid() && end.Less(start) {
			report.Error(at, "ends before it starts", "swap start and end")
		}
	}
	return prefix
}
