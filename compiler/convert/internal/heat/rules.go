package heat

import (
	"net/netip"
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
)

func convertSecurityGroup(r *resource) {
	r.copy("name", r.optional, "name")
	r.copy("description", r.optional, "description")
	r.finishing = append(r.finishing, r.finishRules)
	r.copy("rules", r.structs(func(rule *properties) {
		r.listsEgress = r.listsEgress || mayBeEgress(rule.given)
		var group draft.Expr
		mode, named := rule.take("remote_mode"), rule.take("remote_group_id")
		switch {
		case constant(mode) == "remote_group_id":
			group = draft.First(text(named), draft.Text("self"))
			// Heat passes over the one that the mode does not name.
			rule.given.Entries = slices.DeleteFunc(rule.given.Entries, func(given *draft.Entry) bool { return given.Key == "remote_ip_prefix" })
		case mode != nil && constant(mode) != "remote_ip_prefix":
			group = draft.Gap{Why: "its remote_mode has to be written out"}
		case named != nil:
			group = draft.Gap{Why: "Heat ignores remote_group_id without remote_mode, and so this rule lets everyone in: write the rule that you mean"}
		}
		readRule(rule, group, nil)
	}), "rules")
}

func mayBeEgress(rule *draft.Struct) bool {
	direction := rule.Get("direction")
	return direction != nil && constant(direction) != "ingress"
}

// finishRules sees to the two rules that allow all outgoing traffic. Heat deletes them only for an egress rule inside the group, and plan for any.
func (r *resource) finishRules() {
	hasEgress, lacksOne := false, false
	for _, entry := range entriesOf(r.fields.Get("rules")) {
		rule, isWritten := entry.Value.(*draft.Struct)
		isLeftOut := draft.GapIn(entry.Value) != nil
		hasEgress, lacksOne = hasEgress || !isLeftOut && (!isWritten || mayBeEgress(rule)), lacksOne || isLeftOut
	}
	switch {
	case r.listsEgress && !hasEgress:
		r.fields.Add("denyEgress", draft.Bool(true))
	case !r.listsEgress && r.getsEgress:
		for _, version := range []draft.Text{"IPv4", "IPv6"} {
			all := &draft.Struct{}
			all.Add("direction", draft.Text("egress"))
			all.Add("etherType", version)
			extend(r.fields, "rules", &draft.Entry{Value: all})
		}
	}
	if lacksOne && r.Adopt {
		r.fields.Add("exclusive", draft.Bool(false)).Doc = "The group keeps the rules that are left out here."
	}
}

func convertRule(r *resource) {
	group := r.partOf(r.take("security_group"), "security group", securityGroupType)
	if group == nil {
		return
	}
	remote := text(r.take("remote_group"))
	if resourceOf(remote, securityGroupType) == group {
		remote = draft.Text("self")
	}
	group.getsEgress = group.getsEgress || mayBeEgress(r.given)
	readRule(&r.properties, remote, draft.Text("tcp"))
	extend(group.fields, "rules", r.entry(r.fields))
}

// readRule leaves out a whole rule or none of it, since a rule without one of its fields lets more in.
func readRule(rule *properties, remoteGroup, defaultProtocol draft.Expr) {
	rule.describe()
	rule.usual("direction", draft.Text("ingress"))
	if !rule.read["direction"] {
		rule.need("direction", text, "direction")
	}
	protocol := draft.First(rule.take("protocol"), defaultProtocol)
	rule.fields.Add("protocol", protocol)
	low, high := draft.AsNumber(rule.take("port_range_min")), draft.AsNumber(rule.take("port_range_max"))
	switch isICMP := slices.Contains([]string{"icmp", "1", "icmpv6", "ipv6-icmp", "58"}, constant(protocol)); {
	case isICMP:
		rule.fields.Add("icmpType", low)
		rule.fields.Add("icmpCode", high)
	case draft.Same(low, high):
		rule.fields.Add("port", low)
	default:
		rule.fields.Add("portMin", low)
		rule.fields.Add("portMax", high)
	}
	rule.fields.Add("remoteGroup", remoteGroup)
	rule.need("remoteCIDR", func(cidr draft.Expr) draft.Expr { return draft.Map(rule.optional(cidr), masked) }, "remote_ip_prefix")
	rule.usual("ethertype", draft.Text("IPv4"))
	if !rule.read["ethertype"] {
		rule.need("etherType", text, "ethertype")
	}
	for _, unread := range rule.unread() {
		rule.fields.Add(unread.Key, draft.Gapf(unread.At, "%s has no counterpart", unread.Name))
	}
}

// masked clears the host bits of a range, which Neutron ignores and plan refuses.
func masked(cidr draft.Expr) draft.Expr {
	if network, err := netip.ParsePrefix(constant(cidr)); err == nil {
		return draft.Text(network.Masked().String())
	}
	if given, _ := cidr.(draft.Code); given.Parameter != nil {
		defaults, _ := itemsOf(draft.AsList(given.Parameter.Default))
		if slices.ContainsFunc(defaults, hasHostBits) {
			return draft.Join(draft.Codef(draft.TextType, "net.ParseCIDR(%s).prefix_addr", cidr), draft.Text("/"), draft.Codef(draft.NumberType, "net.ParseCIDR(%s).prefix_len", cidr))
		}
	}
	return text(cidr)
}

func hasHostBits(cidr draft.Expr) bool {
	network, err := netip.ParsePrefix(constant(cidr))
	return err == nil && network != network.Masked()
}
