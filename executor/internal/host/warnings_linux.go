package host

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"

	"github.com/plan/plan/schema/host"
)

// warnings names the settings of the machine, none of them ours to change, that keep a bridge's traffic from leaving.
func (n *network) warnings(link netlink.Link, bridge host.Bridge) ([]string, error) {
	if !bridge.Network().IsValid() {
		return nil, nil
	}
	f := familyOf(bridge.Network())
	warnings, err := n.uplinkWarnings(link, f, bridge)
	if err != nil || !bridge.Masquerade.Enabled {
		return warnings, err
	}
	forwarding, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(f.forwarding, ".", "/"))
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("cannot tell whether forwarding is on: %v", err))
	} else if strings.TrimSpace(string(forwarding)) == "0" {
		warnings = append(warnings, fmt.Sprintf("forwarding is off, so no traffic leaves the bridge: turn it on with  sysctl %s=1", f.forwarding))
	}
	more, err := n.firewall.warnings(f)
	return append(warnings, more...), err
}

func (n *network) uplinkWarnings(link netlink.Link, f family, bridge host.Bridge) ([]string, error) {
	uplinks, err := n.defaultUplinks(f)
	if name := bridge.Masquerade.Uplink; name != "" {
		if n.byName[name] == nil {
			return []string{fmt.Sprintf("there is no link %s, so nothing is masqueraded", name)}, err
		}
		uplinks = []netlink.Link{n.byName[name]}
	}
	var warnings []string
	for _, uplink := range uplinks {
		if limit := uplink.Attrs().MTU; limit < bridge.MTU && uplink.Attrs().Index != link.Attrs().Index {
			warnings = append(warnings, fmt.Sprintf("the MTU %d is above the %d of the uplink %s, so large packets may be lost: set  mtu: %d", bridge.MTU, limit, uplink.Attrs().Name, limit))
		}
	}
	return warnings, err
}

func (n *network) defaultUplinks(f family) ([]netlink.Link, error) {
	if uplinks, done := n.uplinks[f.netlink]; done {
		return uplinks, nil
	}
	routes, err := whole(func() ([]netlink.Route, error) {
		return netlink.RouteListFiltered(f.netlink, &netlink.Route{}, netlink.RT_FILTER_DST)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the routes: %w", err)
	}
	var uplinks []netlink.Link
	for _, link := range n.byName {
		if slices.ContainsFunc(routes, func(route netlink.Route) bool { return route.LinkIndex == link.Attrs().Index }) {
			uplinks = append(uplinks, link)
		}
	}
	slices.SortFunc(uplinks, func(a, b netlink.Link) int { return a.Attrs().Index - b.Attrs().Index })
	n.uplinks[f.netlink] = uplinks
	return uplinks, nil
}

func (w *firewall) warnings(f family) ([]string, error) {
	const dropping = "%s drops forwarded traffic by policy: unless a rule there accepts the bridge's, it does not leave"
	var warnings []string
	nftNAT := false
	for _, chain := range w.nft.chains {
		tables := f.nftName
		if chain.Table.Family == nftables.TableFamilyINet {
			tables = "inet"
		} else if chain.Table.Family != f.nft {
			continue
		}
		nftNAT = nftNAT || chain.Type == nftables.ChainTypeNAT
		if hooks(chain, nftables.ChainHookForward) && drops(chain) {
			warnings = append(warnings, fmt.Sprintf(dropping, fmt.Sprintf("the chain %s of the nftables table %s %s", chain.Name, tables, chain.Table.Name)))
		}
	}
	legacy := variant{f, true}
	filter, err := w.iptables.legacyRules(f, "filter")
	if err != nil {
		return nil, err
	}
	if slices.Contains(filter, "-P FORWARD DROP") {
		warnings = append(warnings, fmt.Sprintf(dropping, iptablesPlace(legacy, "FORWARD")))
	}
	nat, err := w.iptables.legacyRules(f, "nat")
	if nftNAT && slices.ContainsFunc(nat, func(line string) bool { return strings.HasPrefix(line, "-A ") }) {
		warnings = append(warnings, fmt.Sprintf("both nftables and %s hold NAT rules, and a connection follows only one of them: move all to one", legacy))
	}
	return warnings, err
}
