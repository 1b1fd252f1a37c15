package host

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"

	"github.com/plan/plan/schema"
)

// hindrances names the settings of the machine, none of them ours to change, that surely keep a bridge's traffic from leaving, and those that may.
func (n *network) hindrances(target *bridgeTarget) (blocked string, warnings []string, err error) {
	bridge, name := target.Current(), target.Resource().Name
	if !bridge.Network().IsValid() {
		return "", nil, nil
	}
	f := familyOf(bridge.Network())
	uplinks, err := n.defaultUplinks(f)
	if err != nil {
		return "", nil, err
	}
	out := bridge.Masquerade.Uplink
	switch named := n.byName[out]; {
	case named != nil:
		uplinks = []netlink.Link{named}
	case n.coming[out] || !schema.Known(out):
		uplinks = nil
	case out != "":
		uplinks, warnings = nil, []string{fmt.Sprintf("there is no link %s, so nothing is masqueraded", out)}
	}
	for _, uplink := range uplinks {
		out = uplink.Attrs().Name
		if limit := uplink.Attrs().MTU; limit < bridge.MTU && out != name {
			warnings = append(warnings, fmt.Sprintf("the MTU %d is above the %d of the uplink %s, so large packets may be lost: set  mtu: %d", bridge.MTU, limit, out, limit))
		}
	}
	if !bridge.Masquerade.Enabled {
		return "", warnings, nil
	}
	blocked, doubts, err := n.firewall.judge(packet{family: f, in: n.named(name), out: n.named(out), network: bridge.Network()})
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the rules for forwarded traffic: %w", err)
	}
	more, err := n.firewall.natWarnings(f)
	return blocked, slices.Concat(warnings, doubts, more), err
}

func (n *network) named(name string) net.Interface {
	if link := n.byName[name]; link != nil {
		return net.Interface{Name: name, Index: link.Attrs().Index}
	}
	return net.Interface{Name: name}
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

func (w *firewall) natWarnings(f family) (warnings []string, err error) {
	nftNAT := slices.ContainsFunc(w.nft.chains, func(chain *nftables.Chain) bool { return f.passes(chain) && chain.Type == nftables.ChainTypeNAT })
	nat, err := w.iptables.legacyRules(f, "nat")
	if nftNAT && slices.ContainsFunc(nat, func(line string) bool { return strings.HasPrefix(line, "-A ") }) {
		warnings = append(warnings, fmt.Sprintf("both nftables and %s hold NAT rules, and a connection follows only one of them: move all to one", variant{f, true}))
	}
	return warnings, err
}
