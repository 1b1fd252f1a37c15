package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

type groupDriver struct{ *session }

// read returns the rule in a spec's terms, with the id of its remote group.
func (r groupRule) read() openstack.Rule {
	rule := openstack.Rule{Direction: r.Direction, EtherType: r.EtherType, Protocol: r.Protocol, RemoteCIDR: r.RemoteCIDR, RemoteGroup: r.RemoteGroup}
	if prefix, err := netip.ParsePrefix(r.RemoteCIDR); err == nil {
		rule.RemoteCIDR = prefix.Masked().String() // Neutron keeps host bits, and ignores them
	}
	if r.AddressGroup != "" {
		rule.RemoteGroup = "address-group:" + r.AddressGroup
	}
	if rule = rule.Canonical(); rule.Protocol == openstack.ICMP {
		rule.ICMPType, rule.ICMPCode = r.Min, r.Max
	} else if r.Min != nil && r.Max != nil {
		rule.PortMin, rule.PortMax = *r.Min, *r.Max
	}
	return rule
}

// writeRule is the inverse of [groupRule.read].
func writeRule(group string, rule openstack.Rule) groupRule {
	r := groupRule{
		Group: group, Direction: rule.Direction, EtherType: rule.EtherType, Min: rule.ICMPType, Max: rule.ICMPCode,
		RemoteCIDR: rule.RemoteCIDR, RemoteGroup: rule.RemoteGroup,
	}
	if rule.Protocol != openstack.AnyProtocol {
		r.Protocol = rule.Protocol
	}
	if rule.HasPorts() && (rule.PortMin > 1 || rule.PortMax < openstack.MaxPort) {
		r.Min, r.Max = &rule.PortMin, &rule.PortMax
	}
	return r
}

// ruleSet holds rules with the ids of their remote groups, by their descriptions.
type ruleSet map[string]openstack.Rule

func (g *securityGroup) ruleSet() ruleSet {
	set := ruleSet{}
	for _, r := range g.Rules {
		set[r.read().String()] = r.read()
	}
	return set
}

// wantedRules resolves the remote groups of a spec's rules.
func (g *securityGroup) wantedRules(rules []openstack.Rule, resolve func(string) (*securityGroup, error)) (ruleSet, error) {
	set := ruleSet{}
	for _, rule := range rules {
		if rule = rule.Canonical(); rule.RemoteGroup == openstack.Self {
			rule.RemoteGroup = g.ID
		} else if rule.RemoteGroup != "" {
			remote, err := resolve(rule.RemoteGroup)
			if err != nil {
				return nil, err
			}
			rule.RemoteGroup = remote.ID
		}
		set[rule.String()] = rule
	}
	return set, nil
}

// remote returns the group that a rule's text means: one that the rules name already, if it fits.
func (g *securityGroup) remote(x *index[securityGroup], text string) (*securityGroup, error) {
	for _, r := range g.Rules {
		if other := x.withID(r.RemoteGroup); other != nil && other.Name == text {
			return other, nil
		}
	}
	return x.resolve(text)
}

func (d groupDriver) observe(ctx context.Context, targets []groupTarget) ([]driver.Observation, error) {
	x, err := d.groups.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return observeEach(x, targets, func(t groupTarget, g *securityGroup) driver.Observation { return sightGroup(x, t, g) }), nil
}

func sightGroup(x *index[securityGroup], t groupTarget, g *securityGroup) driver.Observation {
	actual, all := g.ruleSet(), t.All
	holds := func(v openstack.SecurityGroup) bool {
		wanted, err := g.wantedRules(v.Rules, func(text string) (*securityGroup, error) { return g.remote(x, text) })
		return err == nil && maps.EqualFunc(wanted, actual, func(_, _ openstack.Rule) bool { return true })
	}
	fields, found := firstThat(all, holds)
	if !found {
		for _, rule := range actual {
			if rule.RemoteGroup == g.ID {
				rule.RemoteGroup = openstack.Self
			} else if rule.RemoteGroup != "" {
				rule.RemoteGroup = x.spell(rule.RemoteGroup)
			}
			fields.Rules = append(fields.Rules, rule)
		}
		fields.Rules = openstack.SortRules(fields.Rules)
	}
	fields.Description = g.text()
	observed := newObservation(g, driver.ObservedFields(g.Name, fields, "rules", "description"))
	observed.Unfinished = t.Phase.MayBeMissing() && observed.Mark == t.Mark && !holds(all[0])
	return observed
}

func (d groupDriver) list(ctx context.Context) ([]driver.Listed, error) {
	x, err := d.groups.fresh(ctx)
	if err != nil {
		return nil, err
	}
	var listed []driver.Listed
	for _, g := range x.all {
		found := driver.Listed{Observation: sightGroup(x, undescribed[openstack.SecurityGroup](), g)}
		found.Fields["denyEgress"] = !slices.ContainsFunc(g.Rules, func(r groupRule) bool { return r.Direction == openstack.Egress })
		if g.Name == "default" {
			found.Obstacle = "Neutron made it"
		}
		listed = append(listed, found)
	}
	return listed, nil
}

func (d groupDriver) prepare(ctx context.Context, step *groupStep, earlier *earlierSteps) error {
	if !makes(step.Step) && (step.Action.Verb != schema.Update || !changes(step.Step, "rules")) {
		return nil
	}
	var r findings
	for _, rule := range step.Current().Rules {
		if text := rule.RemoteGroup; text != "" && text != openstack.Self && !earlier.pending(openstack.SecurityGroupKind, text) {
			_, err := d.groups.lookUp(ctx, func(x *index[securityGroup]) (*securityGroup, error) {
				if g := x.withID(step.Observed.ID); g != nil {
					return g.remote(x, text)
				}
				return x.resolve(text)
			})
			r.ok("rules", err)
		}
	}
	return r.err()
}

func (d groupDriver) act(ctx context.Context, step *groupStep) (driver.Observation, error) {
	defer d.groups.outdate()
	var err error
	id := step.Observed.ID
	switch step.Action.Verb {
	case schema.Create:
		id, err = d.create(ctx, step)
	case schema.Update:
		err = d.update(ctx, step)
	case schema.Adopt, schema.Forget:
		var g *securityGroup
		if g, err = d.groups.must(ctx, id); err == nil {
			_, err = remark(ctx, d.groups.collection, g.neutronObject, markAfter(step.Step))
		}
	case schema.Delete:
		ids, err := toDelete(ctx, step.Step, d.groups)
		for _, id := range ids {
			err = errors.Join(err, untilUnused(ctx, func() error { return d.groups.delete(ctx, id) }))
		}
		return driver.Observation{}, err
	default:
		err = unknownVerb(step.Step)
	}
	if err != nil {
		return driver.Observation{}, err
	}
	x, err := d.groups.fresh(ctx)
	if err != nil {
		return driver.Observation{}, err
	}
	if x.withID(id) == nil {
		return driver.Observation{}, d.groups.vanished(id)
	}
	return sightGroup(x, step.target(), x.withID(id)), nil
}

func (d groupDriver) create(ctx context.Context, step *groupStep) (id string, err error) {
	want := step.Current()
	var g *securityGroup
	if step.Observed.Exists {
		g, err = d.groups.must(ctx, step.Observed.ID)
	} else {
		g, err = createOnce(ctx, step.Step, d.groups, step.Kind, nil, func() (*securityGroup, error) {
			return d.groups.create(ctx, naming{&step.Want.Name, new(describe(want.Description, step.Mark))})
		})
	}
	if err != nil {
		return "", err
	}
	return g.ID, d.setRules(ctx, g, want.Rules)
}

func (d groupDriver) update(ctx context.Context, step *groupStep) error {
	want := step.Current()
	g, err := d.groups.must(ctx, step.Observed.ID)
	if err != nil {
		return err
	}
	if n := renaming(step.Step, describe(want.Description, step.Mark)); n != (naming{}) {
		if n.Name != nil && *n.Name == g.Name {
			n.Name = nil // Neutron refuses any name for the default group
		}
		if _, err := d.groups.update(ctx, g.ID, n); err != nil {
			return err
		}
	}
	if !changes(step.Step, "rules") {
		return nil
	}
	return d.setRules(ctx, g, want.Rules)
}

// setRules adds before it removes, so that traffic which both lists allow is never cut.
func (d groupDriver) setRules(ctx context.Context, g *securityGroup, rules []openstack.Rule) error {
	wanted, err := g.wantedRules(rules, func(text string) (*securityGroup, error) {
		return d.groups.lookUp(ctx, func(x *index[securityGroup]) (*securityGroup, error) { return g.remote(x, text) })
	})
	if err != nil {
		return err
	}
	const path = "security-group-rules"
	var missing []groupRule
	actual := g.ruleSet()
	for _, key := range schema.SortedKeys(wanted) {
		if _, there := actual[key]; !there {
			missing = append(missing, writeRule(g.ID, wanted[key]))
		}
	}
	if len(missing) > 0 {
		err := d.groups.post(ctx, path, wrap("security_group_rules", missing))
		if refusedAs(err, "SecurityGroupRuleExists") {
			err = driver.Transient(err)
		}
		if err != nil {
			return fmt.Errorf("cannot add rules: %w", err)
		}
	}
	for _, r := range g.Rules {
		if _, keep := wanted[r.read().String()]; !keep {
			if err := d.groups.remove(ctx, path+"/"+r.ID); err != nil {
				return fmt.Errorf("cannot remove the rule %q: %w", r.read(), err)
			}
		}
	}
	return nil
}
