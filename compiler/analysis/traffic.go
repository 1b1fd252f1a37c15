package analysis

import (
	"slices"

	"github.com/plan/plan/schema"
)

// A span is a range of ports.
type span struct{ first, last int }

// spans are sorted, and neither overlap nor touch.
type spans []span

var allPorts = spans{{1, schema.MaxPort}}

func spansOf(ports []uint16) (all spans) {
	for _, port := range slices.Sorted(slices.Values(ports)) {
		if last := len(all) - 1; last >= 0 && int(port) <= all[last].last+1 {
			all[last].last = int(port)
		} else if port > 0 {
			all = append(all, span{int(port), int(port)})
		}
	}
	return all
}

func (s spans) has(port int) bool {
	i, _ := slices.BinarySearchFunc(s, port, func(r span, port int) int { return r.last - port })
	return i < len(s) && s[i].first <= port
}

// combine returns the ports for which keep is true, given whether each of the two has them.
func (s spans) combine(other spans, keep func(inFirst, inSecond bool) bool) (result spans) {
	var edges []int
	for _, r := range slices.Concat(s, other) {
		edges = append(edges, r.first, r.last+1)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	for i := 1; i < len(edges); i++ {
		first, last := edges[i-1], edges[i]-1
		switch n := len(result); {
		case !keep(s.has(first), other.has(first)):
		case n > 0 && result[n-1].last+1 == first:
			result[n-1].last = last
		default:
			result = append(result, span{first, last})
		}
	}
	return result
}

// traffic holds the ports of each protocol, all of them for one that has none. It is never changed once it is made.
// A protocol that is neither listed nor a main one goes by [schema.OtherProtocols].
type traffic map[string]spans

const (
	tcp  = "tcp"
	udp  = "udp"
	icmp = "icmp"
)

var (
	mainProtocols = []string{tcp, udp, icmp, schema.OtherProtocols}
	everything    = traffic{tcp: allPorts, udp: allPorts, icmp: allPorts, schema.OtherProtocols: allPorts}
)

// trafficOf takes all ports for nil.
func trafficOf(protocol string, ports spans) traffic {
	switch {
	case protocol == schema.AnyProtocol || protocol == "":
		return everything
	case ports == nil || !schema.HasPorts(protocol):
		ports = allPorts
	}
	return traffic{protocol: ports}
}

func (t traffic) ports(protocol string) spans {
	if ports, listed := t[protocol]; listed || slices.Contains(mainProtocols, protocol) {
		return ports
	}
	return t[schema.OtherProtocols]
}

func (t traffic) combine(other traffic, keep func(inFirst, inSecond bool) bool) traffic {
	result := traffic{}
	const rest = schema.OtherProtocols
	ofRest := t[rest].combine(other[rest], keep)
	for _, side := range []traffic{t, other} {
		for protocol := range side {
			ports, implied := t.ports(protocol).combine(other.ports(protocol), keep), ofRest
			if slices.Contains(mainProtocols, protocol) {
				implied = nil
			}
			if !slices.Equal(ports, implied) {
				result[protocol] = ports
			}
		}
	}
	return result
}

func (t traffic) union(other traffic) traffic {
	if len(t) == 0 {
		return other
	}
	return t.combine(other, func(a, b bool) bool { return a || b })
}

func (t traffic) intersect(other traffic) traffic {
	return t.combine(other, func(a, b bool) bool { return a && b })
}

func (t traffic) minus(other traffic) traffic {
	if len(other) == 0 {
		return t
	}
	return t.combine(other, func(a, b bool) bool { return a && !b })
}

// entries returns a copy of an entry for each protocol and range.
func (t traffic) entries(entry schema.Access) (all []schema.Access) {
	if len(everything.minus(t)) == 0 {
		entry.Protocol, entry.PortMin, entry.PortMax = schema.AnyProtocol, 1, schema.MaxPort
		return []schema.Access{entry}
	}
	for _, protocol := range schema.SortedKeys(t) {
		for _, r := range t[protocol] {
			if !schema.HasPorts(protocol) {
				r = span{}
			}
			entry.Protocol, entry.PortMin, entry.PortMax = protocol, r.first, r.last
			all = append(all, entry)
		}
	}
	return all
}
