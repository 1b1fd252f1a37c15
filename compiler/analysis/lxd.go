package analysis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/schema/lxd"
)

// A site is the LXD objects and the bridges of a scene, linked to each other.
type site struct {
	*scene
	links map[*object]*link
	// byHost holds the links that each kernel routes between.
	byHost map[string][]*link
	plugs  map[*object][]*plug
	acls   map[*object]*acl
	layers map[*object]lxd.Layer
	// singledOut holds the instances whose addresses an ACL refers to, and hasTargets says that one tells destinations apart.
	singledOut map[*object]bool
	hasTargets bool
	reaches    map[string]*reach
}

// A link is a network of LXD's, or a bridge.
type link struct {
	*object
	host    string
	config  map[string]string
	subnets map[int]subnet
	filter  *filter
	// fixed holds the plugs whose addresses the spec gives, and others those that lack one of a version.
	fixed  map[netip.Addr]*plug
	others map[int][]*plug
}

// A subnet is the addresses of one version on a link.
type subnet struct {
	netip.Prefix
	// isGuess says that they are somewhere in the prefix.
	isGuess bool
	// isHidden says that they are masqueraded, and isSealed that the host forwards nothing to or from them.
	isHidden, isSealed bool
}

// A plug is the NIC of an instance on a link.
type plug struct {
	owner  *object
	link   *link
	device lxd.Device
	// profile is the address of the profile that the NIC comes from, if any.
	profile []string
}

func (p *plug) fixed(version int) netip.Addr {
	return parsePrefix(p.device[fmt.Sprintf("ipv%d.address", version)]).Addr()
}

func exposeLXD(s *scene) {
	t := &site{
		scene: s, links: map[*object]*link{}, byHost: map[string][]*link{}, plugs: map[*object][]*plug{}, acls: map[*object]*acl{},
		layers: map[*object]lxd.Layer{}, singledOut: map[*object]bool{}, reaches: map[string]*reach{},
	}
	for _, o := range slices.Concat(s.byKind[host.BridgeKind], s.byKind[lxd.NetworkKind]) {
		t.link(o)
	}
	instances := s.byKind[lxd.InstanceKind]
	proxies := make([][]placedDevice, len(instances))
	for i, o := range instances {
		proxies[i] = t.addInstance(o)
	}
	for i, o := range instances {
		for _, p := range t.plugs[o] {
			s.machineOf(o).add(t.reachOf(p))
		}
		for _, proxy := range proxies[i] {
			if !proxy.listensInside() {
				t.addProxy(o, proxy)
			}
		}
	}
	for _, o := range s.byKind[lxd.ForwardKind] {
		t.addForward(o)
	}
	for i, o := range instances {
		for _, proxy := range proxies[i] {
			if proxy.listensInside() {
				t.addInnerProxy(o, proxy)
			}
		}
	}
}

func (s *scene) hostOf(o *object) string {
	return kinds.Host(s.connections, schema.ConnectionOf(s.connections, o.Connection, o.Kind))
}

func (t *site) link(o *object) *link {
	if t.links[o] != nil {
		return t.links[o]
	}
	l := &link{object: o, host: t.hostOf(o), config: lxd.LayerOf(o.Props).Config, fixed: map[netip.Addr]*plug{}, others: map[int][]*plug{}}
	t.links[o], t.byHost[l.host] = l, append(t.byHost[l.host], l)
	if o.Kind == host.BridgeKind {
		l.subnets = subnetsOfBridge(o)
	} else {
		l.subnets = l.subnetsOfNetwork()
	}
	l.filter = t.filterOf(o, l.config)
	for _, version := range versions {
		if subnet, has := l.subnets[version]; has && !subnet.isGuess {
			t.ranges[o.address] = append(t.ranges[o.address], subnet.Prefix)
		}
	}
	return l
}

func subnetsOfBridge(o *object) map[int]subnet {
	prefix := parsePrefix(text(o, "cidr"))
	if !prefix.IsValid() {
		o.gap = cmp.Or(o.gap, "has a range that is not known until exec")
		return map[int]subnet{4: {Prefix: anywhere(4), isGuess: true}, 6: {Prefix: anywhere(6), isGuess: true}}
	}
	return map[int]subnet{versionOf(prefix.Addr()): {Prefix: prefix, isHidden: schema.Path{"masquerade", "enabled"}.Lookup(o.Props) == true}}
}

// automatic holds the ranges from which LXD picks a subnet.
var automatic = map[int]netip.Prefix{4: parsePrefix("10.0.0.0/8"), 6: parsePrefix("fd42::/16")}

func (l *link) subnetsOfNetwork() map[int]subnet {
	subnets := map[int]subnet{}
	for _, version := range versions {
		key := func(name string) string { return l.config[fmt.Sprintf("ipv%d.%s", version, name)] }
		s := subnet{Prefix: parsePrefix(key("address")), isHidden: key("nat") == "true"}
		s.isSealed = key("routing") == "false" && key("firewall") != "false" && !l.isOVN() && l.config["bridge.mode"] != "fan"
		switch address := key("address"); {
		case address == "none":
			continue
		case s.IsValid():
		case l.gap == "" && (address == "" || address == "auto"):
			s.Prefix, s.isGuess = automatic[version], true
		default:
			s.Prefix, s.isGuess = anywhere(version), true
			l.gap = cmp.Or(l.gap, "has a range that is not known until exec")
		}
		subnets[version] = s
	}
	return subnets
}

func (l *link) isOVN() bool { return text(l.object, "type") == "ovn" }

// joinsHost reports whether machines outside the host may be on the link itself.
func (l *link) joinsHost() bool {
	hasTunnel := slices.ContainsFunc(schema.SortedKeys(l.config), func(key string) bool { return strings.HasPrefix(key, "tunnel.") })
	isOwn := slices.Contains([]string{"", "bridge", "ovn"}, text(l.object, "type"))
	return !isOwn || hasTunnel || l.config["bridge.external_interfaces"] != "" || l.config["bridge.mode"] == "fan"
}

// A placedDevice is one that is in force, with the address of the profile that it comes from, if any.
type placedDevice struct {
	name    string
	options lxd.Device
	profile []string
}

// sourcesOf returns the objects whose settings an instance has, the weakest first.
func (s *scene) sourcesOf(instance *object) (sources []*object) {
	for _, name := range schema.Texts(instance.Props, "profiles") {
		sources = append(sources, s.find(instance, lxd.ProfileKind, name))
	}
	if original, _, _ := strings.Cut(text(instance, "source", "copy"), "/"); original != "" {
		sources = append(sources, s.find(instance, lxd.InstanceKind, original))
	}
	return append(sources, instance)
}

// layersOf reads each object once for all its users.
func layersOf(sources []*object, read map[*object]lxd.Layer) (layers lxd.Layers) {
	for _, o := range sources {
		if _, isRead := read[o]; !isRead {
			read[o] = lxd.LayerOf(o.Props)
		}
		layers = append(layers, read[o])
	}
	return layers
}

// addInstance plugs in an instance's NICs, and returns its proxies.
func (t *site) addInstance(o *object) (proxies []placedDevice) {
	m, sources := t.machineOf(o), t.sourcesOf(o)
	m.Host = t.hostOf(o)
	for _, source := range sources[:len(sources)-1] {
		if source.gap != "" {
			m.add(t.unseenOnce(source.missing(kinds.Get(source.Kind).Noun())))
		}
	}
	layers := layersOf(sources, t.layers)
	devices := layers.Devices()
	for _, name := range schema.SortedKeys(devices) {
		d := placedDevice{name: name, options: devices[name]}
		for i, layer := range layers {
			if layer.Devices[name] != nil {
				d.profile = []string{sources[i].address}
			}
		}
		d.profile = slices.DeleteFunc(d.profile, func(address string) bool { return address == o.address })
		switch d.options["type"] {
		case "proxy":
			proxies = append(proxies, d)
		case "nic", "infiniband":
			t.addNIC(o, d)
		}
	}
	return proxies
}

func (t *site) unseenOnce(reason string) *reach {
	if t.reaches[reason] == nil {
		t.reaches[reason] = unseen(reason)
	}
	return t.reaches[reason]
}

func (t *site) addNIC(o *object, d placedDevice) {
	m, parent := t.machineOf(o), d.options["parent"]
	var network *object
	switch {
	case d.options["network"] != "":
		network = t.find(o, lxd.NetworkKind, d.options["network"])
	case d.options["nictype"] != "bridged":
		m.add(t.unseenOnce(fmt.Sprintf("its NIC %q is on a network of the host", d.name)))
		return
	default:
		network = t.own(o, host.BridgeKind, parent)
		if network == nil || t.hostOf(network) != m.Host {
			network = t.find(o, lxd.NetworkKind, parent)
		}
	}
	p := &plug{owner: o, link: t.link(network), device: d.options, profile: d.profile}
	t.plugs[o] = append(t.plugs[o], p)
	t.joins(o, network.address)
	t.filterOf(o, d.options) // its ACLs may single out others
	for version, subnet := range p.link.subnets {
		if address := p.fixed(version); address.IsValid() {
			p.link.fixed[address], t.ranges[o.address] = p, append(t.ranges[o.address], only(address))
		} else {
			p.link.others[version], t.ranges[o.address] = append(p.link.others[version], p), append(t.ranges[o.address], subnet.Prefix)
		}
	}
	if hasPublicRoutes(d.options) {
		m.add(t.unseenOnce(fmt.Sprintf("the host routes public addresses to its NIC %q", d.name)))
	}
}

func hasPublicRoutes(config map[string]string) bool {
	for key, routes := range config {
		if strings.Contains(key, ".routes") && slices.ContainsFunc(items(routes), func(route string) bool { return slices.ContainsFunc(prefixesOf(route), isPublic) }) {
			return true
		}
	}
	return false
}

// class is the same for plugs that the same flows reach.
func (t *site) class(p *plug) string {
	key := fmt.Sprint(p.link.address, p.profile, p.device[lxd.ACLsKey], p.device[defaultKey(ingress)], p.owner.Connection)
	if t.hasTargets {
		key += fmt.Sprint(p.fixed(4), p.fixed(6))
	}
	if t.singledOut[p.owner] {
		key += p.owner.address
	}
	return key
}

func (t *site) reachOf(p *plug) *reach {
	class := t.class(p)
	if t.reaches[class] != nil {
		return t.reaches[class]
	}
	r, l := &reach{}, p.link
	t.reaches[class] = r
	for _, version := range versions {
		// Even where a link has no subnet, its instances can give themselves addresses.
		t.fromLink(r, p, l, version)
		own, has := l.subnets[version]
		if !has {
			continue
		}
		r.speaks(version)
		if own.isSealed {
			continue
		}
		for _, other := range t.byHost[l.host] {
			areUnseen := l.gap != "" && other.gap != "" // the doubt below covers that pair
			if theirs, has := other.subnets[version]; has && other != l && !theirs.isSealed && !areUnseen {
				t.fromLink(r, p, other, version)
			}
		}
		isGlobal := !own.isGuess && isPublic(own.Prefix)
		way := path{traffic: everything, public: isGlobal && !own.isHidden, routed: true}
		if way.public {
			way.entrance = byPublic
		}
		t.fromOutside(r, p, version, way)
		if isGlobal && own.isHidden {
			r.doubt(t.mostAdmitted(p, version), true, fmt.Sprintf("its network %q masquerades public addresses, which the internet may route all the same", l.Name))
		}
	}
	switch {
	case l.gap != "":
		r.doubt(everything, true, l.missing("network"))
	case l.joinsHost():
		r.doubt(everything, true, fmt.Sprintf("its network %q is joined to one of the host's", l.Name))
	case hasPublicRoutes(l.config):
		r.doubt(everything, true, fmt.Sprintf("the host routes public addresses to its network %q", l.Name))
	}
	return r
}
