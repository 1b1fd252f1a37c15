package host

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/schema"
)

// A wayIn is the SSH connection that started an agent.
type wayIn struct {
	client, server netip.Addr
	// namespace is the identity of the one that it ends in.
	namespace []byte
	// link is the index of the link that its replies leave by, and gateway the router that they go to, if any.
	link    int
	gateway netip.Addr
}

// parseWayIn reads the value of SSH_CONNECTION. It returns nil for a connection that is not over IP.
func parseWayIn(sshConnection string) (*wayIn, error) {
	words := strings.Fields(sshConnection)
	if len(words) != 4 {
		return nil, nil
	}
	client, _ := netip.ParseAddr(words[0])
	server, _ := netip.ParseAddr(words[2])
	if !client.IsValid() {
		return nil, nil
	}
	way := &wayIn{client: client.Unmap().WithZone(""), server: server.Unmap().WithZone("")}
	routes, err := netlink.RouteGetWithOptions(way.client.AsSlice(), &netlink.RouteGetOptions{SrcAddr: way.server.AsSlice(), Oif: client.Zone()})
	if err != nil {
		return nil, fmt.Errorf("cannot find the route back to %s: %w", client, err)
	}
	for _, route := range routes {
		gateway, _ := netip.AddrFromSlice(route.Gw)
		way.link, way.gateway = route.LinkIndex, gateway.Unmap()
	}
	way.namespace, err = namespaceIdentity()
	return way, err
}

// check refuses an action that would cut the way in, after which nothing could undo it.
func (w *wayIn) check(n *network, j *bridgeJob) error {
	if w == nil || !bytes.Equal(w.namespace, n.identity) {
		return nil
	}
	link, want, verb := n.find(j.target), j.target.Current(), j.Action.Verb
	carriesIt := link != nil && w.passes(n, link)
	renumbers := verb == schema.Update && (j.changes("cidr") || j.Action.Part == schema.AsidePart)
	var deed string
	switch {
	case carriesIt && verb == schema.Delete:
		deed = "deleting the bridge"
	case carriesIt && verb == schema.Update && j.changes("up") && !want.Up:
		deed = "taking the bridge down"
	case carriesIt && renumbers && slices.ContainsFunc(j.target.formerNetworks(), w.needs):
		deed = "giving up the bridge's network"
	case !carriesIt && (verb == schema.Create || renumbers) && w.needs(want.Network()):
		deed = "giving the bridge " + want.CIDR
	default:
		return nil
	}
	return fmt.Errorf("%s would cut the connection from %s, by which plan came in\nconnect to the host by another address, or leave that change out", deed, w.client)
}

func (w *wayIn) needs(network netip.Prefix) bool {
	return slices.ContainsFunc([]netip.Addr{w.client, w.server, w.gateway}, network.Contains)
}

// passes reports whether a bridge has the connection's address or its route, itself or by a link that is built on it.
func (w *wayIn) passes(n *network, bridge netlink.Link) bool {
	for _, link := range n.byName {
		attrs := link.Attrs()
		isOfBridge := link == bridge || attrs.ParentIndex == bridge.Attrs().Index && attrs.NetNsID < 0
		hasAddress := slices.ContainsFunc(n.addresses[attrs.Index], func(held netip.Prefix) bool { return held.Addr() == w.server })
		if isOfBridge && (hasAddress || attrs.Index == w.link) {
			return true
		}
	}
	return false
}
