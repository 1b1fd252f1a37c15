package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// A network is one reading of the current namespace, or of the links and rules that have some names.
type network struct {
	identity  []byte
	byName    map[string]netlink.Link
	byMark    map[schema.Mark][]netlink.Link
	byID      map[string]netlink.Link // made when it is first needed
	addresses map[int][]netip.Prefix  // by link index
	firewall  *firewall
	// uplinks holds the links of the default routes, by address family, once they are read.
	uplinks map[int][]netlink.Link
	// coming holds the names of the links that the run will make.
	coming map[string]bool
}

// visit calls work in a namespace, with a reading of all that is there.
func (m *machine) visit(ctx context.Context, netns string, work func(*network) error) error {
	return inNamespace(netns, func() error { return m.read(ctx, nil, work) })
}

// visitOne reads only what has one of a bridge's names, so that an action costs the same however many others there are.
func (m *machine) visitOne(ctx context.Context, j *bridgeJob, work func(*network) error) error {
	names := j.target.Names()
	if seen, _ := j.Observed.Fields["name"].(string); seen != "" && !slices.Contains(names, seen) {
		names = append(names, seen)
	}
	return inNamespace(j.target.namespace(), func() error {
		var mayBeRenamed bool
		err := m.read(ctx, names, func(n *network) error {
			if mayBeRenamed = j.Observed.Exists && n.find(j.target) == nil; mayBeRenamed {
				return nil
			}
			return work(n)
		})
		if mayBeRenamed {
			return m.read(ctx, nil, work)
		}
		return err
	})
}

// read takes nil for all names.
func (m *machine) read(ctx context.Context, names []string, work func(*network) error) (err error) {
	m.busy.Lock()
	defer m.busy.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	n := &network{
		byName: map[string]netlink.Link{}, byMark: map[schema.Mark][]netlink.Link{},
		addresses: map[int][]netip.Prefix{}, uplinks: map[int][]netlink.Link{},
	}
	links, err := listLinks(names)
	if err != nil {
		return fmt.Errorf("cannot list the links: %w", err)
	}
	for _, link := range links {
		n.byName[link.Attrs().Name] = link
		if mark := markIn(link.Attrs().Alias); mark != "" {
			n.byMark[mark] = append(n.byMark[mark], link)
		}
		if names != nil && err == nil {
			err = n.readAddresses(link.Attrs().Index)
		}
	}
	if names == nil {
		err = n.readAddresses(anyLink)
	}
	if err != nil {
		return fmt.Errorf("cannot list the addresses: %w", err)
	}
	if n.identity, err = namespaceIdentity(); err != nil {
		return err
	}
	if n.firewall, err = openFirewall(ctx, names); err != nil {
		return fmt.Errorf("cannot read the firewall: %w", err)
	}
	defer n.firewall.close()
	return work(n)
}

// whole repeats a listing that another program's change cut across.
func whole[T any](list func() ([]T, error)) ([]T, error) {
	for tries := 10; ; tries-- {
		items, err := list()
		if !errors.Is(err, netlink.ErrDumpInterrupted) {
			return items, err
		}
		if tries == 0 {
			return nil, driver.Transient(err)
		}
	}
}

func (n *network) holds(link netlink.Link, address netip.Prefix) bool {
	return slices.Contains(n.addresses[link.Attrs().Index], address)
}

// find returns the link that a target means, or nil.
func (n *network) find(target *bridgeTarget) netlink.Link {
	if marked := n.byMark[target.Mark]; len(marked) > 0 {
		// An alias can be copied by hand; the recorded link is then still the one.
		return marked[max(slices.IndexFunc(marked, func(link netlink.Link) bool { return n.id(link) == target.ID }), 0)]
	}
	if link := n.withID(target.ID); link != nil {
		return link
	}
	// Under a former name there may be another resource's link by now, so only a half-made one of ours counts.
	for _, name := range target.Names() {
		if link := n.byName[name]; link != nil && bytes.Equal(link.Attrs().HardwareAddr, birthAddress(target.Mark)) {
			return link
		}
	}
	return n.byName[target.Resource().Name]
}

func (n *network) withID(id string) netlink.Link {
	if n.byID == nil && id != "" {
		n.byID = map[string]netlink.Link{}
		for _, link := range n.byName {
			n.byID[n.id(link)] = link
		}
	}
	return n.byID[id]
}

func (n *network) id(link netlink.Link) string {
	return fingerprint(n.identity, fmt.Sprint("link ", link.Attrs().Index))
}

// ruleOwners returns the bridge names under which a target's rules can be: that
// of its link, and those of its own that no link has now.
func (n *network) ruleOwners(target *bridgeTarget, link netlink.Link) []string {
	owners := slices.DeleteFunc(target.Names(), func(name string) bool { return n.byName[name] != nil })
	if link != nil {
		owners = append(owners, link.Attrs().Name)
	}
	return owners
}
