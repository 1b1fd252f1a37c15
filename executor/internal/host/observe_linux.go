package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

func (s *session) Observe(ctx context.Context, targets []*driver.Target) ([]driver.Sighting, error) {
	byNamespace := map[string][]int{}
	bridges := make([]*bridgeTarget, len(targets))
	for i, target := range targets {
		var err error
		if bridges[i], err = decodeTarget(*target); err != nil {
			return nil, err
		}
		if name := bridges[i].namespace(); schema.Known(name) {
			byNamespace[name] = append(byNamespace[name], i)
		}
	}
	sightings := make([]driver.Sighting, len(targets))
	for _, name := range schema.SortedKeys(byNamespace) {
		err := inNamespace(name, func() error {
			return s.visit(ctx, func(n *network) (err error) {
				for _, i := range byNamespace[name] {
					if sightings[i], err = n.look(bridges[i]); err != nil {
						return err
					}
				}
				return nil
			})
		})
		if err != nil && !errors.Is(err, errNoNamespace) { // its bridges went with it
			return nil, err
		}
	}
	return sightings, nil
}

func (n *network) look(target *bridgeTarget) (driver.Sighting, error) {
	link := n.find(target)
	if link != nil && link.Type() != "bridge" {
		return driver.Sighting{Err: fmt.Errorf("%s is a link of type %s, not a bridge\nset another name, or remove that link", link.Attrs().Name, link.Type())}, nil
	}
	if link == nil {
		rules, err := n.firewall.ruleSets(n.ruleOwners(target, nil)...)
		return driver.Sighting{Observation: schema.Observation{Unfinished: len(rules) > 0}}, err
	}

	// A former address is reported first, since a change of cidr is not done while it is there.
	wanted := target.Current().Network()
	networks := append(target.formerNetworks(), wanted)
	var held netip.Prefix
	if i := slices.IndexFunc(networks, func(network netip.Prefix) bool { return n.holds(link, host.Gateway(network)) }); i >= 0 {
		held = networks[i]
	}
	if held == wanted {
		networks = []netip.Prefix{wanted}
	}
	masquerade, err := n.masquerade(link, networks)
	if err != nil {
		return driver.Sighting{}, err
	}
	if masquerade.Uplink != "" && !target.namesUplink() { // the core drops a key that no spec names
		masquerade.Firewall += ", only by " + masquerade.Uplink
	}
	if target.Had != nil && !masquerade.Enabled && target.Current().Masquerade.Enabled {
		masquerade = target.Recorded.Masquerade // rules that are missing are one change, not one for each key
		masquerade.Enabled = false
	}

	seen := n.describe(link, target.namespace(), held, masquerade)
	// It may be half made, and have no mark yet, or half deleted.
	if target.Uncertain && (seen.Mark == target.Mark || bytes.Equal(link.Attrs().HardwareAddr, birthAddress(target.Mark))) {
		seen.Unfinished = seen.Mark == "" || !schema.Equal(seen.Fields, target.Resource().Fields())
		seen.Mark = cmp.Or(seen.Mark, target.Mark)
	}
	seen.Warnings, err = n.warnings(link, target.Current())
	return seen, err
}

func (n *network) describe(link netlink.Link, netns string, network netip.Prefix, masquerade host.Masquerade) driver.Sighting {
	attrs := link.Attrs()
	bridge := host.Bridge{MTU: attrs.MTU, Up: attrs.Flags&net.FlagUp != 0, Netns: netns, Masquerade: masquerade}
	seen := schema.Observation{Exists: true, ID: n.id(link), Mark: markIn(attrs.Alias)}
	if network.IsValid() {
		bridge.CIDR = network.String()
		seen.Outputs = map[string]string{"gateway": host.Gateway(network).Addr().String()}
	}
	seen.Fields = driver.Seen(attrs.Name, bridge, "cidr", "mtu", "up", "netns", "masquerade")
	return driver.Sighting{Observation: seen}
}

// masquerade reads a bridge's rules. Anything but one sound set for one of
// the networks shows in the firewall field, as a value that no spec has.
func (n *network) masquerade(link netlink.Link, networks []netip.Prefix) (host.Masquerade, error) {
	sets, err := n.firewall.ruleSets(link.Attrs().Name)
	if len(sets) == 0 {
		return host.Masquerade{}, err
	}
	set := sets[0]
	set.Except = append([]string{}, set.Except...) // an unset list would mean the default one
	switch {
	case len(sets) > 1:
		set.Firewall += " and a second rule set"
	case set.edited:
		set.Firewall += ", edited"
	case !slices.Contains(networks, set.source):
		set.Firewall += ", for " + set.source.String()
	}
	return set.Masquerade, err
}
