package analysis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// The directions of an ACL's rules.
const (
	ingress = "ingress"
	egress  = "egress"
)

func defaultKey(direction string) string { return "security.acls.default." + direction + ".action" }

// A peer is one end of a packet: an instance, or any one address of an interval.
type peer struct {
	interval
	// instance is nil for the addresses that no ACL knows by a reference.
	instance *object
}

// A subject is one item of a rule's source or destination.
type subject struct {
	interval
	// instance and version are set for a reference. Without them and an interval, the subject may be anything.
	instance *object
	version  int
}

// A certainty says whether a rule is about a packet.
type certainty int

const (
	never certainty = iota
	perhaps
	always
)

func matchSubjects(subjects []subject, p peer) certainty {
	best := never
	if len(subjects) == 0 {
		return always
	}
	for _, s := range subjects {
		switch {
		case s.instance != nil:
			if s.instance == p.instance && s.version == versionOf(p.first) {
				return always
			}
		case !s.first.IsValid():
			best = perhaps
		case s.covers(p.interval):
			return always
		case s.overlaps(p.interval):
			best = perhaps
		}
	}
	return best
}

type aclRule struct {
	traffic
	allows bool
	// isPartial says that it is about only some of that traffic, by its source port or its ICMP type.
	isPartial bool
	// version is 0 for both.
	version               int
	sources, destinations []subject
}

type acl struct {
	*object
	rules map[string][]aclRule
}

// A filter is the ACLs of a network or a NIC. A nil one lets all through.
type filter struct {
	acls []*acl
	// config holds the default actions.
	config map[string]string
}

func (t *site) filterOf(user *object, config map[string]string) *filter {
	if config[lxd.ACLsKey] == "" {
		return nil
	}
	f := &filter{config: config}
	for _, name := range items(config[lxd.ACLsKey]) {
		f.acls = append(f.acls, t.acl(t.find(user, lxd.ACLKind, name)))
	}
	return f
}

func (t *site) acl(o *object) *acl {
	if t.acls[o] != nil {
		return t.acls[o]
	}
	a, fields := &acl{object: o, rules: map[string][]aclRule{}}, decode[lxd.ACL](o)
	t.acls[o] = a
	for direction, rules := range map[string][]lxd.Rule{ingress: fields.Ingress, egress: fields.Egress} {
		for _, rule := range rules {
			if rule.State != "disabled" {
				a.rules[direction] = append(a.rules[direction], t.readRule(rule))
			}
		}
	}
	return a
}

func allows(action string) bool { return action != "" && action != "drop" && action != "reject" }

func (t *site) readRule(rule lxd.Rule) aclRule {
	r := aclRule{allows: allows(rule.Action), sources: t.readSubjects(rule.Source), destinations: t.readSubjects(rule.Destination)}
	ports, unreadable := lxd.ParsePorts(rule.DestinationPort)
	r.isPartial = rule.SourcePort+rule.ICMPType != "" || rule.DestinationPort != "" && unreadable != nil
	r.traffic = trafficOf(rule.Protocol, spansOf(ports))
	if version, isICMP := map[string]int{"icmp4": 4, "icmp6": 6}[rule.Protocol]; isICMP {
		r.traffic, r.version = trafficOf(icmp, nil), version
	}
	t.hasTargets = t.hasTargets || len(r.destinations) > 0
	return r
}

func (t *site) readSubjects(list string) (subjects []subject) {
	for _, item := range items(list) {
		var s subject
		instance, output := t.referred(item, "/32", "/128")
		if addresses, isReadable := parseInterval(item); isReadable {
			s.interval = addresses
		} else if version := map[string]int{"ipv4": 4, "ipv6": 6}[output]; instance != nil && version != 0 {
			s.instance, s.version, t.singledOut[instance] = instance, version, true
		}
		subjects = append(subjects, s)
	}
	return subjects
}

// passes returns the most that a filter lets through. Whatever the order of the rules, one that drops prevails.
// An ACL with a gap counts for nothing on the way in, where it is a doubt, and for all on the way out.
func (f *filter) passes(direction string, from, to peer) traffic {
	if f == nil {
		return everything
	}
	var allowed, denied traffic
	if allows(f.config[defaultKey(direction)]) {
		allowed = everything
	}
	for _, a := range f.acls {
		if a.gap != "" && direction == egress {
			allowed = everything
		}
		for _, rule := range a.rules[direction] {
			match := min(matchSubjects(rule.sources, from), matchSubjects(rule.destinations, to))
			switch {
			case rule.version != 0 && rule.version != versionOf(from.first):
			case rule.allows && match != never:
				allowed = allowed.union(rule.traffic)
			case !rule.allows && match == always && !rule.isPartial:
				denied = denied.union(rule.traffic)
			}
		}
	}
	return allowed.minus(denied)
}

// A gate is a filter in one direction.
type gate struct {
	*filter
	direction string
}

// gates are those that a packet has to pass, in order.
type gates []gate

func (gs gates) with(f *filter, direction string) gates {
	if f == nil {
		return gs
	}
	return append(gs, gate{f, direction})
}

func (gs gates) passes(from, to peer) traffic {
	t := everything
	for _, g := range gs {
		t = t.intersect(g.passes(g.direction, from, to))
	}
	return t
}

func (gs gates) addresses() (via []string) {
	for _, g := range gs {
		for _, a := range g.acls {
			via = appendNew(via, a.address)
		}
	}
	return via
}

// sources returns all that the gates' rules for a destination tell apart.
func (gs gates) sources(to peer) (intervals []interval, singled []subject) {
	for _, g := range gs {
		for _, a := range g.acls {
			for _, rule := range a.rules[g.direction] {
				if matchSubjects(rule.destinations, to) == never {
					continue
				}
				for _, s := range rule.sources {
					if s.instance != nil {
						singled = appendNew(singled, s)
					} else if s.first.IsValid() {
						intervals = append(intervals, s.interval)
					}
				}
			}
		}
	}
	return intervals, singled
}

// gatesTo returns the filters on the way to a plug. Those of a bridge do not stand between its own instances.
func (t *site) gatesTo(p *plug, isInside bool) (gs gates) {
	own := t.filterOf(p.owner, p.device)
	l := p.link
	if l.isOVN() && own != nil { // the two lists are one there
		key := defaultKey(ingress)
		own.acls = slices.Concat(cmp.Or(l.filter, &filter{}).acls, own.acls)
		own.config = map[string]string{key: cmp.Or(own.config[key], l.config[key])}
	} else if l.isOVN() || !isInside {
		gs = gs.with(l.filter, ingress)
	}
	return gs.with(own, ingress)
}

// peer returns a plug as the destination of a packet.
func (p *plug) peer(version int) peer {
	if address := p.fixed(version); address.IsValid() {
		return peer{intervalOf(only(address)), p.owner}
	}
	return peer{intervalOf(p.link.rangeOf(version)), p.owner}
}

func (l *link) rangeOf(version int) netip.Prefix {
	return cmp.Or(l.subnets[version].Prefix, anywhere(version))
}

// A sorting is the traffic that some gates let in from each piece of a range, and from all of them.
type sorting struct {
	pieces []interval
	each   []traffic
	common traffic
}

// sort leaves out the pieces that one of the skipped ranges has.
func (gs gates) sort(whole interval, to peer, skipped []interval) (s sorting) {
	edges, _ := gs.sources(to)
	for _, piece := range whole.cut(edges) {
		if slices.ContainsFunc(skipped, func(other interval) bool { return other.covers(piece) }) {
			continue
		}
		t, last := gs.passes(peer{interval: piece}, to), len(s.pieces)-1
		if last < 0 {
			s.common = t
		}
		s.common = s.common.intersect(t)
		if last >= 0 && s.pieces[last].last.Next() == piece.first && len(t.minus(s.each[last]))+len(s.each[last].minus(t)) == 0 {
			s.pieces[last].last = piece.last
		} else {
			s.pieces, s.each = append(s.pieces, piece), append(s.each, t)
		}
	}
	return s
}

// fromLink adds what the instances of a link can send to a plug.
func (t *site) fromLink(r *reach, p *plug, from *link, version int) {
	var gs gates
	if from != p.link && !from.isOVN() {
		gs = gs.with(from.filter, egress)
	}
	gs = append(gs, t.gatesTo(p, from == p.link)...)
	via, to, whole := gs.addresses(), p.peer(version), intervalOf(from.rangeOf(version))
	if from != p.link {
		via = append(via, p.link.address)
	}
	via = append(via, p.profile...)
	if from.isOVN() && from != p.link {
		whole = intervalOf(anywhere(version)) // it has the address of its router by now
	}
	s := sorting{common: gs.passes(peer{interval: whole}, to)}
	if own, has := from.subnets[version]; has && !own.isGuess && whole == intervalOf(own.Prefix) {
		s = gs.sort(whole, to, nil)
	}
	r.allow(named(from.address, version), s.common, plainly, via...)
	for i, piece := range s.pieces {
		for _, prefix := range piece.prefixes() {
			source := ranged(prefix, false)
			if holder := from.fixed[prefix.Addr()]; holder != nil && prefix.IsSingleIP() {
				source = named(holder.owner.address, version)
			}
			r.allow(source, s.each[i].minus(s.common), plainly, via...)
		}
	}
	_, singled := gs.sources(to)
	for _, one := range singled {
		for _, other := range t.plugs[one.instance] {
			if other.link == from && one.version == version {
				r.allow(named(one.instance.address, version), gs.passes(other.peer(version), to).minus(s.common), plainly, via...)
			}
		}
	}
	t.doubtGates(r, gs, everything, false)
}

// A path is how traffic from beyond the host comes to a link.
type path struct {
	traffic
	public, routed bool
	via            []string
	entrance       schema.Entrance
}

// fromOutside adds what comes to a plug from anywhere but the links of its host, which have flows of their own.
func (t *site) fromOutside(r *reach, p *plug, version int, way path) {
	var inside []interval
	for _, l := range t.byHost[p.link.host] {
		if own, has := l.subnets[version]; has && !own.isGuess {
			inside = append(inside, intervalOf(own.Prefix))
		}
	}
	gs, to := t.gatesTo(p, false), p.peer(version)
	via := slices.Concat(way.via, gs.addresses(), []string{p.link.address}, p.profile)
	allow := func(from source, admitted traffic) {
		from.routed = way.routed && from.name == ""
		r.allow(from, admitted.intersect(way.traffic), way.entrance, via...)
	}
	s := gs.sort(intervalOf(anywhere(version)), to, inside)
	allow(ranged(anywhere(version), way.public), s.common)
	for i, piece := range s.pieces {
		for _, prefix := range piece.prefixes() {
			allow(ranged(prefix, way.public), s.each[i].minus(s.common))
		}
	}
	_, singled := gs.sources(to)
	for _, one := range singled {
		isElsewhere := t.hostOf(one.instance) != p.link.host || len(t.plugs[one.instance]) == 0
		if isElsewhere && one.version == version {
			allow(named(one.instance.address, version), gs.passes(peer{intervalOf(anywhere(version)), one.instance}, to).minus(s.common))
		}
	}
	t.doubtGates(r, gs, way.traffic, way.public)
}

// mostAdmitted returns what a plug lets in from any source outside its link.
func (t *site) mostAdmitted(p *plug, version int) traffic {
	return t.gatesTo(p, false).passes(peer{interval: intervalOf(anywhere(version))}, p.peer(version))
}

func (t *site) doubtGates(r *reach, gs gates, most traffic, public bool) {
	for _, g := range gs {
		for _, a := range g.acls {
			if a.gap != "" && g.direction == ingress {
				r.doubt(most, public, fmt.Sprintf("its ACL %q %s", a.Name, a.gap))
			}
		}
	}
}

// items splits a list at its commas alone, since a reference has spaces in it.
func items(list string) (all []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			all = append(all, item)
		}
	}
	return all
}
