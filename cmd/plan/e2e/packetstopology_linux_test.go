//go:build lab

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// The addresses beyond the host, and the host's own on those links.
const (
	internetAddress, publicDoor   = "198.51.101.2", "198.51.101.1"
	internetAddress6, publicDoor6 = "2001:db8:f160::2", "2001:db8:f160::1"
	officeAddress, privateDoor    = "172.30.0.2", "172.30.0.1"
	publicForwards                = "198.51.102.0/24"
	publicSubnets6                = "2001:db8:160::/48"
)

var probedPorts = []int{22, 80, 5432, 8080}

type topologyLink struct {
	name string
	// subnets hold the host's addresses: of IPv4, and on LXD's networks then of IPv6.
	subnets []netip.Prefix
}

func (l topologyLink) isManaged() bool { return len(l.subnets) > 1 }

type topologyGuest struct {
	name   string
	number int
	link   topologyLink
	// isLeased says that it has its IPv4 address by DHCP, and hasProfile that its NIC is in a profile.
	isLeased, hasProfile bool
}

func (g topologyGuest) addresses() (all []netip.Addr) {
	for _, subnet := range g.link.subnets {
		bytes := subnet.Addr().AsSlice()
		bytes[len(bytes)-1] = byte(10 + g.number)
		address, _ := netip.AddrFromSlice(bytes)
		all = append(all, address)
	}
	return all
}

// ipv4 is how a spec writes the guest's address.
func (g topologyGuest) ipv4() string {
	if g.isLeased {
		return "${{ " + g.name + ".ipv4 }}"
	}
	return g.addresses()[0].String()
}

// A topology keeps its guests on their links. Each spec has other ACLs, settings, proxies and forwards.
type topology struct {
	random *rand.Rand
	links  []topologyLink
	guests []topologyGuest
	// doors are where the proxies and forwards of the latest spec listen.
	doors []netip.AddrPort
	// proxyPort grows, since the kernel remembers where the UDP packets for a port went.
	proxyPort uint16
}

func newTopology(random *rand.Rand) topology {
	link := func(name string, subnets ...string) topologyLink {
		l := topologyLink{name: name}
		for _, subnet := range subnets {
			l.subnets = append(l.subnets, netip.MustParsePrefix(subnet))
		}
		return l
	}
	t := topology{random: random, proxyPort: 21000, links: []topologyLink{
		link("pka", "10.160.1.1/24", "fd00:160:1::1/64"), link("pkb", "10.160.2.1/24", "2001:db8:160:2::1/64"), link("pkc", "10.160.3.1/24"),
	}}
	for n := range 7 {
		g := topologyGuest{name: fmt.Sprint("g", n), number: n, link: t.links[n%len(t.links)], hasProfile: random.IntN(2) == 0}
		if n >= len(t.links) {
			g.link = oneOf(random, t.links...)
		}
		g.isLeased = n == 0
		t.guests = append(t.guests, g)
	}
	return t
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (t *topology) spec(socket string) string {
	t.doors = nil
	resources := schema.Props{
		"project": schema.Props{"kind": "lxd.project", "connection": "server", "name": "packets", "config": schema.Props{"features.images": "false"}},
	}
	for i, l := range t.links {
		t.addLink(resources, i, l)
	}
	for _, g := range t.guests {
		t.addGuest(resources, g)
	}
	text, err := json.Marshal(schema.Props{"stack": "packets", "resources": resources, "connections": schema.Props{
		"server": schema.Props{"kind": "lxd", "address": socket}, "inside": schema.Props{"kind": "lxd", "address": socket, "project": "packets"},
	}}, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

func (t *topology) addLink(resources schema.Props, index int, l topologyLink) {
	r := t.random
	if !l.isManaged() {
		resources[l.name] = schema.Props{"kind": "host.bridge", "cidr": l.subnets[0].Masked().String(), "masquerade": oneOf(r, true, false)}
		return
	}
	first := strings.TrimSuffix(l.subnets[0].Addr().String(), "1")
	resources[l.name+"acl"] = schema.Props{"kind": "lxd.acl", "connection": "server", "ingress": t.rules(index), "egress": t.rules(index)}
	resources[l.name] = schema.Props{"kind": "lxd.network", "connection": "server", "config": schema.Props{
		"ipv4.address": l.subnets[0].String(), "ipv4.nat": oneOf(r, true, false), "ipv4.routing": oneOf(r, true, true, true, false),
		"ipv4.dhcp.ranges": first + "100-" + first + "199", "ipv6.dhcp.stateful": true,
		"ipv6.address": l.subnets[1].String(), "ipv6.routing": oneOf(r, true, true, true, false),
		"security.acls":                        oneOf(r, l.name+"acl", l.name+"acl", ""),
		"security.acls.default.ingress.action": oneOf(r, "reject", "reject", "drop", "allow"),
		"security.acls.default.egress.action":  oneOf(r, "allow", "allow", "reject"),
	}}
	on := slices.DeleteFunc(slices.Clone(t.guests), func(g topologyGuest) bool { return g.link.name != l.name })
	listen := netip.MustParseAddr(fmt.Sprint([]string{"198.51.102.", "172.30.1."}[index], 7))
	target, other := oneOf(r, on...), oneOf(r, on...)
	forward := schema.Props{"kind": "lxd.forward", "connection": "server", "network": l.name, "listenAddress": listen.String(), "ports": []any{
		schema.Props{"protocol": oneOf(r, "tcp", "udp"), "listen_port": "80", "target_address": target.ipv4(), "target_port": fmt.Sprint(oneOf(r, probedPorts...))},
	}}
	if other.name != target.name && r.IntN(2) == 0 {
		forward["config"] = schema.Props{"target_address": other.ipv4()}
	}
	resources[l.name+"door"] = forward
	for _, port := range probedPorts {
		t.doors = append(t.doors, netip.AddrPortFrom(listen, uint16(port)))
	}
}

// rules returns those of one direction. Only the second network's refer to the guest with a lease, which needs the first.
func (t *topology) rules(linkIndex int) []any {
	r := t.random
	subject := func(isIPv6 bool) string {
		g := oneOf(r, t.guests[1-linkIndex:]...)
		if isIPv6 {
			return oneOf(r, "", oneOf(r, t.links[:2]...).subnets[1].Masked().String(), "2001:db8:f160::/48", "2000::/3", t.guests[1].addresses()[1].String())
		}
		return oneOf(r, "", "", g.ipv4(), g.ipv4(), g.link.subnets[0].Masked().String(), "10.160.0.0/16", "10.160.2.12-10.160.3.14", "198.51.0.0/16", officeAddress)
	}
	var rules []any
	for i := range r.IntN(5) {
		isIPv6 := r.IntN(4) == 0
		rule := schema.Props{
			"action": oneOf(r, "allow", "allow", "allow", "drop", "reject"), "state": oneOf(r, "enabled", "enabled", "enabled", "disabled"),
			"source": subject(isIPv6), "destination": oneOf(r, "", "", subject(isIPv6)), "description": fmt.Sprint(i),
		}
		if protocol := oneOf(r, "", "tcp", "tcp", "udp"); protocol != "" {
			rule["protocol"], rule["destination_port"] = protocol, oneOf(r, "", "22", "80,8080", "1-1024", "5000-9000")
		}
		rules = append(rules, rule)
	}
	return rules
}

func (t *topology) addGuest(resources schema.Props, g topologyGuest) {
	nic := schema.Props{"type": "nic", "nictype": "bridged", "parent": g.link.name}
	if g.link.isManaged() {
		nic = schema.Props{"type": "nic", "network": g.link.name, "ipv6.address": g.addresses()[1].String()}
	}
	if g.link.isManaged() && !g.isLeased {
		nic["ipv4.address"] = g.ipv4()
	}
	devices := schema.Props{"eth0": nic, "root": schema.Props{"type": "disk", "path": "/", "pool": "default"}}
	if t.random.IntN(3) == 0 {
		devices["door"] = t.proxy(g)
	}
	instance := schema.Props{"kind": "lxd.instance", "connection": "inside", "source": "busybox", "forceStop": true, "profiles": []any{}}
	holder := instance
	if g.hasProfile {
		holder = schema.Props{"kind": "lxd.profile", "connection": "inside"}
		resources["of"+g.name], instance["profiles"] = holder, []any{"of" + g.name}
	}
	if g.isLeased {
		instance["waitFor"] = "ipv4"
	}
	holder["devices"], resources[g.name] = devices, instance
}

func (t *topology) proxy(g topologyGuest) schema.Props {
	r := t.random
	t.proxyPort++
	protocol, listen, port := oneOf(r, "tcp", "tcp", "udp"), oneOf(r, "0.0.0.0", publicDoor, privateDoor), oneOf(r, probedPorts...)
	proxy := schema.Props{"type": "proxy", "listen": fmt.Sprintf("%s:%s:%d", protocol, listen, t.proxyPort), "connect": fmt.Sprintf("%s:127.0.0.1:%d", protocol, port)}
	if mayTranslate := g.link.isManaged() && !g.isLeased && !g.hasProfile && listen != "0.0.0.0"; mayTranslate && r.IntN(2) == 0 {
		proxy["nat"], proxy["connect"] = true, fmt.Sprintf("%s:%s:%d", protocol, g.ipv4(), port)
	}
	for _, address := range []string{publicDoor, publicDoor6, privateDoor} {
		t.doors = append(t.doors, netip.AddrPortFrom(netip.MustParseAddr(address), t.proxyPort))
	}
	return proxy
}
