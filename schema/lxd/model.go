package lxd

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// A link is a network or a kernel bridge of the spec, as far as the spec tells.
type link struct {
	address  string
	resource *schema.Resource
	subnets  map[string]netip.Prefix // by address key, with the link's own address
	mtu      int
}

// A linkName is a link as the instances of one server know it.
type linkName struct{ server, name string }

// A lease is one address on one link.
type lease struct {
	linkName
	address netip.Addr
}

// modelCheck makes the checks that span resources.
type modelCheck struct {
	model    *schema.Model
	problems *schema.Problems
	links    map[linkName]*link
	leases   map[lease]string
	servers  map[string]server // by the label of a connection
	// bridgeHosts holds the hosts that have a kernel bridge of each name, with its address.
	bridgeHosts map[string]map[string]string
}

// A server is where a connection leads, whatever its project.
type server struct {
	key string
	// host stands in for the server of the kernel bridges that it sees, and is "" if that is not known.
	host string
	// mayBeTunnel says that it only seems to be on that host.
	mayBeTunnel bool
}

func hostKey(connection schema.Connection) string { return "host " + host.Destination(connection) }

func checkModel(model *schema.Model, problems *schema.Problems) {
	c := modelCheck{model, problems, map[linkName]*link{}, map[lease]string{}, map[string]server{}, map[string]map[string]string{}}
	var withDevices []string
	byServer := map[server][]*link{}
	bridges := map[string][]*link{}
	for _, address := range schema.SortedKeys(model.Resources) {
		switch r := model.Resources[address]; {
		case r.State == schema.Absent:
		case r.Kind == NetworkKind:
			network, at := networkLink(address, r), c.serverOf(r)
			c.links[linkName{at.key, r.Name}] = network
			if text(r, "type") == "bridge" {
				byServer[at] = append(byServer[at], network)
			}
		case r.Kind == bridgeKind:
			on := hostKey(model.Connections[r.Connection])
			if c.bridgeHosts[r.Name] == nil {
				c.bridgeHosts[r.Name] = map[string]string{}
			}
			c.bridgeHosts[r.Name][on] = address
			if text(r, "netns") == "" {
				bridge := bridgeLink(address, r)
				c.links[linkName{on, r.Name}], bridges[on] = bridge, append(bridges[on], bridge)
			}
		case r.Kind == InstanceKind || r.Kind == ProfileKind:
			withDevices = append(withDevices, address)
		}
	}
	for at, networks := range byServer {
		if !at.mayBeTunnel {
			c.checkNames(networks, at.host)
			networks = slices.Concat(bridges[at.host], networks)
		}
		for _, key := range addressKeys {
			c.checkOverlaps(networks, key)
		}
	}
	for _, l := range c.links {
		if l.resource.Kind == NetworkKind {
			c.checkBridgeIsThere(l.address, l.resource, schema.Path{"config", "parent"})
		}
	}
	c.checkOwnObjects()
	c.checkForwards()
	c.checkPublished()
	for _, address := range withDevices {
		c.checkNICs(address, model.Resources[address])
	}
}

func (c *modelCheck) serverOf(r *schema.Resource) server {
	at, known := c.servers[r.Connection]
	if !known {
		connection := schema.ConnectionOf(c.model.Connections, r.Connection, r.Kind)
		place := placeOf(connection)
		at = server{key: "remote " + place.Remote + place.Address}
		path, isSocket := place.Socket()
		if isSocket {
			at.key = "socket " + path
		}
		if label := connection.HostLabel(); label != "" || place.local() {
			at.host, at.mayBeTunnel = hostKey(c.model.Connections[label]), label == "" && !isSocket
		}
		c.servers[r.Connection] = at
	}
	return at
}

func networkLink(address string, r *schema.Resource) *link {
	network := &link{address: address, resource: r, subnets: map[string]netip.Prefix{}}
	for _, key := range addressKeys {
		if prefix, err := netip.ParsePrefix(text(r, "config", key)); err == nil {
			network.subnets[key] = prefix
		}
	}
	mtu := text(r, "config", "bridge.mtu")
	if mtu == "" && text(r, "type") == "bridge" {
		mtu = "1500" // LXD's default, or above it for a bridge with tunnels
	}
	network.mtu, _ = strconv.Atoi(mtu)
	return network
}

func bridgeLink(address string, r *schema.Resource) *link {
	mtu, _ := r.Props["mtu"].(float64)
	bridge := &link{address: address, resource: r, subnets: map[string]netip.Prefix{}, mtu: int(mtu)}
	if prefix, err := netip.ParsePrefix(text(r, "cidr")); err == nil {
		key := IPv6Key
		if prefix.Addr().Is4() {
			key = IPv4Key
		}
		bridge.subnets[key] = netip.PrefixFrom(prefix.Addr().Next(), prefix.Bits())
	}
	return bridge
}

func (c *modelCheck) checkNames(networks []*link, host string) {
	for _, network := range networks {
		if bridge := c.links[linkName{host, network.resource.Name}]; bridge != nil {
			c.problems.About(network.address, network.resource).Error(schema.Path{"name"},
				fmt.Sprintf("%s is a bridge of this name on the same host", bridge.address), "give one of them another name")
		}
	}
}

// checkOverlaps sweeps the subnets in order, keeping the chain of those that enclose the current one.
// Two kernel bridges are left to their own platform's check.
func (c *modelCheck) checkOverlaps(links []*link, key string) {
	links = slices.DeleteFunc(slices.Clone(links), func(l *link) bool { return !l.subnets[key].IsValid() })
	slices.SortStableFunc(links, func(a, b *link) int {
		x, y := a.subnets[key].Masked(), b.subnets[key].Masked()
		return cmp.Or(x.Addr().Compare(y.Addr()), cmp.Compare(x.Bits(), y.Bits()))
	})
	var enclosing []*link
	for _, current := range links {
		for len(enclosing) > 0 && !enclosing[len(enclosing)-1].subnets[key].Overlaps(current.subnets[key]) {
			enclosing = enclosing[:len(enclosing)-1]
		}
		if len(enclosing) > 0 {
			network, other := current, enclosing[len(enclosing)-1]
			if network.resource.Kind != NetworkKind {
				network, other = other, network
			}
			if network.resource.Kind == NetworkKind {
				c.problems.About(network.address, network.resource).Error(schema.Path{"config", key},
					fmt.Sprintf("%s overlaps %s of %s on the same host", network.subnets[key].Masked(), other.subnets[key].Masked(), other.address),
					"give one of them another range")
			}
		}
		enclosing = append(enclosing, current)
	}
}

func (c *modelCheck) checkNICs(address string, r *schema.Resource) {
	devices, _ := r.Props["devices"].(schema.Props)
	attached := map[string]string{}
	for _, name := range schema.SortedKeys(devices) {
		value := func(key string) string { return text(r, "devices", name, key) }
		parentName, _ := schema.Fold(cmp.Or(value("network"), value("parent")), c.resolveName).(string)
		if value("type") != "nic" || parentName == "" {
			continue
		}
		c.checkBridgeIsThere(address, r, schema.Path{"devices", name, "parent"})
		report, at := c.problems.About(address, r), c.serverOf(r)
		on := linkName{at.key, parentName}
		if bridge := (linkName{at.host, parentName}); !at.mayBeTunnel && c.links[on] == nil && c.links[bridge] != nil {
			on = bridge
		}
		parent := c.links[on]
		if mtu, err := strconv.Atoi(value("mtu")); err == nil && parent != nil && parent.mtu > 0 && mtu > parent.mtu {
			report.Error(schema.Path{"devices", name, "mtu"}, fmt.Sprintf("%d is above the MTU of %s, %d", mtu, parent.address, parent.mtu),
				"lower it, or leave it out to take the bridge's")
		}
		if parent != nil {
			checkAttachment(device{r, name, report}, parent, attached)
		}
		if nictype := value("nictype"); nictype == "routed" || nictype == "ipvlan" {
			parent = nil // their addresses need not be in the parent's subnet
		}
		for _, key := range addressKeys {
			statics, _ := StaticAddresses(key, value(key)) // the kind's own check reports what does not parse
			for _, static := range statics {
				if fault := c.take(lease{on, static}, parent, key, address, r); fault != "" {
					report.Error(schema.Path{"devices", name, key}, fault, "choose a free address of the network")
				}
			}
		}
	}
}

// checkBridgeIsThere refuses the name of a kernel bridge of the spec on a server that is not known to be on its host.
func (c *modelCheck) checkBridgeIsThere(address string, r *schema.Resource, path schema.Path) {
	name, _ := schema.Fold(text(r, path...), c.resolveName).(string)
	at, hosts := c.serverOf(r), c.bridgeHosts[name]
	label := c.model.Connections[r.Connection].HostLabel()
	hasBadLabel := label != "" && c.model.Connections[label].Kind != schema.PlatformOf(bridgeKind) // that has been reported
	if len(hosts) == 0 || hasBadLabel || hosts[at.host] != "" || c.links[linkName{at.key, name}] != nil {
		return
	}
	hint := `if the server runs on that host, give its connection  host: "LABEL"  with the label of the bridge's connection, which for this machine is {kind: "host"}`
	if at.host != "" {
		hint = "declare a bridge of that name on the server's host, with lookup: true if it is someone else's"
	}
	c.problems.About(address, r).Error(path, fmt.Sprintf("the bridge %s is not known to be on the host of this server", hosts[schema.SortedKeys(hosts)[0]]), hint)
}

// checkAttachment refuses a NIC that its bridge cannot serve. attached holds the resource's earlier NICs, by network and VLAN.
func checkAttachment(d device, parent *link, attached map[string]string) {
	isManaged := parent.resource.Kind == NetworkKind
	if !isManaged && d.get("network") != "" {
		d.refuse("network", parent.address+" is not a network of LXD's", `name it in parent, with nictype: "bridged"`)
		return
	}
	isBridged := d.get("nictype") == "bridged" || d.get("network") != "" && text(parent.resource, "type") == "bridge"
	if !isBridged || isManaged && isTakenOver(parent.resource) { // that may have keys which the spec does not
		return
	}
	setting := func(key string) string { return text(parent.resource, "config", key) }
	for _, version := range []string{"ipv4", "ipv6"} {
		key, filtering := version+".address", version+"_filtering"
		switch filters := d.get("security." + filtering); {
		case d.get(key) == "" || filters != "" && filters != "false":
		case !isManaged:
			d.refuse(key, "LXD gives no addresses on "+parent.address, "remove it and set the address in the guest, or use an lxd.network")
		case setting(key) == "none" || setting(version+".dhcp") == "false":
			d.refuse(key, parent.address+" has no DHCP to give it", "remove it, or turn DHCP on there")
		case key == IPv6Key && cmp.Or(setting("ipv6.dhcp.stateful"), "false") == "false":
			d.refuse(key, parent.address+" has no stateful DHCP to give it", `give that network "ipv6.dhcp.stateful": true`)
		}
	}
	if isManaged && setting("dns.mode") != "none" {
		segment := parent.address + " " + d.get("vlan")
		if other, taken := attached[segment]; taken {
			d.report.Error(schema.Path{"devices", d.name}, other+" is on "+parent.address+" too, whose DNS has one address for each instance",
				`remove one of them, or give that network "dns.mode": "none"`)
		}
		attached[segment] = d.name
	}
}

// take gives a static address to an instance, or says why it cannot have it.
func (c *modelCheck) take(wanted lease, parent *link, key, address string, r *schema.Resource) string {
	if parent != nil && parent.subnets[key].IsValid() {
		switch subnet := parent.subnets[key]; {
		case !subnet.Contains(wanted.address):
			return fmt.Sprintf("%s is outside %s, the network of %s", wanted.address, subnet.Masked(), parent.address)
		case subnet.Addr() == wanted.address:
			return fmt.Sprintf("%s is the address of %s itself", wanted.address, parent.address)
		}
	}
	if r.Kind != InstanceKind {
		return ""
	}
	if holder, taken := c.leases[wanted]; taken {
		return fmt.Sprintf("%s is also given to %s", wanted.address, holder)
	}
	c.leases[wanted] = address
	return ""
}

func (c *modelCheck) resolveName(part schema.Part) (string, bool) {
	if r := c.model.Resources[part.Ref.Address]; r != nil && part.Ref.Attribute == "name" {
		return r.Name, true
	}
	return "", false
}
