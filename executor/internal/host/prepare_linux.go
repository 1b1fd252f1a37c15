package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/schema"
)

// prepare reads each namespace once.
func (m *machine) prepare(ctx context.Context, r *request, all []*bridgeJob) {
	for name, jobs := range byNamespace(all) {
		err := m.visit(ctx, name, func(n *network) error {
			n.coming = r.Coming
			p := &preparation{network: n, changing: r.Changing, usable: map[firewallUse]error{}}
			for _, j := range jobs {
				j.result.Failure = failureOf(cmp.Or(m.wayIn.check(n, j), p.check(j), p.warn(j)))
			}
			return nil
		})
		for _, j := range jobs {
			// What was in a namespace that is gone has gone with it.
			if needsIt := j.Action.Verb == schema.Create; err != nil && (needsIt || !errors.Is(err, errNoNamespace)) {
				j.result.Failure = failureOf(err)
			}
		}
	}
}

// A preparation finds what would fail in one namespace, or cut its traffic.
type preparation struct {
	*network
	changing map[string]bool
	usable   map[firewallUse]error
	// routes holds those of the main table, once they are read.
	routes []route
}

type firewallUse struct {
	name string
	family
}

func (p *preparation) warn(j *bridgeJob) error {
	if verb := j.Action.Verb; verb != schema.Create && verb != schema.Update {
		return nil
	}
	blocked, warnings, err := p.hindrances(j.target)
	if blocked != "" {
		warnings = append(warnings, blocked)
	}
	j.result.Warnings = warnings
	return err
}

func (p *preparation) check(step *bridgeJob) error {
	target := step.target
	var problems schema.Problems
	refuse := func(field string, err error) {
		if err != nil {
			cause, hint, _ := strings.Cut(err.Error(), "\n")
			problems = append(problems, schema.Problem{Path: schema.Path{field}, Message: cause, Hint: hint})
		}
	}
	link, verb := p.find(target), step.Action.Verb
	switch {
	case verb == schema.Delete:
		return p.checkRemovable(target, link)
	case verb == schema.Adopt && link != nil:
		_, err := withMark(link.Attrs().Alias, sampleMark)
		return err
	case verb != schema.Create && verb != schema.Update, step.Action.Part == schema.AsidePart:
		return nil
	}
	want, creates := target.Current(), verb == schema.Create
	if creates && !step.Observed.Exists {
		link = nil // what has the name now is to be replaced
		refuse("name", p.checkAlternativeNames(target.Want.Name))
	}
	renumbers := creates || step.changes("cidr")
	comesUp := step.changes("up") && want.Up
	if (renumbers || comesUp) && want.Network().IsValid() {
		refuse("cidr", cmp.Or(p.checkFree(want.Network(), link), p.checkRoutes(want.Network(), link)))
	}
	if renumbers && want.Network().Addr().Is6() && step.FollowsLoss {
		refuse("cidr", checkIPv6(link))
	}
	if renumbers || step.changes("masquerade") {
		use := firewallUse{want.Masquerade.Firewall, familyOf(want.Network())}
		if _, checked := p.usable[use]; !checked {
			p.usable[use] = p.firewall.usable(use.name, use.family)
		}
		refuse("masquerade", p.usable[use])
	}
	if want.Persist {
		refuse("persist", cmp.Or(checkPersistable(want), p.checkNoHardware(link)))
	}
	return problems.Err()
}

// sampleMark has the length of the mark that an object without a record will get.
var sampleMark = schema.Mark(strings.Repeat("0", 32) + "/" + strings.Repeat("0", 16))

// checkAlternativeNames finds what an observation does not: the kernel keeps a link's other names from all other links too.
func (n *network) checkAlternativeNames(name string) error {
	for other, link := range n.byName {
		if slices.Contains(link.Attrs().AltNames, name) {
			return fmt.Errorf("%s is an alternative name of the link %s\nset another name", name, other)
		}
	}
	return nil
}

// checkFree refuses a network that another link is on: the bridge would take its route, or its gateway's address.
func (p *preparation) checkFree(network netip.Prefix, own netlink.Link) error {
	for name, link := range p.byName {
		inService := link.Attrs().Flags&net.FlagUp != 0
		if link == own || !inService || p.changing[name] {
			continue
		}
		for _, address := range p.addresses[link.Attrs().Index] {
			insideBridge := link.Type() == "bridge" && network.Overlaps(address)
			if network.Contains(address.Addr()) || insideBridge {
				return fmt.Errorf("the link %s has %s, whose traffic the bridge would take\nchoose another network", name, address)
			}
		}
		if slices.ContainsFunc(p.addresses[link.Attrs().Index], network.Overlaps) {
			if err := checkNeighbours(network, link); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNeighbours lets a bridge take a part of a link's wider network, as under an overlay, unless the host talks to someone there.
func checkNeighbours(network netip.Prefix, link netlink.Link) error {
	neighbours, err := whole(func() ([]netlink.Neigh, error) { return netlink.NeighList(link.Attrs().Index, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("cannot list the neighbours: %w", err)
	}
	for _, neighbour := range neighbours {
		address, _ := netip.AddrFromSlice(neighbour.IP)
		hasAnswered := len(neighbour.HardwareAddr) > 0 && neighbour.State&(netlink.NUD_FAILED|netlink.NUD_NOARP) == 0
		if hasAnswered && network.Contains(address.Unmap()) {
			return fmt.Errorf("%s is reached through the link %s, and the bridge would take its traffic\nchoose another network", address.Unmap(), link.Attrs().Name)
		}
	}
	return nil
}

func checkIPv6(link netlink.Link) error {
	name := "default"
	if link != nil {
		name = link.Attrs().Name
	}
	off, err := os.ReadFile("/proc/sys/net/ipv6/conf/" + name + "/disable_ipv6")
	switch {
	case errors.Is(err, os.ErrNotExist) && link == nil:
		return errors.New("this kernel has no IPv6\nuse an IPv4 network")
	case errors.Is(err, os.ErrNotExist): // its MTU is too small for IPv6, until the step raises it
		return nil
	case err == nil && strings.TrimSpace(string(off)) != "0":
		return fmt.Errorf("IPv6 is turned off\nsee sysctl net.ipv6.conf.%s.disable_ipv6", name)
	}
	return err
}

// checkRemovable reports why a bridge's rules could not be removed.
func (n *network) checkRemovable(target *bridgeTarget, link netlink.Link) error {
	sets, err := n.firewall.ruleSets(n.ruleOwners(target, link)...)
	errs := []error{err}
	for _, set := range sets {
		if set.blocked != nil {
			errs = append(errs, set.blocked())
		}
	}
	return errors.Join(errs...)
}
