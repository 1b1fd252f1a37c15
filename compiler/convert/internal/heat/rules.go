package heat

import (
	"net/netip"
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
)

func convertSecurityGroup(r *resource) {
	r.copy("name", r.optional, "name")
	r.copy("description", r.optional, "description")
	r.copy("rules", r.structs(func(rule *properties) {
		var group draft.Expr
		mode, named := rule.take("remote_mode"), rule.take("remote_group_id")
		switch {
		case constant(mode) == "remote_group_id":
			group = draft.First(text(named), draft.Text("self"))
			rule.take("remote_ip_prefix") // Heat passes over the one that the mode does not name
		case mode != nil && constant(mode) != "remote_ip_prefix":
			group = draft.Gap{Why: "its remote_mode has to be written out"}
		case named != nil:
			group = draft.Gap{Why: "Heat ignores remote_group_id without remote_mode, and so this rule lets everyone in: write the rule that you mean"}
		}
		readRule(rule, group, nil)
	}), "rules")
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
	if remoteGroup == nil {
		rule.need("remoteCIDR", masked, "remote_ip_prefix")
	}
	rule.usual("ethertype", draft.Text("IPv4"))
	if !rule.read["ethertype"] {
		rule.need("etherType", text, "ethertype")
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
