package openstack

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// Values of a rule's fields.
const (
	Egress      = "egress"
	AnyProtocol = "any"
	ICMP        = "icmp"
	ipv4        = "IPv4"
	ipv6        = "IPv6"
	// Self is the remoteGroup that stands for the rule's own group.
	Self    = "self"
	MaxPort = 65535
)

// A SecurityGroup holds the normalised fields of securityGroup.cue.
type SecurityGroup struct {
	Rules       []Rule `json:"rules"`
	DenyEgress  bool   `json:"denyEgress"`
	Description string `json:"description,omitzero"`
}

// A Rule allows one sort of traffic. It has a RemoteCIDR or a RemoteGroup.
type Rule struct {
	Direction string `json:"direction"`
	Protocol  string `json:"protocol"`
	// PortMin and PortMax are 0 for a protocol that has no ports.
	PortMin     int    `json:"portMin"`
	PortMax     int    `json:"portMax"`
	ICMPType    *int   `json:"icmpType,omitzero"`
	ICMPCode    *int   `json:"icmpCode,omitzero"`
	RemoteCIDR  string `json:"remoteCIDR,omitzero"`
	RemoteGroup string `json:"remoteGroup,omitzero"`
	// EtherType is "" only while RemoteCIDR is not known.
	EtherType string `json:"etherType,omitzero"`
}

// HasPorts reports whether the rule's protocol can be narrowed to ports.
func (r Rule) HasPorts() bool { return schema.HasPorts(r.Protocol) }

// Canonical fills in the defaults, and gives rules that allow the same traffic one spelling.
func (r Rule) Canonical() Rule {
	r.Protocol = canonicalProtocol(r.Protocol)
	if r.PortMin == 0 && r.PortMax == 0 && (r.HasPorts() || r.Protocol == AnyProtocol) {
		r.PortMin, r.PortMax = 1, MaxPort
	}
	if r.RemoteCIDR == "" && r.RemoteGroup == "" {
		r.RemoteCIDR = "0.0.0.0/0"
		if r.EtherType == ipv6 {
			r.RemoteCIDR = "::/0"
		}
	}
	if prefix, ok := parseRemote(r.RemoteCIDR); ok {
		r.RemoteCIDR, r.EtherType = prefix.String(), cmp.Or(r.EtherType, etherTypeOf(prefix))
	} else if r.RemoteCIDR == "" {
		r.EtherType = cmp.Or(r.EtherType, ipv4)
	}
	return r
}

// String describes the rule in a few words, which differ for rules that differ.
func (r Rule) String() string {
	text := r.Direction + " " + r.Protocol
	switch {
	case r.PortMin == r.PortMax && r.PortMin != 0:
		text += fmt.Sprintf(" %d", r.PortMin)
	case r.PortMin > 1 || r.PortMax != 0 && r.PortMax != MaxPort:
		text += fmt.Sprintf(" %d-%d", r.PortMin, r.PortMax)
	}
	if r.ICMPType != nil {
		text += fmt.Sprintf(" type %d", *r.ICMPType)
	}
	if r.ICMPCode != nil {
		text += fmt.Sprintf(" code %d", *r.ICMPCode)
	}
	if r.Direction == Egress {
		text += " to "
	} else {
		text += " from "
	}
	if r.RemoteGroup != "" {
		return text + "group " + r.RemoteGroup + " over " + r.EtherType
	}
	return text + r.RemoteCIDR
}

// SortRules puts rules in their normalised order, and drops repeats.
func SortRules(rules []Rule) []Rule {
	slices.SortStableFunc(rules, func(a, b Rule) int {
		if order := cmp.Or(cmp.Compare(b.Direction, a.Direction), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.PortMin, b.PortMin)); order != 0 {
			return order
		}
		return cmp.Compare(a.String(), b.String())
	})
	return slices.CompactFunc(rules, func(a, b Rule) bool { return a.String() == b.String() })
}

// protocolNames are the names that Neutron accepts, by protocol number.
var protocolNames = [...]string{
	0: AnyProtocol, 1: ICMP, 2: "igmp", 4: "ipip", 6: "tcp", 8: "egp", 17: "udp", 33: "dccp", 41: "ipv6-encap",
	43: "ipv6-route", 44: "ipv6-frag", 46: "rsvp", 47: "gre", 50: "esp", 51: "ah", 58: ICMP, 59: "ipv6-nonxt",
	60: "ipv6-opts", 89: "ospf", 112: "vrrp", 113: "pgm", 132: "sctp", 136: "udplite",
}

func canonicalProtocol(protocol string) string {
	if !schema.Known(protocol) {
		return protocol
	}
	protocol = strings.ToLower(protocol)
	if number, err := strconv.ParseUint(protocol, 10, 8); err == nil {
		if int(number) < len(protocolNames) && protocolNames[number] != "" {
			return protocolNames[number]
		}
		return strconv.FormatUint(number, 10)
	}
	switch protocol {
	case "", "hopopt":
		return AnyProtocol
	case "ipv6-icmp", "icmpv6":
		return ICMP
	}
	return protocol
}

// isIPv6Only reports whether Neutron refuses a protocol, as it is written, over IPv4.
func isIPv6Only(protocol string) bool {
	canonical := canonicalProtocol(protocol)
	isPlainICMP := strings.EqualFold(protocol, ICMP) || strings.TrimLeft(protocol, "0") == "1"
	return strings.HasPrefix(canonical, "ipv6-") || canonical == ICMP && !isPlainICMP
}

func parseRemote(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

func etherTypeOf(prefix netip.Prefix) string {
	if prefix.Addr().Is4() {
		return ipv4
	}
	return ipv6
}

func spellSecurityGroup(r *schema.Resource, report schema.Report) {
	written, _ := r.Props["rules"].([]any)
	group, ok := schema.DecodeOrReport[SecurityGroup](r.Props, report)
	if !ok {
		return
	}
	var mistakes schema.Problems
	for i, item := range written {
		props, _ := item.(schema.Props)
		rule := completeRule(group.Rules[i], props, child(schema.Path{"rules"}, i), report)
		if rule.RemoteGroup == r.Name && r.Name != "" {
			rule.RemoteGroup = Self
		}
		checkRule(rule, nil, schema.Report{Problems: &mistakes})
		group.Rules[i] = rule
	}
	listsEgress := slices.ContainsFunc(group.Rules, func(rule Rule) bool { return rule.Direction == Egress })
	if listsEgress && group.DenyEgress {
		report.Error(schema.Path{"denyEgress"}, "cannot be given with an egress rule", "remove it: a group that lists egress rules allows only those")
	}
	if !listsEgress && !group.DenyEgress {
		group.Rules = append(group.Rules, Rule{Direction: Egress}.Canonical(), Rule{Direction: Egress, EtherType: ipv6}.Canonical())
	}
	// Check reports the mistakes, and for that each rule has to stay at its index in the spec.
	if len(mistakes) == 0 {
		group.Rules = SortRules(group.Rules)
	}
	r.Props = schema.PropsOf(group)
}

// completeRule fills in what follows from the way in which a rule is written.
func completeRule(rule Rule, props schema.Props, path schema.Path, report schema.Report) Rule {
	exclusive(props, path, report, "port", "portMin")
	exclusive(props, path, report, "port", "portMax")
	if port, ok := props["port"]; ok {
		low, high, isRange := strings.Cut(schema.ScalarText(port), "-")
		if !isRange {
			high = low
		}
		var errLow, errHigh error
		rule.PortMin, errLow = strconv.Atoi(strings.TrimSpace(low))
		rule.PortMax, errHigh = strconv.Atoi(strings.TrimSpace(high))
		if errLow != nil || errHigh != nil {
			report.Error(child(path, "port"), fmt.Sprintf("%q is not a port or a range of ports", schema.ScalarText(port)), `write it like 443 or "8000-8080"`)
			rule.PortMin, rule.PortMax = 1, 1
		}
	} else if props["portMax"] == nil {
		rule.PortMax = rule.PortMin
	} else if props["portMin"] == nil {
		rule.PortMin = 1
	}

	narrowed := props["port"] != nil || props["portMin"] != nil || props["portMax"] != nil
	if narrowed && props["protocol"] == nil {
		rule.Protocol = "tcp"
	}
	if rule.Protocol != "" && !strings.EqualFold(rule.Protocol, AnyProtocol) && canonicalProtocol(rule.Protocol) == AnyProtocol {
		report.Error(child(path, "protocol"), fmt.Sprintf("%q would allow every protocol", rule.Protocol), `write "any" if that is meant`)
	}
	if isIPv6Only(rule.Protocol) {
		if prefix, ok := parseRemote(rule.RemoteCIDR); rule.EtherType == ipv4 || ok && prefix.Addr().Is4() {
			report.Error(child(path, "protocol"), fmt.Sprintf("%q is only for IPv6, and the rule is about IPv4", rule.Protocol), "choose another protocol, or make it an IPv6 rule")
		} else {
			rule.EtherType = ipv6
		}
	}
	zero := narrowed && rule.PortMin == 0 && rule.PortMax == 0
	rule = rule.Canonical()
	if zero {
		// Port 0 must not be taken for every port.
		rule.PortMin, rule.PortMax = 0, 0
	}
	if zero && props["port"] != nil && !rule.HasPorts() && rule.Protocol != AnyProtocol {
		report.Error(child(path, "port"), fmt.Sprintf("the protocol %q has no ports", rule.Protocol), "remove port; one type of ICMP message is icmpType")
	}
	return rule
}

func checkSecurityGroup(r *schema.Resource, report schema.Report) {
	group, ok := schema.DecodeOrReport[SecurityGroup](r.Props, report)
	if !ok {
		return
	}
	for i, rule := range group.Rules {
		checkRule(rule, child(schema.Path{"rules"}, i), report)
	}
}

func checkRule(rule Rule, path schema.Path, report schema.Report) {
	props := schema.PropsOf(rule)
	exclusive(props, path, report, "remoteCIDR", "remoteGroup")
	requires(props, path, report, "icmpCode", "icmpType")
	if rule.ICMPType != nil && rule.Protocol != ICMP {
		report.Error(child(path, "icmpType"), `needs protocol: "icmp"`, "add it, or remove icmpType")
	}

	_, notNumber := strconv.ParseUint(rule.Protocol, 10, 8)
	everyPort := rule.PortMin == 1 && rule.PortMax == MaxPort
	switch {
	case !schema.Known(rule.Protocol):
		report.Error(child(path, "protocol"), "cannot be a reference", "the protocol decides what the ports mean, so write it out")
	case notNumber != nil && !slices.Contains(protocolNames[:], rule.Protocol):
		report.Error(child(path, "protocol"), fmt.Sprintf("unknown protocol %q", rule.Protocol), `write "tcp", "udp", "icmp", "any" or a number up to 255`)
	case rule.HasPorts():
		if rule.PortMin < 1 || rule.PortMax > MaxPort || rule.PortMin > rule.PortMax {
			report.Error(path, fmt.Sprintf("%d to %d is not a range of ports", rule.PortMin, rule.PortMax), "ports run from 1 to 65535, the lower one first")
		}
	case rule.Protocol == AnyProtocol && !everyPort, rule.Protocol != AnyProtocol && (rule.PortMin != 0 || rule.PortMax != 0):
		report.Error(path, fmt.Sprintf("the protocol %q cannot be narrowed to ports", rule.Protocol), `remove the ports, or choose "tcp" or "udp"`)
	}

	if rule.RemoteCIDR == "" {
		return
	}
	prefix := checkRemote(rule.RemoteCIDR, child(path, "remoteCIDR"), report)
	if prefix.IsValid() && rule.EtherType != "" && rule.EtherType != etherTypeOf(prefix) {
		report.Error(child(path, "etherType"), fmt.Sprintf("%s is not an %s range", prefix, rule.EtherType), "remove etherType")
	}
}

// checkRemote is [schema.CheckRange] for a rule, which also takes one address.
func checkRemote(text string, path schema.Path, report schema.Report) netip.Prefix {
	prefix, ok := parseRemote(text)
	if !ok {
		return schema.CheckRange(text, path, report)
	}
	if prefix != prefix.Masked() {
		report.Error(path, text+" has host bits set", fmt.Sprintf("write %q for that one address, or %q for the whole range", prefix.Addr(), prefix.Masked()))
		return netip.Prefix{}
	}
	return schema.CheckRange(prefix.String(), path, report)
}
