package host

import (
	"errors"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// listLinks takes nil for all names.
func listLinks(names []string) (links []netlink.Link, err error) {
	if names == nil {
		return whole(netlink.LinkList)
	}
	for _, name := range names {
		link, err := netlink.LinkByName(name)
		if _, isMissing := errors.AsType[netlink.LinkNotFoundError](err); isMissing {
			continue
		} else if err != nil {
			return nil, err
		}
		if isOwnName := link.Attrs().Name == name; isOwnName { // and not an alternative one
			links = append(links, link)
		}
	}
	return links, nil
}

// dump has the kernel pick the entries of a listing, where the library would fetch them all. One before Linux 4.20 may send all.
func dump(ask, reply int, filter ...nl.NetlinkRequestData) ([][]byte, error) {
	return whole(func() ([][]byte, error) {
		socket, err := nl.Subscribe(unix.NETLINK_ROUTE)
		if err != nil {
			return nil, err
		}
		defer socket.Close()
		if err := unix.SetsockoptInt(socket.GetFd(), unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1); err != nil && !errors.Is(err, unix.ENOPROTOOPT) {
			return nil, err
		}
		r := nl.NewNetlinkRequest(ask, unix.NLM_F_DUMP)
		r.Data, r.Sockets = filter, map[int]*nl.SocketHandle{unix.NETLINK_ROUTE: {Socket: socket}}
		return r.Execute(unix.NETLINK_ROUTE, uint16(reply))
	})
}

const anyLink = 0

func (n *network) readAddresses(index int) error {
	filter := nl.NewIfAddrmsg(unix.AF_UNSPEC)
	filter.Index = uint32(index)
	messages, err := dump(unix.RTM_GETADDR, unix.RTM_NEWADDR, filter)
	if err != nil {
		return err
	}
	for _, message := range messages {
		header := nl.DeserializeIfAddrmsg(message)
		attributes, err := nl.ParseRouteAttrAsMap(message[header.Len():])
		if err != nil {
			return err
		}
		own, hasOwn := attributes[unix.IFA_LOCAL]
		if !hasOwn { // the other is the peer's, where there are both
			own = attributes[unix.IFA_ADDRESS]
		}
		address, isIP := netip.AddrFromSlice(own.Value)
		if at := int(header.Index); isIP && (index == anyLink || index == at) {
			n.addresses[at] = append(n.addresses[at], netip.PrefixFrom(address, int(header.Prefixlen)))
		}
	}
	return nil
}
