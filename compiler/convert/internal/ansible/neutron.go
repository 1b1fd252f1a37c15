package ansible

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

func convertNetwork(c *call) {
	c.openStackResource()
	c.Copy("mtu", draft.AsNumber, "mtu", "mtu_size")
	c.Need("portSecurity", draft.AsBool, "port_security_enabled")
	c.Usual(draft.Bool(true), "admin_state_up")
	c.Usual(draft.Bool(false), "shared", "external", "is_default")
	c.Refuse("external", "provider_network_type", "provider_physical_network", "provider_segmentation_id")
}

func convertSubnet(c *call) {
	if !c.belongTo("network", "network", "network_name") {
		return
	}
	c.Set("name", declare.Text(jinja.Plain(c.made.name)))
	c.Refuse("subnet_pool", "use_default_subnet_pool", "use_default_subnetpool")
	need(c.Arguments, arg("cidr", declare.Text, "cidr"), arg("dhcp", draft.AsBool, "is_dhcp_enabled", "enable_dhcp"))
	c.Set("gateway", draft.If(c.Flag(false, "disable_gateway_ip", "no_gateway_ip"), draft.Text("none"), c.Take("gateway_ip")))
	c.Copy("dns", declare.Texts, "dns_nameservers")
	c.Need("pools", declare.AsIs, "allocation_pools")
	if c.Take("allocation_pool_start", "allocation_pool_end") != nil {
		pool := &draft.Struct{}
		need(c.Into(pool), arg("start", declare.Text, "allocation_pool_start"), arg("end", declare.Text, "allocation_pool_end"))
		c.Set("pools", draft.ListOf(pool))
	}
	c.Copy("hostRoutes", c.Structs(func(route *declare.Arguments) {
		need(route, arg("destination", declare.Text, "destination"), arg("nextHop", declare.Text, "nexthop"))
	}), "host_routes")
	if c.Word("4", "ip_version") == "6" { // Neutron's default is no mode
		c.Set("ipv6AddressMode", c.Or(draft.Text("none"), "ipv6_address_mode"))
		c.Set("ipv6RAMode", c.Or(draft.Text("none"), "ipv6_ra_mode"))
	}
	c.addTo("subnets", c.Fields)
}

// networkOf returns the name of the network that a subnet is on.
func (c *call) networkOf(named draft.Expr) draft.Expr {
	subnet, gap := c.find("subnet", named)
	if subnet == nil || subnet.owner == nil {
		return placed(gap, c)
	}
	return jinja.Plain(subnet.owner.name)
}

func convertRouter(c *call) {
	c.openStackResource()
	readGateway := func(gateway *declare.Arguments) {
		gateway.Need("externalNetwork", declare.Text, "network")
		gateway.Usual(draft.Bool(true), "enable_snat")
	}
	readGateway(c.Arguments)
	if gateway := c.Take("external_gateway_info"); gateway != nil {
		c.Include(gateway, readGateway)
	}
	c.Usual(draft.Bool(true), "is_admin_state_up", "admin_state_up")
	if interfaces := c.Take("interfaces"); interfaces != nil {
		c.join(interfaces)
	}
}

// join lists the networks of some subnets.
func (c *call) join(given draft.Expr) {
	hasCommas := slices.ContainsFunc(jinja.Samples(given), func(sample draft.Expr) bool {
		text, _ := sample.(draft.Text)
		return strings.Contains(string(text), ",")
	})
	switch isText := draft.TypeOf(given) == draft.TextType; {
	case isText && jinja.IsKnown(given):
		given = draft.AsList(given)
	case isText && !hasCommas:
		given = draft.ListOf(given)
	}
	interfaces, gap := c.Engine.Items(c.At, given)
	if gap != nil {
		c.Fail(*gap)
	}
	networks := &draft.List{}
	joined := map[*object]int{}
	for _, named := range interfaces {
		entry := &draft.Entry{Name: "interfaces", At: c.At}
		if port, isMapping := named.(*draft.Struct); isMapping {
			if named = port.Get("subnet"); port.Get("portip") != nil {
				c.Fields.LeaveOut("portip", draft.Gapf(c.At, "a router takes the gateway address of each subnet"))
			}
		}
		entry.Value = c.networkOf(named)
		subnet, _ := c.find("subnet", named)
		if subnet != nil && subnet.owner != nil {
			joined[subnet.owner]++
			c.checkAllSubnets(entry, subnet.owner, joined)
		}
		if isFirst := subnet == nil || joined[subnet.owner] <= 1; isFirst {
			networks.Entries = append(networks.Entries, entry)
		}
	}
	c.Fields.Add("networks", networks)
}

// checkAllSubnets leaves a network out of a router that Ansible joins to only some of its subnets, since plan would join all.
func (c *call) checkAllSubnets(entry *draft.Entry, network *object, joined map[*object]int) {
	c.scope.finishing = append(c.scope.finishing, func() {
		subnets, _ := network.fields.Get("subnets").(*draft.List)
		routable := slices.DeleteFunc(slices.Clone(subnets.Entries), func(subnet *draft.Entry) bool {
			fields, isWritten := subnet.Value.(*draft.Struct)
			return isWritten && draft.Same(fields.Get("gateway"), draft.Text("none"))
		})
		if len(routable) > joined[network] {
			entry.Value = draft.Gapf(c.At, "a router joins every subnet of a network that has a gateway, and this one is to join only some")
		}
	})
}

func convertPort(c *call) {
	c.openStackResource()
	c.Copy("description", declare.Text, "description")
	c.Need("network", declare.Text, "network")
	if addresses := c.Take("fixed_ips"); addresses != nil {
		c.fixedAddress(addresses)
	}
	c.Set("securityGroups", draft.If(c.Flag(false, "no_security_groups"), &draft.List{}, declare.Texts(jinja.Plain(c.Take("security_groups")))))
	c.Copy("allowedAddressPairs", c.Structs(func(pair *declare.Arguments) {
		need(pair, arg("ip", declare.Text, "ip_address"), arg("mac", declare.Text, "mac_address"))
	}), "allowed_address_pairs")
	need(c.Arguments, arg("portSecurity", draft.AsBool, "is_port_security_enabled", "port_security_enabled"), arg("macAddress", declare.Text, "mac_address"))
	c.Usual(draft.Bool(true), "is_admin_state_up", "admin_state_up")
	c.Usual(draft.Text("normal"), "binding_vnic_type", "vnic_type")
}

func (c *call) fixedAddress(list draft.Expr) {
	addresses, gap := c.Engine.Items(c.At, list)
	switch {
	case gap != nil:
		c.Fail(*gap)
	case len(addresses) > 1:
		c.Fail(draft.Gapf(c.At, "a port with several fixed addresses has no counterpart"))
	case len(addresses) == 1:
		c.Include(addresses[0], func(address *declare.Arguments) {
			address.Need("fixedIP", declare.Text, "ip_address")
			address.Need("subnet", func(id draft.Expr) draft.Expr {
				if subnet, _ := c.find("subnet", id); subnet != nil {
					return subnet.fields.Get("cidr")
				}
				return id
			}, "subnet_id")
		})
	}
}

// convertSecurityGroup keeps Neutron's two rules for outgoing traffic unless the task lists the rules, as Ansible does.
func convertSecurityGroup(c *call) {
	c.openStackResource()
	c.Copy("description", declare.Text, "description")
	c.Usual(draft.Bool(true), "stateful")
	if c.Take("security_group_rules") == nil {
		c.Set("exclusive", draft.Bool(false))
		c.scope.finishing = append(c.scope.finishing, func() { keepEgress(c.Fields) })
		return
	}
	c.Need("rules", c.Structs(func(rule *declare.Arguments) { readRule(rule, c.made.name) }), "security_group_rules")
	c.scope.finishing = append(c.scope.finishing, func() {
		if listsEgress(c.Fields) { // a condition or the compiler can still take those rules away, and plan would then let everything out
			c.Set("denyEgress", draft.Raw(draft.BoolType, `len([for rule in rules if rule.direction != _|_ {rule}]) == 0`))
		} else {
			c.Set("denyEgress", draft.Bool(true))
		}
	})
}

func listsEgress(group *draft.Struct) bool {
	rules, isWritten := group.Get("rules").(*draft.List)
	return isWritten && slices.ContainsFunc(rules.Entries, func(rule *draft.Entry) bool {
		fields, isRule := rule.Value.(*draft.Struct)
		return isRule && draft.GapIn(fields) == nil && fields.Get("direction") != nil
	})
}

// defaultRules returns those that Neutron gives each new group.
func defaultRules() []*draft.Struct {
	v4, v6 := &draft.Struct{}, &draft.Struct{}
	v4.Add("direction", draft.Text("egress"))
	v6.Add("direction", draft.Text("egress"))
	v6.Add("etherType", draft.Text("IPv6"))
	return []*draft.Struct{v4, v6}
}

func keepEgress(group *draft.Struct) {
	if !listsEgress(group) {
		return
	}
	rules := group.Get("rules").(*draft.List)
	for _, rule := range defaultRules() {
		if !slices.ContainsFunc(rules.Entries, func(other *draft.Entry) bool { return draft.Same(other.Value, rule) }) {
			rules.Entries = append(rules.Entries, &draft.Entry{Value: rule, Doc: "Neutron gives each new group this rule."})
		}
	}
}

func convertRule(c *call) {
	if c.belongTo("security_group", "security_group") {
		readRule(c.Arguments, c.made.owner.name)
		c.addTo("rules", c.Fields)
		if doubt := c.scope.assumption([]draft.Expr{c.Take("remote_ip_prefix"), c.Take("remote_group")}); doubt != "" {
			c.scope.say("Check who the rule at %s lets in: %s.", c.At, doubt)
		}
	}
}

// withdrawRule keeps the spec from allowing what a task with "state: absent" takes away.
func (c *call) withdrawRule() {
	group, _ := c.find("security_group", c.Take("security_group"))
	if group == nil {
		return
	}
	removed := c.Into(&draft.Struct{})
	readRule(removed, group.name)
	bare := essence(removed.Fields)
	isDefault := slices.ContainsFunc(defaultRules(), func(rule *draft.Struct) bool { return draft.Same(rule, bare) })
	if keepsDefaults := group.fields.Get("exclusive") != nil; isDefault && keepsDefaults {
		group.fields.Add("", draft.Gapf(c.At, "the group would let everything out, and a task removes that rule: list its rules in security_group_rules"))
	}
	rules, isWritten := group.fields.Get("rules").(*draft.List)
	if !isWritten {
		return
	}
	for _, rule := range rules.Entries {
		if draft.Same(essence(rule.Value), bare) {
			rule.Value, rule.At = draft.Gapf(c.At, "a later task removes the rule"), cmp.Or(rule.At, c.At)
		}
	}
}

// essence returns a rule without its comments, and without a range that says "everyone".
func essence(rule draft.Expr) draft.Expr {
	fields, isWritten := rule.(*draft.Struct)
	if !isWritten {
		return rule
	}
	bare := &draft.Struct{}
	for _, field := range fields.Entries {
		cidr, _ := field.Value.(draft.Text)
		if !strings.HasSuffix(string(cidr), "/0") {
			bare.Add(field.Key, field.Value)
		}
	}
	return bare
}

// readRule leaves out a whole rule or none of it, since a rule without one of its fields lets more in.
func readRule(rule *declare.Arguments, group draft.Expr) {
	if direction := rule.Word("ingress", "direction"); direction != "ingress" {
		rule.Set("direction", draft.Text(direction))
	}
	protocol, low, high := rule.Take("protocol"), readPort(rule, "port_range_min"), readPort(rule, "port_range_max")
	hasPorts := len(jinja.Samples(protocol)) > 0 && !slices.ContainsFunc(jinja.Samples(protocol), func(sample draft.Expr) bool {
		return !draft.Same(sample, draft.Text("tcp")) && !draft.Same(sample, draft.Text("udp"))
	})
	name := "tcp"
	if !hasPorts {
		name = rule.Word("any", "protocol")
	}
	switch name {
	case "any", "0":
		if low != nil || high != nil {
			rule.Fail(draft.Gapf(rule.At, "it has ports and no protocol"))
		}
	case "icmp", "1", "ipv6-icmp", "icmpv6", "58":
		rule.Set("protocol", protocol)
		rule.Set("icmpType", low)
		rule.Set("icmpCode", high)
	default:
		rule.Set("protocol", protocol)
		setPorts(rule, low, high)
	}
	if remote := rule.Take("remote_group"); remote != nil && draft.Same(remote, group) {
		rule.Set("remoteGroup", draft.Text("self"))
	} else {
		rule.Need("remoteGroup", declare.Text, "remote_group")
	}
	rule.Need("remoteCIDR", masked, "remote_ip_prefix")
	if version := rule.Or(draft.Text("IPv4"), "ether_type", "ethertype"); !draft.Same(version, draft.Text("IPv4")) {
		rule.Set("etherType", version)
	}
	if description, isKnown := rule.Take("description").(draft.Text); isKnown && len(rule.Fields.Entries) > 0 {
		rule.Fields.Entries[0].Doc = string(description)
	}
	for _, entry := range rule.Finish().Entries {
		if gap, isGap := entry.Value.(draft.Gap); isGap && entry.Name != "" {
			rule.Fail(draft.Gapf(gap.At, "%s has no counterpart", entry.Name))
		}
	}
}

// readPort returns nil for -1, which says "all".
func readPort(rule *declare.Arguments, name string) draft.Expr {
	given := rule.Take(name)
	saysAll := slices.ContainsFunc(jinja.Samples(given), func(port draft.Expr) bool { return draft.Same(draft.AsNumber(port), draft.Int(-1)) })
	switch {
	case saysAll && jinja.IsKnown(given):
		return nil
	case saysAll:
		return rule.Engine.Need(rule.At, given)
	}
	return draft.AsNumber(jinja.Plain(given))
}

func setPorts(rule *declare.Arguments, low, high draft.Expr) {
	if (low == nil) != (high == nil) {
		rule.Fail(draft.Gapf(rule.At, "it has only one end of a range of ports"))
	}
	if draft.Same(low, high) {
		rule.Set("port", low)
		return
	}
	rule.Set("portMin", low)
	rule.Set("portMax", high)
}

// masked clears the host bits of a range, which Neutron ignores and plan refuses.
func masked(cidr draft.Expr) draft.Expr {
	text, _ := cidr.(draft.Text)
	if network, err := netip.ParsePrefix(string(text)); err == nil {
		return draft.Text(network.Masked().String())
	}
	return declare.Text(cidr)
}
