package analysis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// An endpoint is [lxd.Endpoint] with a host that may be a reference.
type endpoint struct {
	protocol, host string
	// ports is nil for a unix socket, and where they cannot be read.
	ports spans
}

func parseEndpoint(text string) endpoint {
	protocol, place, _ := strings.Cut(text, ":")
	e := endpoint{protocol: protocol}
	if colon := strings.LastIndex(place, ":"); colon >= 0 && protocol != "unix" {
		ports, _ := lxd.ParsePorts(place[colon+1:]) // those that cannot be read may be any
		e.host, e.ports = strings.Trim(place[:colon], "[]"), spansOf(ports)
	}
	return e
}

func (e endpoint) isKnown() bool {
	return e.protocol == "unix" || e.ports != nil && (e.protocol == tcp || e.protocol == udp)
}

func (d placedDevice) listensInside() bool {
	bind := d.options["bind"]
	return bind != "" && bind != "host" && schema.Known(bind)
}

// addInnerProxy adds a proxy that listens in its instance and connects from the host. It passes on the instance, and all that reaches the listener.
func (t *site) addInnerProxy(o *object, d placedDevice) {
	listen, connect := parseEndpoint(d.options["listen"]), parseEndpoint(d.options["connect"])
	if connect.protocol == "unix" || parsePrefix(connect.host).Addr().IsLoopback() {
		return
	}
	heard, sent := everything, everything
	if listen.protocol == "unix" || parsePrefix(listen.host).Addr().IsLoopback() {
		heard = nil
	} else if listen.isKnown() {
		heard = trafficOf(listen.protocol, listen.ports)
	}
	if connect.isKnown() {
		sent = trafficOf(connect.protocol, connect.ports)
	}
	r, clients := &reach{}, t.machineOf(o).whole()
	for _, version := range versions {
		r.allow(named(o.address, version), sent, plainly, d.profile...)
	}
	for _, f := range clients.flows {
		if len(f.intersect(heard)) > 0 {
			r.allow(f.from, sent, plainly, slices.Concat(f.via, []string{o.address})...)
		}
	}
	for _, doubt := range clients.doubts {
		if len(doubt.intersect(heard)) > 0 {
			r.doubt(sent, doubt.public, fmt.Sprintf("it is behind a proxy of %s, and %s", o.address, doubt.reason))
		}
	}
	plugs, isSure := t.holdersOf(t.byHost[t.hostOf(o)], connect.host)
	if !isSure {
		r = r.asDoubt("it may have the address that a proxy of " + o.address + " connects to")
	}
	for _, p := range plugs {
		t.machineOf(p.owner).add(r)
	}
}

// addProxy adds what comes through a proxy that listens on the host.
func (t *site) addProxy(o *object, d placedDevice) {
	listen, connect := parseEndpoint(d.options["listen"]), parseEndpoint(d.options["connect"])
	if listen.protocol == "unix" {
		return
	}
	address := parsePrefix(listen.host)
	if !listen.isKnown() || !connect.isKnown() || listen.host != "" && !address.IsValid() {
		t.machineOf(o).add(unseen(fmt.Sprintf("the addresses of its proxy %q are not known", d.name)))
		return
	}
	if connect.protocol == "unix" {
		connect = listen
	}
	isWildcard := listen.host == "" || address.Addr().IsUnspecified()
	way := path{traffic: trafficOf(connect.protocol, connect.ports), public: isWildcard || isPublic(address), via: d.profile, entrance: schema.Entrance{Words: "its proxy", Name: d.name}}
	if d.options["nat"] == "true" {
		t.addTranslatingProxy(o, versionOf(address.Addr()), way)
		return
	}
	var sources []source
	switch {
	case isWildcard: // such a socket takes both versions
		sources = []source{ranged(anywhere(4), true), ranged(anywhere(6), true)}
	case address.Addr().IsLoopback():
		sources = []source{ranged(address, false)}
	default:
		sources = []source{ranged(anywhere(versionOf(address.Addr())), way.public)}
	}
	t.connect(o, connect, sources, way)
}

func (t *site) addTranslatingProxy(o *object, version int, way path) {
	r := &reach{}
	for _, p := range t.plugs[o] {
		if !p.link.subnets[version].isSealed {
			t.fromOutside(r, p, version, way)
		}
	}
	if len(t.plugs[o]) == 0 { // its NIC is in a profile that cannot be seen
		r.allow(ranged(anywhere(version), way.public), way.traffic, way.entrance, way.via...)
	}
	t.machineOf(o).add(r)
}

// connect passes a proxy's clients on. It connects from inside its instance, past any ACL, to that or to another.
func (t *site) connect(o *object, to endpoint, sources []source, way path) {
	targets, isSure := []*object{o}, true
	if address := parsePrefix(to.host).Addr(); to.host != "" && !address.IsLoopback() && !address.IsUnspecified() {
		var plugs []*plug
		plugs, isSure = t.holdersOf(t.byHost[t.hostOf(o)], to.host)
		if targets = nil; len(plugs) == 0 {
			targets = []*object{o}
		}
		for _, p := range plugs {
			targets = appendNew(targets, p.owner)
		}
	}
	for _, target := range targets {
		r, via, entrance := &reach{}, way.via, way.entrance
		if target != o {
			via, entrance = slices.Concat(via, []string{o.address}), plainly
		}
		for _, from := range sources {
			if isSure || target == o {
				r.allow(from, way.traffic, entrance, via...)
			} else {
				r.doubt(way.traffic, from.public, "it may have the address that a proxy of "+o.address+" connects to")
			}
		}
		t.machineOf(target).add(r)
	}
}

// holdersOf returns the plugs on some links that have an address, or if that is not sure, those that may have it.
func (t *site) holdersOf(links []*link, text string) (plugs []*plug, isSure bool) {
	if instance, _ := t.referred(text); instance != nil && instance.Kind == lxd.InstanceKind {
		if instance.isOthers {
			return nil, true
		}
		plugs = slices.DeleteFunc(slices.Clone(t.plugs[instance]), func(p *plug) bool { return !slices.Contains(links, p.link) })
		if len(plugs) == 0 && len(links) > 0 { // its NIC is in a profile that cannot be seen
			plugs = []*plug{{owner: instance, link: links[0]}}
		}
		return plugs, true
	}
	address := parsePrefix(text)
	for _, l := range links {
		if holder := l.fixed[address.Addr()]; holder != nil {
			return []*plug{holder}, true
		}
		for _, version := range versions {
			if !address.IsValid() || covers(l.rangeOf(version), address) {
				plugs = append(plugs, l.others[version]...)
			}
		}
	}
	return plugs, len(plugs) == 0
}

func (t *site) addForward(o *object) {
	forward := decode[lxd.Forward](o)
	l, listen := t.link(t.find(o, lxd.NetworkKind, forward.Network)), parsePrefix(forward.ListenAddress)
	routes, areWhole := forward.Routes()
	if !listen.IsValid() || !areWhole || o.gap != "" {
		t.doubtForward(o, l, !listen.IsValid() || isPublic(listen))
	}
	version := versionOf(listen.Addr())
	if !listen.IsValid() || l.subnets[version].isSealed {
		return
	}
	targets := targetsOf(routes, forward.Config[lxd.DefaultTargetKey])
	for _, target := range schema.SortedKeys(targets) {
		plugs, isSure := t.holdersOf([]*link{l}, target)
		for _, p := range plugs {
			r := &reach{}
			t.fromOutside(r, p, version, path{traffic: targets[target], public: isPublic(listen), via: []string{o.address}})
			if !isSure {
				r = r.asDoubt(fmt.Sprintf("it may have the address %s, which %s leads to", target, o.address))
			}
			t.machineOf(p.owner).add(r)
		}
	}
}

func (t *site) doubtForward(o *object, l *link, public bool) {
	r := &reach{doubts: []doubt{{"not all that the forward " + o.address + " passes on is known", everything, public}}}
	for _, instance := range t.byKind[lxd.InstanceKind] {
		if m := t.machineOf(instance); slices.Contains(m.Networks, l.address) {
			m.add(r)
		}
	}
}

// targetsOf returns what a forward sends to each address. The default target gets the ports that are not listed.
func targetsOf(routes map[lxd.Port]lxd.Destination, defaultTarget string) map[string]traffic {
	type place struct{ address, protocol string }
	arriving, listened := map[place][]uint16{}, map[string][]uint16{}
	for port, to := range routes {
		at := place{to.Address, port.Protocol}
		arriving[at], listened[port.Protocol] = append(arriving[at], to.Port), append(listened[port.Protocol], port.Number)
	}
	targets := map[string]traffic{}
	if defaultTarget != "" {
		targets[defaultTarget] = everything
		for protocol, ports := range listened {
			targets[defaultTarget] = targets[defaultTarget].minus(traffic{protocol: spansOf(ports)})
		}
	}
	for at, ports := range arriving {
		targets[at.address] = targets[at.address].union(trafficOf(at.protocol, spansOf(ports)))
	}
	return targets
}

// asDoubt returns the reach of a machine that may or may not be where the flows end.
func (r *reach) asDoubt(reason string) *reach {
	doubtful := &reach{doubts: r.doubts}
	for _, f := range r.flows {
		doubtful.doubt(f.traffic, f.from.public, reason)
	}
	return doubtful
}

// isPublicAddress is false for a text that is no address.
func isPublicAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && isPublic(only(address))
}
