package analysis

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// addBalancers finds what reaches each listener, and passes that on to its members.
func (c *cloud) addBalancers() {
	for _, o := range c.byKind[openstack.LoadBalancerKind] {
		front := &nic{owner: o, network: c.network(c.find(o, openstack.NetworkKind, text(o, "network"))), doors: c.doors[o]}
		c.nics[o], front.network.others = []*nic{front}, append(front.network.others, front)
		c.listeners[o], c.ranges[o.address] = decode[openstack.LoadBalancer](o).Listeners, front.network.subnets
		c.joins(o, front.network.address)
	}
	for _, o := range c.byKind[openstack.LoadBalancerKind] {
		for _, listener := range c.listeners[o] {
			c.serve([]*object{o}, listener, c.follow(c.nics[o][0], permitsOfListener(o, listener)))
		}
	}
}

// serve takes the clients of a listener of the last of a chain of load balancers.
func (c *cloud) serve(chain []*object, listener openstack.Listener, clients *reach) {
	o := chain[len(chain)-1]
	m, passed := c.machineOf(o), map[string]*reach{}
	m.add(clients)
	for _, member := range listener.Members {
		nics, isSure := c.holdersOf(c.nics[o][0].network, member.Address)
		nics = slices.DeleteFunc(slices.Clone(nics), func(n *nic) bool { return slices.Contains(chain, n.owner) })
		if !isSure && len(nics) > 0 {
			m.add(&reach{doubts: []doubt{{reason: unknownMember(member.Address)}}})
		}
		// Going on from guess to guess would try every order of the load balancers.
		isWorthFollowing := isSure || len(clients.flows) > 0
		t := trafficOf(listener.Transport(), spans{{member.Port, member.Port}})
		for _, n := range nics {
			if n.owner.Kind != openstack.LoadBalancerKind {
				class := fmt.Sprint(n.class(), member.Port, isSure)
				if passed[class] == nil {
					passed[class] = c.passOn(clients, o, n, c.admitted(n), t, isSure)
				}
				c.machineOf(n.owner).add(passed[class])
			}
			for _, inner := range c.listeners[n.owner] {
				if inner.Port == member.Port && isWorthFollowing {
					c.serve(append(slices.Clip(chain), n.owner), inner, c.passOn(clients, o, n, permitsOfListener(n.owner, inner), t, isSure))
				}
			}
		}
	}
}

func unknownMember(address string) string {
	if !schema.Known(address) {
		return "the address of one of its members is not known until exec"
	}
	return fmt.Sprintf("the spec does not tell whose address its member %s is", address)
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
	switch holder, _ := c.referred(text); {
	case holder == nil:
	case c.nics[holder] != nil || holder.isOthers:
		return c.nics[holder], true
	case holder.Kind == openstack.PortKind:
		return c.sharersOf(holder), true
	}
	address := parsePrefix(text)
	for _, n := range near.neighbourhood().networks {
		holders := n.borrowing(func(pair netip.Prefix) bool { return pair == address })
		if holder := n.fixed[address.Addr()]; holder != nil {
			holders = append(holders, holder)
		}
		if len(holders) > 0 {
			return holders, true
		}
		if n.hasMore || !address.IsValid() || anyCovers(n.subnets, address) {
			nics = append(nics, n.others...)
		}
		if !address.IsValid() {
			nics = slices.AppendSeq(nics, maps.Values(n.fixed))
		}
		nics = append(nics, n.borrowing(address.Overlaps)...)
	}
	return nics, len(nics) == 0
}

// passOn returns what reaches a member of the clients of a listener. An amphora sends from an address of its own
// near the member, which is in none of the spec's groups. The provider ovn keeps the client's address.
func (c *cloud) passOn(clients *reach, balancer *object, member *nic, permits []permit, t traffic, isSure bool) *reach {
	r, around := &reach{}, member.network.neighbourhood()
	provider := text(balancer, "provider")
	anyPublic := slices.ContainsFunc(clients.flows, func(f flow) bool { return f.from.public })
	for _, p := range permits {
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
