package analysis

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema/openstack"
)

// addBalancer finds what reaches each listener, and passes that on to its members.
func (c *cloud) addBalancer(o *object) {
	balancer := decode[openstack.LoadBalancer](o)
	front := &nic{owner: o, network: c.network(c.find(o, openstack.NetworkKind, balancer.Network)), doors: c.doors[o]}
	m := c.machineOf(o)
	c.joins(o, front.network.address)
	c.ranges[o.address] = front.network.subnets
	for _, listener := range balancer.Listeners {
		clients := c.follow(front, permitsOfListener(o, listener))
		m.add(clients)
		passed := map[string]*reach{}
		for _, member := range listener.Members {
			nics, isSure := c.holdersOf(front.network, member.Address)
			if !isSure {
				m.add(&reach{doubts: []doubt{{reason: fmt.Sprintf("the spec does not tell whose address its member %s is", member.Address)}}})
			}
			t := trafficOf(listener.Transport(), spans{{member.Port, member.Port}})
			for _, n := range nics {
				class := fmt.Sprint(n.class(), member.Port, isSure)
				if passed[class] == nil {
					passed[class] = c.passOn(clients, o, n, t, isSure)
				}
				c.machineOf(n.owner).add(passed[class])
			}
		}
	}
}

func permitsOfListener(o *object, listener openstack.Listener) (permits []permit) {
	t := trafficOf(listener.Transport(), spans{{listener.Port, listener.Port}})
	allowed := listener.AllowedCIDRs
	if len(allowed) == 0 {
		allowed = []string{anywhere(4).String(), anywhere(6).String()}
	}
	for _, text := range allowed {
		if prefix := parsePrefix(text); prefix.IsValid() {
			permits = append(permits, permit{traffic: t, version: versionOf(prefix.Addr()), prefix: prefix})
		} else {
			permits = append(permits, permit{traffic: t, gap: fmt.Sprintf("the load balancer %q lets in a range that is not known until exec", o.Name)})
		}
	}
	return permits
}

// holdersOf returns the NICs that have an address, or if that is not sure, those near a network that may have it.
func (c *cloud) holdersOf(near *network, text string) (nics []*nic, isSure bool) {
	if holder, _ := c.referred(text); holder != nil {
		return c.nics[holder], c.nics[holder] != nil || holder.isOthers
	}
	address := parsePrefix(text)
	for _, n := range near.neighbourhood().networks {
		if holder := n.fixed[address.Addr()]; holder != nil {
			return []*nic{holder}, true
		}
		if n.hasMore || !address.IsValid() || anyCovers(n.subnets, address) {
			nics = append(nics, n.others...)
		}
	}
	return nics, len(nics) == 0
}

// passOn returns what reaches a member of the clients of a listener. An amphora sends from an address of its own
// near the member, which is in none of the spec's groups. The provider ovn keeps the client's address.
func (c *cloud) passOn(clients *reach, balancer *object, member *nic, t traffic, isSure bool) *reach {
	r, around := &reach{}, member.network.neighbourhood()
	provider := text(balancer, "provider")
	anyPublic := slices.ContainsFunc(clients.flows, func(f flow) bool { return f.from.public })
	for _, p := range c.admitted(member) {
		common := t.intersect(p.traffic)
		if len(common) == 0 || p.group != nil && len(p.group.pairs) == 0 {
			continue
		}
		isNear := len(around.beyond) > 0 || slices.ContainsFunc(around.subnets, p.prefix.Overlaps)
		admitsAmphora := provider != "ovn" && (p.prefix.IsValid() && isNear || p.sender == balancer || p.group != nil)
		for _, d := range clients.doubts {
			r.doubt(common, d.public && len(d.traffic) > 0, fmt.Sprintf("it is behind %s, and %s", balancer.address, d.reason))
		}
		if p.gap != "" {
			r.doubt(common, anyPublic, p.gap)
			continue
		}
		for _, f := range clients.flows {
			from, isAdmitted := f.from, admitsAmphora
			if !isAdmitted && provider != "amphora" && p.prefix.IsValid() {
				from, isAdmitted = c.narrowed(f.from, p.prefix)
			}
			switch {
			case !isAdmitted:
			case isSure:
				r.allow(from, common, plainly, slices.Concat(f.via, []string{balancer.address}, p.via)...)
			default:
				r.doubt(common, from.public, fmt.Sprintf("it may have the address of a member of %s", balancer.address))
			}
		}
	}
	return r
}

// narrowed returns the part of a source that is in a range, and whether there is any.
func (s *scene) narrowed(from source, prefix netip.Prefix) (source, bool) {
	if from.name != "" {
		return from, slices.ContainsFunc(s.ranges[from.name], prefix.Overlaps)
	}
	part := ranged(narrower(from.prefix, prefix), from.public)
	part.routed = from.routed
	return part, from.prefix.Overlaps(prefix)
}
