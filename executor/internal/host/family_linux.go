package host

import (
	"net/netip"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
)

// A family holds what differs between the versions of IP.
type family struct {
	netlink    int
	nft        nftables.TableFamily
	nftName    string // also the start of the names of the iptables programs
	forwarding string // the sysctl
	// The length of an address, and where the packet's header has the source; the destination follows.
	size, sourceOffset uint32
}

var (
	ipv4 = family{netlink.FAMILY_V4, nftables.TableFamilyIPv4, "ip", "net.ipv4.ip_forward", 4, 12}
	ipv6 = family{netlink.FAMILY_V6, nftables.TableFamilyIPv6, "ip6", "net.ipv6.conf.all.forwarding", 16, 8}
)

func familyOf(network netip.Prefix) family {
	if network.Addr().Is6() {
		return ipv6
	}
	return ipv4
}
