package analysis

import (
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A cloud is the OpenStack objects of a scene, linked to each other.
type cloud struct {
	*scene
	networks map[*object]*network
	routers  map[*object]*router
	groups   map[*object]*group
	// nics holds those of each server and load balancer, and of each port that a server has.
	nics map[*object][]*nic
	// doors holds the floating addresses that the spec puts on each port or load balancer.
	doors     map[*object][]string
	listeners map[*object][]openstack.Listener
	// reaches holds what comes in through the NICs of each class.
	reaches map[string]*reach
}

type network struct {
	*object
	subnets []netip.Prefix
	// hasMore says that it may have other subnets.
	hasMore              bool
	unfiltered, external bool
	routers              []*router
	// fixed holds the NICs whose addresses the spec gives, and others the rest.
	fixed  map[netip.Addr]*nic
	others []*nic
	// borrowed holds the ranges that its ports may use besides their own addresses, and borrowers those ports.
	borrowed  []netip.Prefix
	borrowers []*nic
	around    *neighbourhood
}

func (n *network) has(version int) bool {
	return n.hasMore || slices.ContainsFunc(n.subnets, func(subnet netip.Prefix) bool { return versionOf(subnet.Addr()) == version })
}

type router struct {
	*object
	networks []*network
	// leadsOut says that it has an external network, or may have.
	leadsOut bool
	routes   []netip.Prefix
}

type group struct {
	*object
	rules []openstack.Rule
	// members holds one NIC for each combination of a network and groups.
	members map[string]*nic
	// pairs holds the ranges that its members may use. They count as members too.
	pairs []netip.Prefix
}

// A nic is one port of a server or a load balancer.
type nic struct {
	owner *object
	// port is nil unless the server names one.
	port       *object
	network    *network
	groups     []*group
	unfiltered bool
	fixed      netip.Addr
	pairs      []netip.Prefix
	// doors holds the addresses of its floating addresses, and "" for one that is no resource.
	doors []string
}

func exposeOpenStack(s *scene) {
	c := &cloud{
		scene: s, networks: map[*object]*network{}, routers: map[*object]*router{}, groups: map[*object]*group{},
		nics: map[*object][]*nic{}, doors: map[*object][]string{}, listeners: map[*object][]openstack.Listener{}, reaches: map[string]*reach{},
	}
	for _, o := range s.byKind[openstack.NetworkKind] {
		c.network(o)
	}
	for _, o := range s.byKind[openstack.RouterKind] {
		c.router(o)
	}
	for _, o := range s.byKind[openstack.FloatingIPKind] {
		if port := text(o, "port"); port != "" {
			holder := s.find(o, openstack.PortKind, port)
			c.doors[holder] = append(c.doors[holder], o.address)
		}
	}
	for _, o := range s.byKind[openstack.ServerKind] {
		c.addServer(o)
	}
	for _, o := range s.byKind[openstack.PortKind] {
		if c.nics[o] == nil {
			c.addLonePort(o)
		}
	}
	for _, o := range s.byKind[openstack.ServerKind] {
		for _, n := range c.nics[o] {
			s.machineOf(o).add(c.reachOf(n))
		}
	}
	c.addBalancers()
}

func text(o *object, path ...string) string {
	value, _ := schema.Path(path).Lookup(o.Props).(string)
	return value
}

func (c *cloud) network(o *object) *network {
	if c.networks[o] != nil {
		return c.networks[o]
	}
	fields := decode[openstack.Network](o)
	n := &network{object: o, hasMore: o.gap != "" || o.isOthers && len(fields.Subnets) == 0, fixed: map[netip.Addr]*nic{}}
	n.unfiltered, n.external = o.Props["portSecurity"] == false, o.Props[openstack.ExternalField] == true
	c.networks[o] = n
	for _, subnet := range fields.Subnets {
		if prefix := parsePrefix(subnet.CIDR); prefix.IsValid() {
			n.subnets = append(n.subnets, prefix)
		} else {
			n.hasMore = true
		}
	}
	c.ranges[o.address] = n.subnets
	switch {
	case fields.Router == nil:
	case fields.Router.Name != "":
		c.router(c.find(o, openstack.RouterKind, fields.Router.Name)).join(n)
	default:
		c.router(o).join(n)
	}
	return n
}

// router takes a network for the router of its own.
func (c *cloud) router(o *object) *router {
	if c.routers[o] != nil {
		return c.routers[o]
	}
	r := &router{object: o, leadsOut: o.Kind != openstack.RouterKind || o.isOthers || o.gap != "" || text(o, "externalNetwork") != ""}
	c.routers[o] = r
	for _, name := range schema.Texts(o.Props, "networks") {
		r.join(c.network(c.find(o, openstack.NetworkKind, name)))
	}
	for _, destination := range schema.Texts(o.Props, "routes", "destination") {
		r.routes = append(r.routes, prefixesOf(destination)...)
	}
	return r
}

func (r *router) join(n *network) {
	if !slices.Contains(n.routers, r) {
		r.networks, n.routers = append(r.networks, n), append(n.routers, r)
	}
}

// prefixesOf takes a range that is not known for all addresses.
func prefixesOf(text string) []netip.Prefix {
	if prefix := parsePrefix(text); prefix.IsValid() {
		return []netip.Prefix{prefix}
	}
	return []netip.Prefix{anywhere(4), anywhere(6)}
}

func (c *cloud) group(o *object) *group {
	if c.groups[o] == nil {
		c.groups[o] = &group{object: o, rules: decode[openstack.SecurityGroup](o).Rules, members: map[string]*nic{}}
	}
	return c.groups[o]
}

func (c *cloud) groupsOf(user *object) (groups []*group) {
	for _, name := range schema.Texts(user.Props, "securityGroups") {
		groups = append(groups, c.group(c.find(user, openstack.SecurityGroupKind, name)))
	}
	return groups
}

// unnamedNetwork is one that the spec leaves to Nova, or that only an object with a gap could tell.
func (c *cloud) unnamedNetwork(user *object) *network {
	return c.network(c.find(user, openstack.NetworkKind, ""))
}

func (c *cloud) addServer(o *object) {
	listed, _ := o.Props["nics"].([]any)
	for _, fields := range listed {
		c.nics[o] = append(c.nics[o], c.newNIC(o, fields))
	}
	if len(listed) == 0 {
		c.nics[o] = []*nic{{owner: o, network: c.unnamedNetwork(o), groups: c.groupsOf(o)}}
	}
	hasOnlyPorts := !slices.ContainsFunc(c.nics[o], func(n *nic) bool { return n.port == nil })
	for _, n := range c.nics[o] {
		if hasOnlyPorts && o.Props["securityGroups"] != nil {
			n.groups = c.groupsOf(o)
		}
		c.enrol(n)
	}
	c.addFloating(o)
}

func (c *cloud) newNIC(server *object, fields any) *nic {
	value := func(name string) string { text, _ := schema.Path{name}.Lookup(fields).(string); return text }
	if value("port") == "" {
		network := c.network(c.find(server, openstack.NetworkKind, value("network")))
		return &nic{owner: server, network: network, groups: c.groupsOf(server), unfiltered: network.unfiltered, fixed: parsePrefix(value("fixedIP")).Addr()}
	}
	port := c.find(server, openstack.PortKind, value("port"))
	n := &nic{
		owner: server, port: port, network: c.network(c.find(port, openstack.NetworkKind, text(port, "network"))), groups: c.groupsOf(port),
		unfiltered: port.Props["portSecurity"] == false, fixed: parsePrefix(text(port, "fixedIP")).Addr(), doors: slices.Clip(c.doors[port]),
	}
	if port.Props[openstack.FloatingField] == true && len(n.doors) == 0 {
		n.doors = []string{""}
	}
	n.pairs, c.nics[port] = c.pairsOf(port), []*nic{n}
	return n
}

func (c *cloud) pairsOf(port *object) (pairs []netip.Prefix) {
	for _, pair := range schema.Texts(port.Props, "allowedAddressPairs", "ip") {
		pairs = append(pairs, c.pairOf(pair)...)
	}
	return pairs
}

// pairOf takes the address of another port for any in that one's network.
func (c *cloud) pairOf(pair string) []netip.Prefix {
	if other, _ := c.referred(pair, "/32", "/128"); other != nil && other.Kind == openstack.PortKind {
		if n := c.network(c.find(other, openstack.NetworkKind, text(other, "network"))); !n.hasMore {
			return n.subnets
		}
	}
	return prefixesOf(pair)
}

// enrol lets a NIC's network and groups know of it.
func (c *cloud) enrol(n *nic) {
	if n.fixed.IsValid() {
		n.network.fixed[n.fixed] = n
		c.ranges[n.owner.address] = append(c.ranges[n.owner.address], only(n.fixed))
	} else {
		n.network.others = append(n.network.others, n)
		c.ranges[n.owner.address] = append(c.ranges[n.owner.address], n.network.subnets...)
	}
	if n.unfiltered {
		n.groups, n.pairs = nil, prefixesOf("")
	}
	if len(n.pairs) > 0 {
		n.network.borrowed, n.network.borrowers = appendNew(n.network.borrowed, n.pairs...), append(n.network.borrowers, n)
	}
	c.joins(n.owner, n.network.address)
	for _, g := range n.groups {
		g.members[n.place()], g.pairs = n, appendNew(g.pairs, n.pairs...)
		c.joins(n.owner, n.network.address, g.address)
	}
}

// place is the same for NICs that have the same network and groups.
func (n *nic) place() string {
	key := n.network.address
	for _, g := range n.groups {
		key += " " + g.address
	}
	return key
}

// addFloating gives a server's floating addresses to each NIC that Neutron could put them on.
func (c *cloud) addFloating(o *object) {
	var doors []string
	if o.Props["autoIP"] == true || !schema.Empty(o.Props["floatingIPPools"]) || o.Props[openstack.FloatingField] == true {
		doors = []string{""}
	}
	for _, name := range schema.Texts(o.Props, "floatingIPs") {
		switch ip := c.own(o, openstack.FloatingIPKind, name); {
		case ip == nil:
			doors = appendNew(doors, "")
		case text(ip, "port") == "" || ip.isOthers:
			doors = append(doors, ip.address)
		}
	}
	routed := slices.DeleteFunc(slices.Clone(c.nics[o]), func(n *nic) bool { return !n.network.mayLeadOut() })
	if len(routed) == 0 {
		routed = c.nics[o]
	}
	for _, n := range routed {
		n.doors = appendNew(n.doors, doors...)
	}
}

func (n *network) mayLeadOut() bool {
	return n.isOthers || n.gap != "" || slices.ContainsFunc(n.routers, func(r *router) bool { return r.leadsOut })
}

// addLonePort adds a port that no server has. Its pairs count as members of its groups all the same.
func (c *cloud) addLonePort(port *object) {
	for _, g := range c.groupsOf(port) {
		g.pairs = appendNew(g.pairs, c.pairsOf(port)...)
	}
	for _, n := range c.sharersOf(port) {
		n.doors = appendNew(n.doors, c.doors[port]...)
	}
}

// sharersOf returns the NICs that may answer for the address of a port that no server has.
func (c *cloud) sharersOf(port *object) []*nic {
	network, address := c.network(c.find(port, openstack.NetworkKind, text(port, "network"))), parsePrefix(text(port, "fixedIP"))
	return network.borrowing(func(pair netip.Prefix) bool {
		if address.IsValid() {
			return covers(pair, address)
		}
		return network.hasMore || slices.ContainsFunc(network.subnets, pair.Overlaps)
	})
}

func (n *network) borrowing(fits func(pair netip.Prefix) bool) []*nic {
	return slices.DeleteFunc(slices.Clone(n.borrowers), func(b *nic) bool { return !slices.ContainsFunc(b.pairs, fits) })
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// A neighbourhood is what can send to a network without an address of the outside.
type neighbourhood struct {
	networks []*network
	// via holds the routers that are resources on the way from each.
	via map[*network][]string
	// subnets holds those of all the networks.
	subnets []netip.Prefix
	// beyond holds the ranges that may lie behind a route, or on networks of others.
	beyond []netip.Prefix
	gaps   []*router
}

// neighbourhood goes on from one router to the next only where one has routes.
func (n *network) neighbourhood() *neighbourhood {
	if n.around != nil {
		return n.around
	}
	h := &neighbourhood{networks: []*network{n}, via: map[*network][]string{n: nil}}
	n.around = h
	crossed, hasRoutes := map[*router]bool{}, false
	for i := 0; i < len(h.networks) && (i == 0 || hasRoutes); i++ {
		for _, r := range h.networks[i].routers {
			if !crossed[r] {
				crossed[r], hasRoutes = true, hasRoutes || len(r.routes) > 0
				h.cross(r, h.via[h.networks[i]])
			}
		}
	}
	for _, other := range h.networks {
		h.subnets = append(h.subnets, other.subnets...)
		if other.isOthers || other.hasMore {
			h.beyond = appendNew(h.beyond, prefixesOf("")...)
		}
	}
	return h
}

func (h *neighbourhood) cross(r *router, rest []string) {
	via := rest
	if r.Kind == openstack.RouterKind {
		via = slices.Concat([]string{r.address}, rest)
	}
	h.beyond = appendNew(h.beyond, r.routes...)
	if r.gap != "" && r.Kind == openstack.RouterKind {
		h.gaps, h.beyond = append(h.gaps, r), appendNew(h.beyond, prefixesOf("")...)
	}
	for _, other := range r.networks {
		if _, known := h.via[other]; !known {
			h.networks, h.via[other] = append(h.networks, other), via
		}
	}
}
