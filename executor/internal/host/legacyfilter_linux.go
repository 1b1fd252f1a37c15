package host

import (
	"net/netip"
	"slices"
	"strings"
)

// legacyFilterRules reads the rules of one chain from what iptables lists.
func legacyFilterRules(lines []string, chain string, p packet) (rules []filterRule) {
	for _, line := range lines {
		if options, isOfChain := strings.CutPrefix(line, "-A "+chain+" "); isOfChain {
			rules = append(rules, p.readLegacyRule(strings.Fields(options), lines))
		}
	}
	return rules
}

func (p packet) readLegacyRule(words, lines []string) filterRule {
	rule := filterRule{applies: always}
	isLink := func(pattern, name string) bool {
		prefix, isWild := strings.CutSuffix(pattern, "+")
		return name == pattern || isWild && strings.HasPrefix(name, prefix)
	}
	for i := 0; i+1 < len(words); i++ {
		option, value, isNegated := words[i], words[i+1], i > 0 && words[i-1] == "!"
		var holds bool
		switch option {
		case "-j", "-g":
			rule.verdict, rule.chain = iptablesVerdicts[value], value
			if slices.Contains(lines, "-N "+value) {
				rule.verdict = map[string]verdict{"-j": jump, "-g": goTo}[option]
			}
			return rule
		case "-i":
			holds = isLink(value, p.in.Name)
		case "-o":
			holds = isLink(value, p.out.Name)
		case "-p":
			holds = value == "tcp"
		case p.end().option:
			network, _ := netip.ParsePrefix(value) // iptables lists one, but for a mask with gaps
			holds = network.Overlaps(p.network)
			if holds && network.Bits() > p.network.Bits() {
				rule.applies = min(rule.applies, perhaps)
				continue
			}
		case "--ctstate", "--state":
			holds = slices.Contains(strings.Split(value, ","), p.end().stateName)
		default:
			if isCondition := strings.HasPrefix(option, "-") && option != "-m" && option != "--comment"; isCondition {
				rule.applies = min(rule.applies, perhaps)
			}
			continue
		}
		rule.applies = min(rule.applies, certaintyOf(holds != isNegated))
	}
	return rule
}
