package host

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/plan/plan/schema"
)

// portsOf returns the links that are attached to a bridge, which may be nil.
func portsOf(bridge netlink.Link) (ports []netlink.Link, err error) {
	if bridge == nil {
		return nil, nil
	}
	index := bridge.Attrs().Index
	messages, err := dump(unix.RTM_GETLINK, unix.RTM_NEWLINK, nl.NewIfInfomsg(unix.AF_UNSPEC), nl.NewRtAttr(unix.IFLA_MASTER, nl.Uint32Attr(uint32(index))))
	for i := 0; i < len(messages) && err == nil; i++ {
		var link netlink.Link
		if link, err = netlink.LinkDeserialize(nil, messages[i]); err == nil && link.Attrs().MasterIndex == index {
			ports = append(ports, link)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the ports: %w", err)
	}
	return ports, nil
}

func namesOf(links []netlink.Link) (names []string) {
	for _, link := range links {
		names = append(names, link.Attrs().Name)
	}
	slices.Sort(names)
	return names
}

// A port is a link of a bridge, with the settings that it loses when it leaves that.
type port struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Isolated bool   `json:"isolated,omitzero"`
	Hairpin  bool   `json:"hairpin,omitzero"`
}

// describePorts returns the value of [portsFact]. The ports of a bridge that filters VLANs are not handed on, since the new one would join those.
func (n *network) describePorts(link netlink.Link) (string, error) {
	links, err := portsOf(link)
	bridge, _ := link.(*netlink.Bridge)
	if err != nil || len(links) == 0 || bridge.VlanFiltering != nil && *bridge.VlanFiltering {
		return "", err
	}
	var ports []port
	for _, link := range links {
		settings, err := netlink.LinkGetProtinfo(link)
		if err != nil {
			return "", fmt.Errorf("cannot read the settings of the port %s: %w", link.Attrs().Name, err)
		}
		ports = append(ports, port{link.Attrs().Name, n.id(link), settings.Isolated, settings.Hairpin})
	}
	text, err := json.Marshal(ports)
	return string(text), err
}

// attachPorts gives a bridge those ports of the one that it replaces which are still there, and on no other.
func (n *network) attachPorts(bridge netlink.Link, fact string) error {
	if fact == "" {
		return nil
	}
	var ports []port
	if err := json.Unmarshal([]byte(fact), &ports); err != nil {
		return fmt.Errorf("cannot read the record of the old bridge's ports: %w", err)
	}
	for _, p := range ports {
		if err := n.attach(p, bridge); err != nil && !errors.Is(err, unix.ENODEV) { // its machine may stop meanwhile
			return fmt.Errorf("cannot put the port %s back: %w", p.Name, err)
		}
	}
	return nil
}

func (n *network) attach(p port, bridge netlink.Link) error {
	links, err := listLinks([]string{p.Name})
	if err != nil || len(links) == 0 {
		return err
	}
	link := links[0]
	if master := link.Attrs().MasterIndex; n.id(link) != p.ID || master != 0 && master != bridge.Attrs().Index {
		return nil
	}
	if err := netlink.LinkSetMasterByIndex(link, bridge.Attrs().Index); err != nil {
		return err
	}
	return errors.Join(netlink.LinkSetIsolated(link, p.Isolated), netlink.LinkSetHairpin(link, p.Hairpin))
}

// inspect finds what goes with each bridge. The kernel detaches its ports, and deletes its routes and the links that are built on it.
func (m *machine) inspect(ctx context.Context, all []*bridgeJob) error {
	grouped := map[string][]*bridgeJob{}
	for _, j := range all {
		netns, _ := j.Observed.Fields["netns"].(string)
		grouped[netns] = append(grouped[netns], j)
	}
	var errs []error
	for netns, jobs := range grouped {
		errs = append(errs, m.visit(ctx, netns, func(n *network) error {
			routes, err := listRoutes()
			n.inspect(jobs, routes)
			return err
		}))
	}
	return errors.Join(errs...)
}

func (n *network) inspect(jobs []*bridgeJob, routes []route) {
	byIndex := map[int]*result{}
	for _, j := range jobs {
		if link := n.withID(j.Observed.ID); link != nil {
			byIndex[link.Attrs().Index] = &j.result
			for _, network := range routedThrough(routes, link) { // a network plugin adds one for each of its guests
				held := schema.AttachmentOf + "the route to " + network
				j.result.Holds, j.result.Routine = append(j.result.Holds, held), append(j.result.Routine, held)
			}
		}
	}
	for name, link := range n.byName {
		attrs := link.Attrs()
		// Ports come and go with their machines, so no plan has to name them.
		if bridge := byIndex[attrs.MasterIndex]; bridge != nil {
			bridge.Holds, bridge.Routine = append(bridge.Holds, schema.AttachmentOf+name), append(bridge.Routine, schema.AttachmentOf+name)
		}
		parentIsHere := attrs.NetNsID < 0
		if bridge := byIndex[attrs.ParentIndex]; bridge != nil && parentIsHere {
			bridge.Holds = append(bridge.Holds, "link "+name)
		}
	}
}
