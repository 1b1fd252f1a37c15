package host

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// The kernel's limits.
const (
	maxLinkName = 15
	minIPv4MTU  = 68
	minIPv6MTU  = 1280
	maxMTU      = 65535
	maxExcept   = 40 // each takes three of the 128 expressions that one nftables rule can have
)

func checkBridge(r *schema.Resource, report schema.Report) {
	bridge, ok := schema.DecodeOrReport[Bridge](r.Props, report)
	if !ok {
		return
	}
	checkLinkName(r.Name, schema.Path{"name"}, "set a shorter name", report)
	if name := bridge.Netns; name != "" && schema.Known(name) && !plainName(name) {
		report.Error(schema.Path{"netns"}, fmt.Sprintf("%q is not the name of a network namespace", name), `give a name that "ip netns" lists, not a path`)
	}
	if bridge.Persist && bridge.Netns != "" {
		report.Error(schema.Path{"persist"}, "a named namespace does not outlast a reboot, so its bridges cannot", "leave out persist or netns")
	}
	var network netip.Prefix
	if bridge.CIDR != "" {
		network = checkNetwork(bridge.CIDR, schema.Path{"cidr"}, report)
	} else if r.State != schema.Absent {
		report.Error(nil, "a bridge needs a cidr", `add its network, such as cidr: "10.244.1.0/24"`)
	}
	if network.IsValid() {
		checkRoom(network, report)
	}
	least := minIPv4MTU
	if network.Addr().Is6() {
		least = minIPv6MTU
	}
	if bridge.MTU < least || bridge.MTU > maxMTU {
		report.Error(schema.Path{"mtu"}, "the MTU is out of range", fmt.Sprintf("choose from %d to %d", least, maxMTU))
	}

	if uplink, at := bridge.Masquerade.Uplink, (schema.Path{"masquerade", "uplink"}); uplink == r.Name {
		report.Error(at, "the uplink is the bridge itself", "name the interface that traffic leaves by, or leave uplink out")
	} else if uplink != "" {
		checkLinkName(uplink, at, `give a name that "ip link" lists`, report)
	}
	if count := len(bridge.Masquerade.Except); count > maxExcept {
		report.Error(schema.Path{"masquerade", "except"}, fmt.Sprintf("there are %d networks, and a rule can hold %d", count, maxExcept), "join them into wider networks")
	}
	for i, cidr := range bridge.Masquerade.Except {
		at := schema.Path{"masquerade", "except", strconv.Itoa(i)}
		except := checkNetwork(cidr, at, report)
		switch {
		case except.Bits() == 0:
			report.Error(at, fmt.Sprintf("%s leaves nothing to masquerade", except), "write masquerade: false")
		case except.IsValid() && network.IsValid() && except.Addr().Is4() != network.Addr().Is4():
			report.Error(at, fmt.Sprintf("%s is not of the same IP version as %s", except, network), "set except to networks of the bridge's version, or write masquerade: false")
		}
	}
}

func checkLinkName(name string, at schema.Path, tooLong string, report schema.Report) {
	switch {
	case !schema.Known(name):
	case len(name) > maxLinkName:
		report.Error(at, fmt.Sprintf("%q has %d bytes, and a link's name can have %d", name, len(name), maxLinkName), tooLong)
	case name == "all" || name == "default":
		report.Error(at, fmt.Sprintf("the kernel reserves the name %q", name), "set another name")
	case !plainName(name):
		report.Error(at, fmt.Sprintf("%q cannot be a link's name", name), `use letters, digits and "_", and after the first also "-" and "."`)
	}
}

// plainName reports whether a name means only itself in a path and in a firewall rule.
func plainName(name string) bool {
	return name != "" && name[0] != '-' && name[0] != '.' && !strings.ContainsFunc(name, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("_-.", c)
	})
}

// checkNetwork returns a network that is not valid if the text is wrong or not yet known.
func checkNetwork(cidr string, at schema.Path, report schema.Report) netip.Prefix {
	if !schema.Known(cidr) {
		return netip.Prefix{}
	}
	network, err := netip.ParsePrefix(cidr)
	switch {
	case err != nil || network.Addr().Is4In6():
		report.Error(at, fmt.Sprintf("%q is not a network", cidr), `write an address and a prefix length, such as "10.244.1.0/24" or "fd00:1::/64"`)
	case network != network.Masked():
		report.Error(at, fmt.Sprintf("%s has host bits set", cidr), fmt.Sprintf("did you mean %q?", network.Masked()))
	default:
		return network
	}
	return netip.Prefix{}
}

func checkRoom(network netip.Prefix, report schema.Report) {
	longest := network.Addr().BitLen() - 2
	switch gateway := Gateway(network).Addr(); {
	case network.Bits() > longest:
		report.Error(schema.Path{"cidr"}, fmt.Sprintf("%s has no room for a gateway and a host", network), fmt.Sprintf("use a prefix length of %d or less", longest))
	case network.Addr().IsUnspecified() || gateway.IsLoopback() || gateway.IsMulticast():
		report.Error(schema.Path{"cidr"}, fmt.Sprintf("%s is not a network for hosts", network), `use a private one, such as "10.244.1.0/24" or "fd00:1::/64"`)
	}
}
