package host

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A route is one way to a network, in the main table. The kernel's own routes to the networks of links are left out.
type route struct {
	to      netip.Prefix
	gateway netip.Addr
	link    int
}

func listRoutes() ([]route, error) {
	listed, err := whole(func() ([]netlink.Route, error) { return netlink.RouteList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, fmt.Errorf("cannot list the routes: %w", err)
	}
	routes := []route{}
	for _, r := range listed {
		if r.Type != unix.RTN_UNICAST || r.Protocol == unix.RTPROT_KERNEL || r.Dst == nil {
			continue
		}
		to, _ := netip.ParsePrefix(r.Dst.String()) // it is not valid for a route that is not of IP
		hops := r.MultiPath
		if len(hops) == 0 {
			hops = []*netlink.NexthopInfo{{LinkIndex: r.LinkIndex, Gw: r.Gw}}
		}
		for _, hop := range hops {
			gateway, _ := netip.AddrFromSlice(hop.Gw)
			routes = append(routes, route{to, gateway.Unmap(), hop.LinkIndex})
		}
	}
	return routes, nil
}

// checkRoutes refuses a network that the host reaches by another link, or that holds a router there. A wider route, as an overlay has, may stay.
func (p *preparation) checkRoutes(network netip.Prefix, own netlink.Link) (err error) {
	if p.routes == nil {
		p.routes, err = listRoutes()
	}
	for _, r := range p.routes {
		leadsInside := network.Contains(r.to.Addr()) && r.to.Bits() >= network.Bits()
		if !leadsInside && !network.Contains(r.gateway) || own != nil && own.Attrs().Index == r.link {
			continue
		}
		switch name := p.nameOf(r.link); {
		case p.changing[name]:
		case leadsInside:
			return fmt.Errorf("the link %s has the route to %s, whose traffic the bridge would take\nchoose another network, or delete that route", name, r.to)
		default:
			return fmt.Errorf("the router %s is reached through the link %s, and the bridge would take its traffic\nchoose another network", r.gateway, name)
		}
	}
	return err
}

func (n *network) nameOf(index int) string {
	for name, link := range n.byName {
		if link.Attrs().Index == index {
			return name
		}
	}
	return ""
}

// routedThrough returns the networks that others have routed through a bridge. The kernel deletes those routes with it.
func routedThrough(routes []route, bridge netlink.Link) (networks []string) {
	for _, r := range routes {
		if r.link == bridge.Attrs().Index {
			networks = append(networks, r.to.String())
		}
	}
	slices.Sort(networks)
	return slices.Compact(networks)
}
