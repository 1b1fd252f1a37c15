package openstack

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A groupDriver also sees the groups that other projects share, which are only for looking up and for naming.
type groupDriver struct{ neutron[securityGroup] }

func newGroupDriver(s *session) groupDriver {
	return groupDriver{newNeutron(s, openstack.SecurityGroupKind, s.groups, nil).with(groupRules{s})}
}

func (d groupDriver) observe(ctx context.Context, targets []*driver.Target) ([]driver.Observation, error) {
	x, err := d.groups.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return observeOwn(d.session, x, targets, func(i int, g *securityGroup) (driver.Observation, error) { return d.describe(ctx, x, targets[i], g) })
}

// listGroups returns the project's groups and those that are shared with it, and none on a cloud without security groups.
func (s *session) listGroups(ctx context.Context, own url.Values) ([]*securityGroup, error) {
	if !s.admin { // who is shown just those
		own = nil
	}
	all, err := s.groups.list(ctx, own)
	if err != nil && !driver.IsTransient(err) {
		return nil, ignoreMissing(err)
	}
	if err == nil && s.admin {
		var shared []*securityGroup
		if shared, err = s.groups.list(ctx, url.Values{"shared": {"true"}}); refusedWith(err, http.StatusBadRequest) {
			err = nil // the filter came with Yoga
		}
		all = append(all, where(shared, func(g *securityGroup) bool { return g.Project != s.project })...)
	}
	ownNames := groupBy(where(all, func(g *securityGroup) bool { return g.Project == s.project }), func(g *securityGroup) string { return g.Name })
	for _, g := range all {
		g.foreign = g.Project != s.project
		if g.foreign && ownNames[g.Name] != nil {
			g.Name = g.ID // the name means the project's own group
		}
	}
	return all, err
}

// groupRules are the [pieces] of a security group.
type groupRules struct{ *session }

// addressGroup stands before the id of an address group, in a rule's remoteGroup.
const addressGroup = "address-group:"

// read returns the rule in a spec's terms, with the id of its remote group.
func (r groupRule) read() openstack.Rule {
	rule := openstack.Rule{Direction: r.Direction, EtherType: r.EtherType, Protocol: r.Protocol, RemoteCIDR: r.RemoteCIDR, RemoteGroup: r.RemoteGroup}
	if prefix, err := netip.ParsePrefix(r.RemoteCIDR); err == nil {
		rule.RemoteCIDR = prefix.Masked().String() // Neutron keeps host bits, and ignores them
	}
	if r.AddressGroup != "" {
		rule.RemoteGroup = addressGroup + r.AddressGroup
	}
	rule = rule.Canonical()
	if rule.Protocol == openstack.ICMP {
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
	if id, found := strings.CutPrefix(rule.RemoteGroup, addressGroup); found {
		r.RemoteGroup, r.AddressGroup = "", id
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
		rule = rule.Canonical()
		if rule.RemoteGroup == openstack.Self {
			rule.RemoteGroup = g.ID
		} else if rule.RemoteGroup != "" && !strings.HasPrefix(rule.RemoteGroup, addressGroup) {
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

// spellings returns the rules of the versions as they are written, by the keys that a [ruleSet] has for them. The first version's stands.
func (g *securityGroup) spellings(x *index[securityGroup], versions []openstack.SecurityGroup) map[string]openstack.Rule {
	spelled := map[string]openstack.Rule{}
	for _, version := range slices.Backward(versions) {
		for _, rule := range version.Rules {
			// A rule whose remote group is not there gives no key, and the group cannot have it.
			resolved, _ := g.wantedRules([]openstack.Rule{rule}, func(text string) (*securityGroup, error) { return g.remote(x, text) })
			for key := range resolved {
				spelled[key] = rule
			}
		}
	}
	return spelled
}

func (groupRules) describe(x *index[securityGroup], t *driver.Target, g *securityGroup, observed *driver.Observation) error {
	versions, err := driver.VersionsOf[openstack.SecurityGroup](t)
	if err != nil {
		return err
	}
	actual, all := g.ruleSet(), versions.All
	holds := func(v openstack.SecurityGroup) bool {
		wanted, err := g.wantedRules(v.Rules, func(text string) (*securityGroup, error) { return g.remote(x, text) })
		return err == nil && maps.EqualFunc(wanted, actual, func(_, _ openstack.Rule) bool { return true })
	}
	fields, found := firstThat(all, holds)
	if !found {
		spelled := g.spellings(x, all)
		for key, rule := range actual {
			if listed, isListed := spelled[key]; isListed {
				rule = listed
			} else if rule.RemoteGroup == g.ID {
				rule.RemoteGroup = openstack.Self
			} else if rule.RemoteGroup != "" {
				rule.RemoteGroup = x.spell(rule.RemoteGroup)
			}
			fields.Rules = append(fields.Rules, rule)
		}
		fields.Rules = openstack.SortRules(fields.Rules)
	}
	observed.Fields["rules"] = schema.ValueOf(fields.Rules)
	observed.Unfinished = t.Phase.MayBeMissing() && observed.Mark == t.Mark && !holds(all[0])
	return nil
}

func (d groupRules) trimForImport(g *securityGroup, listed *driver.Listed) {
	listed.Fields["denyEgress"] = !slices.ContainsFunc(g.Rules, func(r groupRule) bool { return r.Direction == openstack.Egress })
	if g.Name == "default" {
		listed.Obstacle = "Neutron made it"
	}
	if g.Project != d.project {
		listed.Obstacle = "another project shares it"
	}
}

func (d groupRules) furnish(ctx context.Context, step *driver.Step, g *securityGroup) error {
	if step.Action.Verb == schema.Update && !changes(step, "rules") {
		return nil
	}
	rules, err := schema.DecodeAs[[]openstack.Rule](step.Want.Props["rules"])
	if err != nil {
		return err
	}
	return d.setRules(ctx, g, rules)
}

// setRules adds before it removes, so that traffic which both lists allow is never cut.
func (d groupRules) setRules(ctx context.Context, g *securityGroup, rules []openstack.Rule) error {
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
