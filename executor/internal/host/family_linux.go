package host

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A family holds what differs between the versions of IP.
type family struct {
	netlink    int
	nft        nftables.TableFamily
	nftName    string // also the start of the names of the iptables programs
	forwarding string // the file of the sysctl
	// The length of an address, and where the packet's header has the source; the destination follows.
	size, sourceOffset uint32
}

var (
	ipv4 = family{netlink.FAMILY_V4, nftables.TableFamilyIPv4, "ip", "/proc/sys/net/ipv4/ip_forward", 4, 12}
	ipv6 = family{netlink.FAMILY_V6, nftables.TableFamilyIPv6, "ip6", "/proc/sys/net/ipv6/conf/all/forwarding", 16, 8}
)

func familyOf(network netip.Prefix) family {
	if network.Addr().Is6() {
		return ipv6
	}
	return ipv4
}

// passes reports whether packets of the family go through a chain's table.
func (f family) passes(chain *nftables.Chain) bool {
	return chain.Table.Family == f.nft || chain.Table.Family == nftables.TableFamilyINet
}

func (f family) forwards() (bool, error) {
	value, err := os.ReadFile(f.forwarding)
	if err != nil {
		return false, fmt.Errorf("cannot tell whether forwarding is on: %w", err)
	}
	return string(value) != "0\n", nil
}

func (f family) startForwarding() error {
	isOn, err := f.forwards()
	if isOn || err != nil {
		return err
	}
	if f == ipv6 {
		err = keepAdvertisedRoutes()
	}
	if err == nil {
		err = os.WriteFile(f.forwarding, []byte("1"), 0)
	}
	if err != nil {
		return fmt.Errorf("cannot turn forwarding on: %w", err)
	}
	return nil
}

// acceptRAFile says whether the kernel heeds routers on a link. Once it forwards, it does so only where that holds 2, and may lose its default route.
func acceptRAFile(link string) string { return "/proc/sys/net/ipv6/conf/" + link + "/accept_ra" }

// ignoreRouters keeps the guests of a bridge from giving the host routes.
func ignoreRouters(bridge string) error {
	err := os.WriteFile(acceptRAFile(bridge), []byte("0"), 0)
	lacksIPv6, isInContainer := errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.EROFS)
	if err != nil && !lacksIPv6 && !isInContainer {
		return fmt.Errorf("cannot turn off router advertisements from the bridge: %w", err)
	}
	return nil
}

func keepAdvertisedRoutes() error {
	paths, _ := filepath.Glob(acceptRAFile("*")) // the pattern is valid
	for _, path := range paths {
		value, err := os.ReadFile(path)
		// The ports of bridges that come later are not to heed their guests.
		if isForLaterLinks := filepath.Base(filepath.Dir(path)) == "default"; string(value) == "1\n" && !isForLaterLinks {
			err = os.WriteFile(path, []byte("2"), 0)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a link may go meanwhile
			return err
		}
	}
	return nil
}
