package openstack

import (
	_ "embed"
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

//go:embed network.cue
var networkCUE string

var networkKind = &schema.Kind{
	Name:       NetworkKind,
	Definition: &schema.Definition{CUE: networkCUE},
	NewProps:   func() any { return new(Network) },
	Normalize:  normalizeNetwork,
	Check:      checkNetwork,
	Uses: func(r *schema.Resource, _ schema.Connection) []schema.Use {
		return schema.LooseUses(r, NetworkKind, "router", "externalNetwork")
	},
}

func normalizeNetwork(r *schema.Resource, report schema.Report) {
	exclusive(r.Props, nil, report, "cidr", "subnets")
	schema.RefuseEmpty(r.Props, report, map[string]string{
		"subnets.name": "for the network's name", "subnets.gateway": "for the start of the range", "subnets.dns": "of the list",
	})
	n, ok := schema.DecodeOrReport[Network](r.Props, report)
	if !ok {
		return
	}
	if cidr, ok := r.Props["cidr"].(string); ok {
		n.Subnets = []Subnet{{CIDR: cidr, DHCP: true}}
	}
	for i := range n.Subnets {
		subnet := &n.Subnets[i]
		if subnet.Pools != nil && len(subnet.Pools) == 0 {
			report.Error(child(schema.Path{"subnets"}, i, "pools"), "is empty", "list a pool, or leave it out for the whole range")
		}
		subnet.CIDR, subnet.Gateway = canonicalIP(subnet.CIDR), canonicalIP(subnet.Gateway)
		for j, server := range subnet.DNS {
			subnet.DNS[j] = canonicalIP(server)
		}
		for j, pool := range subnet.Pools {
			subnet.Pools[j] = Pool{canonicalIP(pool.Start), canonicalIP(pool.End)}
		}
	}
	r.Props = schema.PropsOf(n)
}

func checkNetwork(r *schema.Resource, report schema.Report) {
	n, ok := schema.DecodeOrReport[Network](r.Props, report)
	if !ok {
		return
	}
	checkName(r, report)
	checkLength(n.Description, maxMarkedText, schema.Path{"description"}, report)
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

func checkSubnet(subnet Subnet, path schema.Path, report schema.Report) netip.Prefix {
	prefix := checkRange(subnet.CIDR, child(path, "cidr"), report)
	inside := func(text string, at schema.Path) netip.Addr {
		address := checkAddress(text, at, report)
		if address.IsValid() && prefix.IsValid() && !prefix.Contains(address) {
			report.Error(at, fmt.Sprintf("%s is outside %s", address, prefix), "choose an address in the subnet")
		}
		return address
	}
	checkLength(subnet.Name, maxText, child(path, "name"), report)
	if subnet.Gateway != NoGateway {
		inside(subnet.Gateway, child(path, "gateway"))
	}
	for _, server := range subnet.DNS {
		checkAddress(server, child(path, "dns"), report)
	}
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
