package analysis

import (
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/plan/plan/schema"
)

var protocols = []string{tcp, udp, icmp, "sctp", "gre", "esp"}

// drawTraffic also returns a plain test of what it has.
func drawTraffic(t *rapid.T, depth int) (traffic, func(protocol string, port int) bool) {
	if depth == 0 {
		protocol := rapid.SampledFrom(append([]string{schema.AnyProtocol}, protocols[:5]...)).Draw(t, "protocol")
		first := rapid.IntRange(1, 9).Draw(t, "first")
		last := rapid.IntRange(first, 9).Draw(t, "last")
		return trafficOf(protocol, spans{{first, last}}), func(other string, port int) bool {
			return protocol == schema.AnyProtocol || other == protocol && (!schema.HasPorts(protocol) || first <= port && port <= last)
		}
	}
	a, inA := drawTraffic(t, depth-1)
	b, inB := drawTraffic(t, depth-1)
	switch rapid.IntRange(0, 2).Draw(t, "operation") {
	case 0:
		return a.union(b), func(protocol string, port int) bool { return inA(protocol, port) || inB(protocol, port) }
	case 1:
		return a.intersect(b), func(protocol string, port int) bool { return inA(protocol, port) && inB(protocol, port) }
	}
	return a.minus(b), func(protocol string, port int) bool { return inA(protocol, port) && !inB(protocol, port) }
}

func TestTrafficIsASetAndItsEntriesOmitNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, has := drawTraffic(t, 3)
		entries := set.entries(schema.Access{})
		for _, protocol := range protocols {
			for port := 1; port <= 10; port++ {
				isListed := slices.ContainsFunc(entries, func(e schema.Access) bool {
					isOther := e.Protocol == schema.OtherProtocols && !slices.Contains(mainProtocols, protocol)
					return e.Protocol == schema.AnyProtocol || isOther || e.Protocol == protocol && (e.PortMax == 0 || e.PortMin <= port && port <= e.PortMax)
				})
				if want := has(protocol, port); set.ports(protocol).has(port) != want || want && !isListed {
					t.Fatalf("%s %d should be %v in %v, listed as %v", protocol, port, want, set, entries)
				}
			}
		}
	})
}

func TestPiecesMakeUpTheirInterval(t *testing.T) {
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{255, 255, 255, byte(n)}) }
	drawInterval := rapid.Custom(func(t *rapid.T) interval {
		first := rapid.IntRange(0, 255).Draw(t, "first")
		return interval{address(first), address(rapid.IntRange(first, 255).Draw(t, "last"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		whole, others := drawInterval.Draw(t, "whole"), rapid.SliceOf(drawInterval).Draw(t, "others")
		next := whole.first
		for _, piece := range whole.cut(others) {
			if slices.ContainsFunc(others, func(other interval) bool { return other.overlaps(piece) != other.covers(piece) }) {
				t.Fatalf("%v straddles one of %v", piece, others)
			}
			for _, prefix := range piece.prefixes() {
				if prefix.Addr() != next {
					t.Fatalf("%v does not begin at %v", prefix, next)
				}
				next = intervalOf(prefix).last.Next()
			}
		}
		if next != whole.last.Next() {
			t.Fatalf("the pieces of %v end before %v", whole, next)
		}
	})
}
