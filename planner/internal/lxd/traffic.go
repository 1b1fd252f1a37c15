package lxd

import (
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// cutsTraffic reports whether a change to one key of a network or a NIC stops traffic that flowed before.
func cutsTraffic(change schema.Change) bool {
	from, _ := change.From.(string)
	to, _ := change.To.(string)
	switch key := change.Path[len(change.Path)-1]; key {
	case "ipv4.nat", "ipv6.nat", "ipv6.dhcp.stateful":
		// Off when unset, but LXD may have set a key that the spec never had.
		return from != "false" && to != "true"
	case "ipv4.dhcp", "ipv6.dhcp", "ipv4.routing", "ipv6.routing", "ipv4.firewall", "ipv6.firewall":
		return to == "false"
	case "security.mac_filtering", "security.ipv4_filtering", "security.ipv6_filtering", "security.port_isolation":
		return to == "true"
	case "dns.mode":
		return to == "none"
	case "security.acls":
		// The first ACL rejects all that it does not allow, and any other may hold a rule that drops.
		return to != ""
	case "security.acls.default.ingress.action", "security.acls.default.egress.action":
		return to != "allow"
	case "ipv4.routes", "ipv6.routes", "ipv4.routes.external", "ipv6.routes.external", "bridge.external_interfaces", "vlan.tagged":
		kept := lxd.Items(to)
		return slices.ContainsFunc(lxd.Items(from), func(item string) bool { return !slices.Contains(kept, item) })
	case lxd.IPv4Key, lxd.IPv6Key, "ipv4.nat.address", "ipv6.nat.address", "ipv4.gateway", "ipv6.gateway", "ipv4.dhcp.gateway",
		"parent", "network", "vlan", "bridge.driver", "bridge.mode":
		return true
	default:
		return from != "" && (strings.HasPrefix(key, "tunnel.") || strings.HasPrefix(key, "fan."))
	}
}

// cutsNIC reports whether a change to a key of a device stops traffic.
func cutsNIC(change schema.Change) bool {
	key, _ := deviceKey(change)
	return change.Field() == "devices" && key != "" && cutsTraffic(change)
}
