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

func (m *machine) observe(ctx context.Context, all []*bridgeJob) error {
	for name, jobs := range byNamespace(all) {
		err := m.visit(ctx, name, func(n *network) error {
			for _, j := range jobs {
				observed, err := n.observe(j.target)
				if err == nil && observed.Exists {
					observed.Unhealthy, observed.Warnings, err = n.hindrances(j.target)
				}
				if err != nil {
					return err
				}
				j.found(observed)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errNoNamespace) { // its bridges went with it
			return err
		}
	}
	return nil
}

func (m *machine) look(ctx context.Context, j *bridgeJob) error {
	return m.visitOne(ctx, j, func(n *network) error {
		link, observed, err := n.claim(j)
		if err == nil && j.Action.Verb == schema.Delete {
			j.result.Ports, err = n.describePorts(link)
		}
		j.found(observed)
		return err
	})
}

func (n *network) observe(target *bridgeTarget) (driver.Observation, error) {
	link := n.find(target)
	if link != nil && link.Type() != "bridge" {
		return driver.Observation{Err: fmt.Errorf("%s is a link of type %s, not a bridge\nset another name, or remove that link", link.Attrs().Name, link.Type())}, nil
	}
	if link == nil {
		rules, err := n.firewall.ruleSets(n.ruleOwners(target, nil)...)
		units, unread := n.unitsOf(target, nil)
		return driver.Observation{Observation: schema.Observation{Unfinished: len(rules)+len(units) > 0}}, cmp.Or(err, unread)
	}

	if target.IsLookup() && target.Current().CIDR == "" {
		found, err := n.survey(link, target.namespace())
		return found.observation(), err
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
		return driver.Observation{}, err
	}
	if masquerade.Enabled && target.Current().Masquerade.Enabled && wanted.IsValid() {
		isOn, err := familyOf(wanted).forwards()
		if err != nil {
			return driver.Observation{}, err
		} else if !isOn {
			masquerade.Firewall += ", with forwarding off"
		}
	}
	if masquerade.Uplink != "" && !target.namesUplink() { // the core drops a key that no spec names
		masquerade.Firewall += ", only by " + masquerade.Uplink
	}
	if target.Had != nil && !masquerade.Enabled && target.Current().Masquerade.Enabled {
		masquerade = target.Recorded.Masquerade // rules that are missing are one change, not one for each key
		masquerade.Enabled = false
	}

	observed := n.describe(link, target.namespace(), held, masquerade)
	if err := n.observePersistence(target, link, observed.Fields); err != nil {
		return driver.Observation{}, err
	}
	madeByUs := observed.Mark == target.Mark || bytes.Equal(link.Attrs().HardwareAddr, birthAddress(target.Mark))
	// It may be half made, and have no mark yet, or half deleted.
	if target.Phase.MayBeMissing() && madeByUs {
		observed.Unfinished = observed.Mark == "" || !schema.Equal(observed.Fields, target.Resource().Fields())
		observed.Mark = cmp.Or(observed.Mark, target.Mark)
	}
	return observed, nil
}

func (n *network) describe(link netlink.Link, netns string, network netip.Prefix, masquerade host.Masquerade) driver.Observation {
	attrs := link.Attrs()
	bridge := host.Bridge{MTU: attrs.MTU, Up: attrs.Flags&net.FlagUp != 0, Netns: netns, Masquerade: masquerade}
	observed := schema.Observation{Exists: true, ID: n.id(link), Mark: markIn(attrs.Alias)}
	if network.IsValid() {
		bridge.CIDR = network.String()
		observed.Outputs = map[string]string{"gateway": host.Gateway(network).Addr().String()}
	}
	observed.Fields = driver.ObservedFields(attrs.Name, bridge, "cidr", "mtu", "up", "netns", "masquerade", "persist")
	return driver.Observation{Observation: observed}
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
