package schema

import (
	"fmt"
	"strconv"
	"strings"
)

// DescribeSource says for people where a flow comes from. name spells an address or a range.
func (a Access) DescribeSource(name func(string) string) string {
	version := map[string]string{"::/0": " over IPv6"}[a.From]
	switch isAnywhere := a.From == "0.0.0.0/0" || a.From == "::/0"; {
	case isAnywhere && a.Public:
		return "the internet" + version
	case isAnywhere && a.Routed:
		return "any host with a route to it" + version
	case isAnywhere:
		return "any host on the private side" + version
	case a.IPVersion != 0:
		return name(a.From) + " over IPv" + strconv.Itoa(a.IPVersion)
	}
	return name(a.From)
}

// DescribePath returns the end of a sentence that says what a flow passes through, or "".
func (a Access) DescribePath(name func(string) string) string {
	var parts []string
	for _, address := range a.Via {
		parts = append(parts, name(address))
	}
	switch {
	case a.Entrance.Name != "":
		parts = append(parts, a.Entrance.Words+" "+name(a.Entrance.Name))
	case a.Entrance.Words != "":
		parts = append(parts, a.Entrance.Words)
	case len(parts) == 0:
		return ""
	}
	return ", through " + joinWithAnd(parts)
}

// DescribeTraffic lists the protocols and ports of entries, which are in the order of their protocols.
func DescribeTraffic(entries []Access) string {
	const most = 12
	var parts []string
	for i, a := range entries {
		ports := strconv.Itoa(a.PortMin)
		if a.PortMax > a.PortMin {
			ports = fmt.Sprintf("%d-%d", a.PortMin, a.PortMax)
		}
		switch {
		case a.Protocol == AnyProtocol:
			parts = append(parts, "every port")
		case a.Protocol == OtherProtocols:
			parts = append(parts, "other protocols")
		case !HasPorts(a.Protocol) && strings.Trim(a.Protocol, "0123456789") == "":
			parts = append(parts, "protocol "+a.Protocol)
		case !HasPorts(a.Protocol):
			parts = append(parts, a.Protocol)
		case i > 0 && entries[i-1].Protocol == a.Protocol:
			parts = append(parts, ports)
		default:
			parts = append(parts, a.Protocol+" "+ports)
		}
	}
	return Some(parts, most)
}

func joinWithAnd(parts []string) string {
	last := len(parts) - 1
	if last == 0 {
		return parts[0]
	}
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}
