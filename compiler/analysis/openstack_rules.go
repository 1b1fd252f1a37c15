package analysis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A permit is one thing that a NIC lets in: from a range, from a group, or from the object whose address a rule refers to.
type permit struct {
	traffic
	version int
	prefix  netip.Prefix
	group   *group
	sender  *object
	// via holds the group that has the rule.
	via []string
	// gap says why the source is not known, if it is none of the three.
	gap string
}

// permitsOf reads a group's rules of one direction. For egress, the source is the other end.
func (c *cloud) permitsOf(g *group, direction string) (permits []permit) {
	for _, rule := range g.rules {
		if (rule.Direction == openstack.Egress) != (direction == openstack.Egress) {
			continue
		}
		p := permit{traffic: trafficOf(rule.Protocol, nil), version: 4, via: []string{g.address}, prefix: parsePrefix(rule.RemoteCIDR)}
		if rule.PortMin > 0 {
			p.traffic = trafficOf(rule.Protocol, spans{{rule.PortMin, rule.PortMax}})
		}
		sender, output := c.referred(rule.RemoteCIDR, "/32", "/128")
		if rule.EtherType == "IPv6" || output == "ipv6" || p.prefix.Addr().Is6() {
			p.version = 6
		}
		switch {
		case p.prefix.IsValid():
		case rule.RemoteGroup == openstack.Self:
			p.group = g
		case strings.HasPrefix(rule.RemoteGroup, "address-group:"), !schema.Known(rule.RemoteGroup) && c.own(g.object, g.Kind, rule.RemoteGroup) == nil:
			p.gap = fmt.Sprintf("its security group %q lets in addresses that the spec does not tell", g.Name)
		case rule.RemoteGroup != "":
			p.group = c.group(c.find(g.object, g.Kind, rule.RemoteGroup))
		case sender != nil && slices.Contains([]string{"ipv4", "ipv6", "publicIP", "address"}, output):
			p.sender = sender
		default:
			p.gap = fmt.Sprintf("its security group %q lets in a range that is not known until exec", g.Name)
		}
		permits = append(permits, p)
	}
	return permits
}

// admitted lists what a NIC lets in.
func (c *cloud) admitted(n *nic) (permits []permit) {
	if n.unfiltered {
		return []permit{{traffic: everything, version: 4, prefix: anywhere(4)}, {traffic: everything, version: 6, prefix: anywhere(6)}}
	}
	if n.port != nil && n.port.gap != "" {
		permits = append(permits, permit{traffic: everything, gap: n.port.missing("port")})
	}
	for _, g := range n.groups {
		permits = append(permits, c.permitsOf(g, "ingress")...)
		if g.gap != "" {
			permits = append(permits, permit{traffic: everything, gap: g.missing("security group")})
		}
	}
	return permits
}

// class is the same for NICs that the same flows reach.
func (n *nic) class() string {
	key := fmt.Sprint(n.place(), n.unfiltered, len(n.doors), n.doors)
	if n.port != nil {
		key += n.port.address
	}
	return key
}

func (c *cloud) reachOf(n *nic) *reach {
	class := n.class()
	if c.reaches[class] == nil {
		c.reaches[class] = c.follow(n, c.admitted(n))
	}
	return c.reaches[class]
}

// follow finds the paths by which the sources of some permits come to a NIC.
func (c *cloud) follow(n *nic, permits []permit) *reach {
	r, around := &reach{}, n.network.neighbourhood()
	for _, version := range versions {
		if n.network.has(version) {
			r.speaks(version)
		}
	}
	var ofRanges, ofPublic traffic
	for _, p := range permits {
		if n.port != nil {
			p.via = slices.Concat(p.via, []string{n.port.address})
		}
		switch {
		case p.gap != "":
			r.doubt(p.traffic, n.mayBePublic(), p.gap)
		case !n.network.has(p.version):
		case p.group != nil:
			c.fromGroup(r, n, p)
		case p.sender != nil:
			c.fromSender(r, n, p)
		default:
			c.fromRange(r, n, p)
			ofRanges = ofRanges.union(p.traffic)
			if isPublic(p.prefix) {
				ofPublic = ofPublic.union(p.traffic)
			}
		}
	}
	if n.network.gap != "" {
		reason := n.network.missing("network")
		if n.network.Name == "" {
			reason = "the spec does not name its network"
		}
		r.doubt(ofPublic, true, reason)
		r.doubt(ofRanges, false, reason)
	}
	for _, router := range around.gaps {
		r.doubt(ofRanges, false, router.missing("router"))
	}
	return r
}

// hasPublic reports whether a network has public addresses of a version behind a router that leads out.
// Neutron routes those of IPv6 in as they are. For IPv4 that is up to the cloud.
func (n *network) hasPublic(version int) bool {
	return n.mayLeadOut() && slices.ContainsFunc(n.subnets, func(subnet netip.Prefix) bool { return versionOf(subnet.Addr()) == version && isPublic(subnet) })
}

func (n *nic) mayBePublic() bool {
	return len(n.doors) > 0 || n.network.external || n.network.hasMore || slices.ContainsFunc(versions, n.network.hasPublic)
}

func (c *cloud) fromRange(r *reach, n *nic, p permit) {
	around := n.network.neighbourhood()
	for _, other := range around.networks {
		via := slices.Concat(around.via[other], p.via)
		for _, from := range other.sourcesIn(p.prefix) {
			r.allow(from, p.traffic, plainly, via...)
		}
	}
	if anyCovers(around.subnets, p.prefix) && !n.network.external {
		return
	}
	isDirect := n.network.external || p.version == 6 && n.network.hasPublic(6)
	if isDirect {
		r.allow(ranged(p.prefix, true), p.traffic, byPublic, p.via...)
	}
	hasDoor := p.version == 4 && len(n.doors) > 0
	if !isDirect && !hasDoor && isPublic(p.prefix) && n.network.hasPublic(p.version) {
		r.doubt(p.traffic, true, fmt.Sprintf("its network %q has public addresses, which the cloud may route in", n.network.Name))
	}
	for _, door := range n.doors {
		switch {
		case !hasDoor:
		case door == "":
			r.allow(ranged(p.prefix, true), p.traffic, byFloating, p.via...)
		default:
			r.allow(ranged(p.prefix, true), p.traffic, plainly, slices.Concat([]string{door}, p.via)...)
		}
	}
	for _, beyond := range around.beyond {
		if !isDirect && !hasDoor && beyond.Overlaps(p.prefix) {
			from := ranged(narrower(beyond, p.prefix), false)
			from.routed = true
			r.allow(from, p.traffic, plainly, p.via...)
		}
	}
}

// sourcesIn returns what of a network sends from a range.
func (n *network) sourcesIn(prefix netip.Prefix) (sources []source) {
	version := versionOf(prefix.Addr())
	var parts []netip.Prefix
	isWhole := true
	for _, subnet := range n.subnets {
		if versionOf(subnet.Addr()) == version {
			isWhole = isWhole && covers(prefix, subnet)
		}
		if subnet.Overlaps(prefix) {
			parts = append(parts, narrower(subnet, prefix))
		}
	}
	if len(parts) > 0 && isWhole || n.lends(prefix) {
		return []source{named(n.address, version)}
	}
	for _, part := range parts {
		if holder := n.fixed[part.Addr()]; holder != nil && part.IsSingleIP() {
			sources = append(sources, named(holder.owner.address, version))
		} else {
			sources = append(sources, ranged(part, false))
		}
	}
	return sources
}

// lends reports whether a port of the network may send from a range by an address pair, or for want of port security.
// One address that the network has anyway does not count: such a pair is how servers share it.
func (n *network) lends(prefix netip.Prefix) bool {
	return slices.ContainsFunc(n.borrowed, func(pair netip.Prefix) bool {
		isShared := pair.IsSingleIP() && anyCovers(n.subnets, pair)
		return pair.Overlaps(prefix) && !isShared
	})
}

func (c *cloud) fromSender(r *reach, n *nic, p permit) {
	sender := p.sender
	if holders := c.nics[sender]; sender.Kind == openstack.PortKind && holders != nil {
		sender = holders[0].owner
	}
	r.allow(named(sender.address, p.version), p.traffic, plainly, p.via...)
	c.fromImpostors(r, n, p)
}

func (c *cloud) fromGroup(r *reach, n *nic, p permit) {
	g, around := p.group, n.network.neighbourhood()
	from := named(g.address, p.version)
	if g.isOthers || len(g.members) == 0 {
		r.allow(from, p.traffic, plainly, p.via...)
	}
	if g.gap != "" && g.isOthers {
		r.doubt(p.traffic, false, fmt.Sprintf("it lets in the security group %q, which %s", g.Name, g.gap))
	}
	for _, place := range schema.SortedKeys(g.members) {
		member := g.members[place]
		via, isNear := around.via[member.network]
		mayBeNear := len(around.beyond) > 0 && member.network.mayLeadOut()
		if (isNear || mayBeNear) && member.network.has(p.version) {
			r.allow(from, p.intersect(c.sendable(member, n, p.version)), plainly, slices.Concat(via, p.via)...)
		}
	}
	for _, pair := range g.pairs {
		isShared := pair.IsSingleIP() && anyCovers(around.subnets, pair) && n.network.fixed[pair.Addr()] == nil
		if versionOf(pair.Addr()) == p.version && !isShared {
			c.fromRange(r, n, permit{traffic: p.traffic, version: p.version, prefix: pair, via: appendNew([]string{g.address}, p.via...)})
		}
	}
	c.fromImpostors(r, n, p)
}

// fromImpostors adds the networks where a port may send from the address of any other.
func (c *cloud) fromImpostors(r *reach, n *nic, p permit) {
	around := n.network.neighbourhood()
	for _, other := range around.networks {
		impersonates := func(pair netip.Prefix) bool {
			return versionOf(pair.Addr()) == p.version && !pair.IsSingleIP() && (n.network.hasMore || slices.ContainsFunc(around.subnets, pair.Overlaps))
		}
		if slices.ContainsFunc(other.borrowed, impersonates) {
			r.allow(named(other.address, p.version), p.traffic, byImpostor, slices.Concat(around.via[other], p.via)...)
		}
	}
}

// sendable returns what one NIC's groups let it send to another's network and groups.
func (c *cloud) sendable(from, to *nic, version int) (all traffic) {
	if from.port != nil && from.port.gap != "" {
		return everything
	}
	for _, g := range from.groups {
		if g.gap != "" {
			return everything
		}
		for _, p := range c.permitsOf(g, openstack.Egress) {
			var leadsThere bool
			switch {
			case p.group != nil:
				leadsThere = slices.Contains(to.groups, p.group) || len(p.group.pairs) > 0 || p.group.isOthers
			case p.prefix.IsValid():
				leadsThere = to.network.hasMore || len(to.network.borrowed) > 0 || slices.ContainsFunc(to.network.subnets, p.prefix.Overlaps)
			default:
				leadsThere = true
			}
			if leadsThere && (p.version == version || p.gap != "") {
				all = all.union(p.traffic)
			}
		}
	}
	return all
}
