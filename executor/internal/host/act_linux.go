package host

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

func (m *machine) act(ctx context.Context, j *bridgeJob) error {
	if j.Action.Verb == schema.Delete {
		return m.delete(ctx, j)
	}
	if err := m.visitOne(ctx, j, func(n *network) error { return n.act(j) }); err != nil {
		return err
	}
	j.target.Phase = schema.PhaseUpdating
	return m.visitOne(ctx, j, func(n *network) error {
		observed, err := n.observe(j.target)
		if j.Action.Verb == schema.Create {
			observed.Facts = map[string]string{portsFact: ""}
		}
		if wasLost := j.Action.Verb == schema.Create && j.Action.Cause == schema.CauseDrift && !j.Action.Replacement; wasLost {
			observed.Facts[host.RemadeFact] = time.Now().UTC().Format(schema.SortableTime)
		}
		j.found(observed)
		return err
	})
}

// claim returns a job's link, or nil, if that is ours or the one that the core has let us take.
func (n *network) claim(j *bridgeJob) (netlink.Link, driver.Observation, error) {
	observed, err := n.observe(j.target)
	link := n.find(j.target)
	err = cmp.Or(err, observed.Err)
	isAnothers := link != nil && observed.Mark != j.target.Mark && observed.ID != j.Observed.ID
	if err == nil && isAnothers {
		err = fmt.Errorf("a bridge named %s is there, and is not ours\ncompile again with --live", link.Attrs().Name)
	}
	return link, observed, err
}

func (n *network) act(j *bridgeJob) error {
	target := j.target
	link, _, err := n.claim(j)
	if err != nil {
		return err
	}
	switch verb := j.Action.Verb; {
	case verb == schema.Create:
		return n.create(target, link)
	case link == nil && verb == schema.Forget:
		return n.mark(target, nil, "")
	case link == nil:
		return fmt.Errorf("the bridge %s is gone\ncompile again with --live", target.Resource().Name)
	case verb == schema.Adopt:
		return n.mark(target, link, target.Mark)
	case verb == schema.Forget:
		return n.mark(target, link, "")
	case verb == schema.Update:
		if err := n.mark(target, link, target.Mark); err != nil { // a create may have been cut short
			return err
		}
		if j.Action.Part == schema.AsidePart {
			return n.removeAddresses(link, target.formerNetworks())
		}
		return n.configure(target, link, j.changes)
	}
	return fmt.Errorf("a bridge cannot %s", j.Action.Verb)
}

// mark sets the mark that a bridge gets at boot, and that of its link, which may be nil.
func (n *network) mark(target *bridgeTarget, link netlink.Link, mark schema.Mark) error {
	units, err := n.unitsOf(target, link)
	for _, u := range units {
		if err == nil && u.mark != mark {
			u.mark = mark
			err = u.write()
		}
	}
	if err != nil || link == nil {
		return err
	}
	return setMark(link, mark)
}

// create also finishes a link that an interrupted create left.
func (n *network) create(target *bridgeTarget, link netlink.Link) (err error) {
	if link == nil {
		if link, err = addBridge(target.Want.Name, target.Current().MTU, birthAddress(target.Mark)); err != nil {
			return err
		}
	}
	if err := setMark(link, target.Mark); err != nil {
		return err
	}
	if err := ignoreRouters(link.Attrs().Name); err != nil {
		return err
	}
	if err := n.attachPorts(link, target.Facts[portsFact]); err != nil {
		return err
	}
	return n.configure(target, link, func(string) bool { return true })
}

// configure brings the chosen fields to their wanted values. The new address comes first and a former one goes
// last, so that an observation knows that the work is not done, whichever of the two is then wanted.
func (n *network) configure(target *bridgeTarget, link netlink.Link, chosen func(field string) bool) error {
	want, former := target.Current(), target.formerNetworks()
	gateway := host.Gateway(want.Network())
	if err := n.persist(target, link); err != nil {
		return err
	}
	if chosen("mtu") {
		if err := netlink.LinkSetMTU(link, want.MTU); err != nil {
			return fmt.Errorf("cannot set the MTU: %w", err)
		}
	}
	if chosen("up") {
		if err := n.setUp(link, want.Up); err != nil {
			return err
		}
	}
	if chosen("cidr") {
		if err := addAddress(link, gateway); err != nil {
			return err
		}
	}
	owners := n.ruleOwners(target, link)
	sets, err := n.firewall.ruleSets(owners...)
	if err != nil {
		return err
	}
	outdated := slices.ContainsFunc(sets, func(set ruleSet) bool { return slices.Contains(former, set.source) })
	followsNetwork := chosen("cidr") && outdated
	if chosen("masquerade") || followsNetwork {
		if err := n.firewall.replace(sets, link.Attrs().Name, want); err != nil {
			return err
		}
	}
	if want.Masquerade.Enabled && (chosen("masquerade") || followsNetwork) {
		if err := familyOf(want.Network()).startForwarding(); err != nil {
			return err
		}
	}
	if !chosen("cidr") {
		return nil
	}
	// An IPv6 address that differs only in its prefix length has been resized.
	return n.removeAddresses(link, slices.DeleteFunc(former, func(network netip.Prefix) bool {
		return network.Addr().Is6() && host.Gateway(network).Addr() == gateway.Addr()
	}))
}

func (n *network) removeAddresses(link netlink.Link, networks []netip.Prefix) error {
	for _, network := range networks {
		if err := n.removeAddress(link, host.Gateway(network)); err != nil {
			return err
		}
	}
	return nil
}

// delete removes the unit and the rules first, so that they are never left without the link that shows whose they are.
func (m *machine) delete(ctx context.Context, j *bridgeJob) error {
	var link netlink.Link
	err := m.visitOne(ctx, j, func(n *network) (err error) {
		if link, _, err = n.claim(j); err != nil {
			return err
		}
		ports, err := portsOf(link)
		if err != nil {
			return err
		}
		if len(ports) > 0 && j.target.Facts[portsFact] == "" {
			j.result.Warnings = []string{"still attached, and now without a network: " + strings.Join(namesOf(ports), ", ") + "; restart or attach again what they belong to"}
		}
		if err := n.removeUnits(j.target, link); err != nil {
			return err
		}
		sets, err := n.firewall.ruleSets(n.ruleOwners(j.target, link)...)
		if err != nil {
			return err
		}
		return n.firewall.replace(sets, "", host.Bridge{})
	})
	if err != nil || link == nil {
		return err
	}
	// The kernel takes tens of milliseconds over this, so other actions do not wait for it.
	if err := inNamespace(j.target.namespace(), func() error { return netlink.LinkDel(link) }); err != nil {
		return fmt.Errorf("cannot delete the bridge: %w", err)
	}
	return nil
}
