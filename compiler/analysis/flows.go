package analysis

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
)

// A source is where a flow comes from: what has an address in the spec, or else a range.
type source struct {
	name    string
	prefix  netip.Prefix
	version int
	// public and routed are as in [schema.Access].
	public, routed bool
}

func named(address string, version int) source { return source{name: address, version: version} }

func ranged(prefix netip.Prefix, public bool) source {
	return source{prefix: prefix, version: versionOf(prefix.Addr()), public: public && isPublic(prefix)}
}

func (s source) String() string { return cmp.Or(s.name, s.prefix.String()) }

// sharesWith reports whether what is let in from this range is also let in from some of another.
func (s source) sharesWith(other source) bool {
	return s.prefix.Overlaps(other.prefix) && (s.public || !other.public) && (other.routed || !s.routed)
}

// The entrances that have no name.
var (
	plainly    = schema.Entrance{}
	byFloating = schema.Entrance{Words: "its floating address"}
	byPublic   = schema.Entrance{Words: "its own public address"}
	byImpostor = schema.Entrance{Words: "a port that may send from the addresses of others"}
)

// A flow is traffic that reaches a machine.
type flow struct {
	from source
	traffic
	via      []string
	entrance schema.Entrance
}

// A doubt is something that cannot be seen, with the most that may reach a machine because of it.
type doubt struct {
	reason string
	traffic
	public bool
}

// A reach is what comes in one way. All the machines that are alike in that way share it, so that cost grows with the ways and not with the machines.
type reach struct {
	flows  []flow
	doubts []doubt
	// versions has a bit for each version of IP that the machine has an address of there.
	versions uint8
}

func (r *reach) allow(from source, t traffic, entrance schema.Entrance, via ...string) {
	if len(t) > 0 {
		r.flows = append(r.flows, flow{from, t, slices.Clip(via), entrance})
	}
}

func (r *reach) doubt(t traffic, public bool, reason string) {
	r.doubts = append(r.doubts, doubt{reason, t, public})
}

func (r *reach) speaks(version int) { r.versions |= 1 << version }

// unseen returns the reach of something that may let anything in.
func unseen(reason string) *reach { return &reach{doubts: []doubt{{reason, everything, true}}} }

// A machine is where flows end.
type machine struct {
	schema.Machine
	reaches []*reach
}

func (s *scene) machineOf(o *object) *machine {
	if s.machines[o.address] == nil {
		s.machines[o.address] = &machine{Machine: schema.Machine{Resource: o.planned}}
		if o.gap != "" {
			s.machines[o.address].add(unseen("it " + o.gap))
		}
	}
	return s.machines[o.address]
}

func (m *machine) add(r *reach) { m.reaches = append(m.reaches, r) }

// joins notes that a machine is on a network and in some groups.
func (s *scene) joins(o *object, network string, groups ...string) {
	m := s.machineOf(o)
	m.Networks, m.Groups = appendNew(m.Networks, network), appendNew(m.Groups, groups...)
	for _, name := range append(groups, o.address) {
		s.homes[name] = appendNew(s.homes[name], network)
	}
}

// whole joins a machine's reaches. The machine may be nil.
func (m *machine) whole() (all reach) {
	if m == nil {
		return all
	}
	for _, r := range m.reaches {
		all.flows, all.doubts, all.versions = append(all.flows, r.flows...), append(all.doubts, r.doubts...), all.versions|r.versions
	}
	return all
}
