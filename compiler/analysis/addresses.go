package analysis

import (
	"net/netip"
	"slices"
	"strings"
)

// versions are those of IP.
var versions = []int{4, 6}

func versionOf(address netip.Addr) int {
	if address.Is4() {
		return 4
	}
	return 6
}

// anywhere returns all the addresses of a version.
func anywhere(version int) netip.Prefix {
	if version == 4 {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	return netip.PrefixFrom(netip.IPv6Unspecified(), 0)
}

func only(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

// parsePrefix also takes one address. The result is not valid for anything else.
func parsePrefix(text string) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		return only(address)
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix.Masked()
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// narrower returns the common part of two prefixes that overlap.
func narrower(a, b netip.Prefix) netip.Prefix {
	if a.Bits() > b.Bits() {
		return a
	}
	return b
}

// private holds the ranges that the internet does not route.
var private = []netip.Prefix{
	parsePrefix("10.0.0.0/8"), parsePrefix("100.64.0.0/10"), parsePrefix("127.0.0.0/8"), parsePrefix("169.254.0.0/16"), parsePrefix("172.16.0.0/12"),
	parsePrefix("192.168.0.0/16"), parsePrefix("198.18.0.0/15"), parsePrefix("::1"), parsePrefix("fc00::/7"), parsePrefix("fe80::/10"),
}

// isPublic reports whether a range has addresses on the internet.
func isPublic(prefix netip.Prefix) bool { return prefix.IsValid() && !anyCovers(private, prefix) }

func anyCovers(outers []netip.Prefix, inner netip.Prefix) bool {
	return slices.ContainsFunc(outers, func(outer netip.Prefix) bool { return covers(outer, inner) })
}

// An interval is the addresses from one to another.
type interval struct{ first, last netip.Addr }

func intervalOf(prefix netip.Prefix) interval {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return interval{prefix.Addr(), last}
}

// parseInterval reads an address, a CIDR or "FIRST-LAST".
func parseInterval(text string) (interval, bool) {
	from, to, isRange := strings.Cut(text, "-")
	first, last := parsePrefix(from), parsePrefix(to)
	switch {
	case !first.IsValid():
		return interval{}, false
	case !isRange:
		return intervalOf(first), true
	}
	return interval{first.Addr(), last.Addr()}, last.IsValid()
}

// Addresses of IPv4 sort before those of IPv6, so these hold across versions too.
func (i interval) covers(other interval) bool {
	return !other.first.Less(i.first) && !i.last.Less(other.last)
}

func (i interval) overlaps(other interval) bool {
	return !other.last.Less(i.first) && !i.last.Less(other.first)
}

// cut returns the pieces of an interval that are each inside or outside of each of the others.
func (i interval) cut(others []interval) (pieces []interval) {
	var starts []netip.Addr
	for _, other := range others {
		for _, start := range []netip.Addr{other.first, other.last.Next()} {
			if start.IsValid() && i.first.Less(start) && !i.last.Less(start) {
				starts = append(starts, start)
			}
		}
	}
	slices.SortFunc(starts, netip.Addr.Compare)
	for _, start := range slices.Compact(starts) {
		pieces, i.first = append(pieces, interval{i.first, start.Prev()}), start
	}
	return append(pieces, i)
}

// prefixes returns the fewest that make up the interval.
func (i interval) prefixes() (all []netip.Prefix) {
	for i.first.IsValid() && !i.last.Less(i.first) {
		widest := only(i.first)
		for widest.Bits() > 0 {
			wider := netip.PrefixFrom(i.first, widest.Bits()-1).Masked()
			if !i.covers(intervalOf(wider)) {
				break
			}
			widest = wider
		}
		all, i.first = append(all, widest), intervalOf(widest).last.Next()
	}
	return all
}
