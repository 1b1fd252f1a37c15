package host

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"
)

func (r *nftRules) filterRules(table *nftables.Table, name string, p packet) (rules []filterRule, err error) {
	i := slices.IndexFunc(r.chains, func(c *nftables.Chain) bool {
		return c.Name == name && c.Table.Name == table.Name && c.Table.Family == table.Family
	})
	if i < 0 { // it has been made since the listing
		return []filterRule{{applies: perhaps, verdict: accept}}, nil
	}
	chain := r.chains[i]
	if _, isRead := r.rules[chain]; !isRead {
		listed, err := r.conn.GetRules(table, chain)
		if err != nil { // the library cannot decode every extension of iptables
			return []filterRule{{applies: perhaps, verdict: accept}}, nil //nolint:nilerr // the warning says that it may not accept
		}
		r.rules[chain] = listed
	}
	for _, rule := range r.rules[chain] {
		rules = append(rules, p.readNFTRule(rule.Exprs))
	}
	return rules, nil
}

// isDormant reports whether a table is switched off. The library reads its flags in the machine's byte order.
func (r *nftRules) isDormant(named *nftables.Table) bool {
	dormant := binary.NativeEndian.Uint32(binary.BigEndian.AppendUint32(nil, unix.NFT_TABLE_F_DORMANT))
	return slices.ContainsFunc(r.tables, func(t *nftables.Table) bool {
		return t.Name == named.Name && t.Family == named.Family && t.Flags&dormant != 0
	})
}

var (
	nftVerdicts = map[expr.VerdictKind]verdict{
		expr.VerdictAccept: accept, expr.VerdictQueue: accept, expr.VerdictDrop: drop, expr.VerdictReturn: goBack, expr.VerdictJump: jump, expr.VerdictGoto: goTo,
	}
	iptablesVerdicts = map[string]verdict{"ACCEPT": accept, "NFQUEUE": accept, "DROP": drop, "REJECT": drop, "RETURN": goBack}
)

// readNFTRule tries both ends of the source network, and is not sure of a rule that tells them apart.
func (p packet) readNFTRule(steps []expr.Any) filterRule {
	last := p.source.Addr().AsSlice()
	for bit := p.source.Bits(); bit < len(last)*8; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	rule := p.readNFTRuleFrom(p.source.Addr().AsSlice(), steps)
	if p.readNFTRuleFrom(last, steps).applies != rule.applies {
		rule.applies = perhaps
	}
	return rule
}

func (p packet) readNFTRuleFrom(source []byte, steps []expr.Any) filterRule {
	rule := filterRule{applies: always}
	var loaded []byte // nil if it is not known
	for _, step := range steps {
		holds := always
		switch step := step.(type) {
		case *expr.Counter, *expr.Log:
		case *expr.Meta, *expr.Payload, *expr.Ct:
			loaded = p.load(source, step)
		case *expr.Bitwise:
			loaded = masked(loaded, step)
		case *expr.Cmp:
			holds = compare(loaded, step)
		case *expr.Match:
			holds = matchExtension(step)
		case *expr.Verdict:
			rule.verdict, rule.chain = nftVerdicts[step.Kind], step.Chain
		case *expr.Target:
			rule.verdict = iptablesVerdicts[step.Name]
		case *expr.Reject:
			rule.verdict = drop
		case *expr.Queue:
			rule.verdict = accept
		case *expr.Lookup:
			holds, loaded = perhaps, nil
			if givesVerdict := step.IsDestRegSet && step.DestRegister == unix.NFT_REG_VERDICT; givesVerdict {
				rule.verdict = accept
			}
		default:
			holds, loaded = perhaps, nil
		}
		rule.applies = min(rule.applies, holds)
	}
	return rule
}

func (p packet) load(source []byte, step expr.Any) []byte {
	padded := func(name string) []byte { return append([]byte(name), make([]byte, unix.IFNAMSIZ)...)[:unix.IFNAMSIZ] }
	switch step := step.(type) {
	case *expr.Meta:
		return map[expr.MetaKey][]byte{
			expr.MetaKeyIIFNAME: padded(p.in), expr.MetaKeyOIFNAME: padded(p.out), expr.MetaKeyNFPROTO: {byte(p.nft)}, expr.MetaKeyL4PROTO: {unix.IPPROTO_TCP},
		}[step.Key]
	case *expr.Ct:
		if step.Key == expr.CtKeySTATE {
			return binary.NativeEndian.AppendUint32(nil, expr.CtStateBitNEW)
		}
	case *expr.Payload:
		if step.Base == expr.PayloadBaseNetworkHeader && step.Offset == p.sourceOffset && step.Len <= p.size {
			return slices.Clone(source[:step.Len])
		}
	}
	return nil
}

func masked(loaded []byte, step *expr.Bitwise) []byte {
	if loaded == nil || len(step.Mask) != len(loaded) || len(step.Xor) != len(loaded) {
		return nil
	}
	for i := range loaded {
		loaded[i] = loaded[i]&step.Mask[i] ^ step.Xor[i]
	}
	return loaded
}

func compare(loaded []byte, step *expr.Cmp) certainty {
	if len(loaded) < len(step.Data) || step.Op != expr.CmpOpEq && step.Op != expr.CmpOpNeq {
		return perhaps
	}
	return certaintyOf(bytes.HasPrefix(loaded, step.Data) == (step.Op == expr.CmpOpEq))
}

func matchExtension(step *expr.Match) certainty {
	tracking, isTracking := step.Info.(*xt.ConntrackMtinfo3)
	const spelledAsState = 1 << 13 // the flag of "-m state"
	switch {
	case step.Name == "comment":
		return always
	case isTracking && tracking.MatchFlags&^spelledAsState == uint16(xt.ConntrackState) && tracking.InvertFlags == 0:
		return certaintyOf(uint32(tracking.StateMask)&expr.CtStateBitNEW != 0)
	}
	return perhaps
}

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
			holds = isLink(value, p.in)
		case "-o":
			holds = isLink(value, p.out)
		case "-p":
			holds = value == "tcp"
		case "-s":
			network, _ := netip.ParsePrefix(value) // iptables lists one, but for a mask with gaps
			if holds = network.Overlaps(p.source); holds && network.Bits() > p.source.Bits() {
				rule.applies = min(rule.applies, perhaps)
				continue
			}
		case "--ctstate", "--state":
			holds = slices.Contains(strings.Split(value, ","), "NEW")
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
