package host

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"github.com/vishvananda/netlink/nl"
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
		rules = append(rules, p.readNFTRule(rule.Exprs, func(name string) *nftSet { return r.set(table, name) }))
	}
	return rules, nil
}

// An nftSet is a set or a map that a rule looks a value up in. Its elements are in the order of their keys.
type nftSet struct {
	elements     []nftables.SetElement
	hasIntervals bool
}

// set returns nil for one that cannot be read, so that its rule may or may not apply.
func (r *nftRules) set(table *nftables.Table, name string) *nftSet {
	key := setKey{table.Family, table.Name, name}
	if known, isRead := r.sets[key]; isRead {
		return known
	}
	r.sets[key] = nil
	described, err := r.conn.GetSetByName(table, name)
	if err != nil {
		return nil
	}
	elements, err := r.conn.GetSetElements(described)
	if err != nil {
		return nil
	}
	slices.SortFunc(elements, func(a, b nftables.SetElement) int {
		// One interval may end where the next starts.
		return cmp.Or(bytes.Compare(a.Key, b.Key), cmp.Compare(certaintyOf(b.IntervalEnd), certaintyOf(a.IntervalEnd)))
	})
	r.sets[key] = &nftSet{elements, described.Interval}
	return r.sets[key]
}

type setKey struct {
	family     nftables.TableFamily
	table, set string
}

// find says whether the set has a key, and returns what a map gives for it.
func (s *nftSet) find(key []byte) (has certainty, value []byte) {
	if s == nil || key == nil {
		return perhaps, nil
	}
	for _, element := range s.elements {
		switch order := bytes.Compare(element.Key, key); {
		case len(element.Key) != len(key): // it joins several values, or stands for all others
			return perhaps, nil
		case order == 0 || order < 0 && s.hasIntervals:
			has, value = certaintyOf(!element.IntervalEnd), element.Val
		}
	}
	return has, value
}

// mappedVerdict reads the value of a verdict map. One that is not known may accept.
func mappedVerdict(value []byte) (v verdict, chain string) {
	attributes, err := nl.ParseRouteAttrAsMap(value)
	code := attributes[unix.NFTA_VERDICT_CODE].Value
	if err != nil || len(code) != 4 {
		return accept, ""
	}
	kind := expr.VerdictKind(int32(binary.BigEndian.Uint32(code)))
	return nftVerdicts[kind], unix.ByteSliceToString(attributes[unix.NFTA_VERDICT_CHAIN].Value)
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

// readNFTRule tries both ends of the bridge's network, and is not sure of a rule that tells them apart.
func (p packet) readNFTRule(steps []expr.Any, setOf func(name string) *nftSet) filterRule {
	last := p.network.Addr().AsSlice()
	for bit := p.network.Bits(); bit < len(last)*8; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	low, high := p.readNFTRuleFor(p.network.Addr().AsSlice(), steps, setOf), p.readNFTRuleFor(last, steps, setOf)
	switch {
	case low == high:
		return low
	case low.verdict != high.verdict || low.chain != high.chain:
		return filterRule{applies: perhaps, verdict: accept}
	}
	low.applies = perhaps
	return low
}

func (p packet) readNFTRuleFor(guest []byte, steps []expr.Any, setOf func(name string) *nftSet) filterRule {
	rule := filterRule{applies: always}
	var loaded []byte // nil if it is not known
	for _, step := range steps {
		holds := always
		switch step := step.(type) {
		case *expr.Counter, *expr.Log:
		case *expr.Meta, *expr.Payload, *expr.Ct:
			loaded = p.load(guest, step)
		case *expr.Bitwise:
			loaded = masked(loaded, step)
		case *expr.Cmp:
			holds, loaded = compare(loaded, step), nil // the library leaves out the loads that it does not know
		case *expr.Match:
			holds = p.matchExtension(step)
		case *expr.Verdict:
			rule.verdict, rule.chain = nftVerdicts[step.Kind], step.Chain
		case *expr.Target:
			rule.verdict = iptablesVerdicts[step.Name]
		case *expr.Reject:
			rule.verdict = drop
		case *expr.Queue:
			rule.verdict = accept
		case *expr.Lookup:
			has, value := setOf(step.SetName).find(loaded)
			holds, loaded = has, nil
			if step.Invert {
				holds = always - has
			}
			if givesVerdict := step.IsDestRegSet && step.DestRegister == unix.NFT_REG_VERDICT; givesVerdict {
				rule.verdict, rule.chain = mappedVerdict(value)
			}
		default:
			holds, loaded = perhaps, nil
		}
		rule.applies = min(rule.applies, holds)
	}
	return rule
}

func (p packet) load(guest []byte, step expr.Any) []byte {
	padded := func(name string) []byte { return append([]byte(name), make([]byte, unix.IFNAMSIZ)...)[:unix.IFNAMSIZ] }
	number := func(value uint32) []byte { return binary.NativeEndian.AppendUint32(nil, value) }
	switch step := step.(type) {
	case *expr.Meta:
		return map[expr.MetaKey][]byte{
			expr.MetaKeyIIFNAME: padded(p.in.Name), expr.MetaKeyOIFNAME: padded(p.out.Name),
			expr.MetaKeyIIF: number(uint32(p.in.Index)), expr.MetaKeyOIF: number(uint32(p.out.Index)),
			expr.MetaKeyNFPROTO: {byte(p.nft)}, expr.MetaKeyL4PROTO: {unix.IPPROTO_TCP},
		}[step.Key]
	case *expr.Ct:
		if step.Key == expr.CtKeySTATE {
			return number(p.end().stateBit)
		}
	case *expr.Payload:
		if step.Base == expr.PayloadBaseNetworkHeader && step.Offset == p.end().offset && step.Len <= p.size {
			return slices.Clone(guest[:step.Len])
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

func (p packet) matchExtension(step *expr.Match) certainty {
	tracking, isTracking := step.Info.(*xt.ConntrackMtinfo3)
	const spelledAsState = 1 << 13 // the flag of "-m state"
	switch {
	case step.Name == "comment":
		return always
	case isTracking && tracking.MatchFlags&^spelledAsState == uint16(xt.ConntrackState) && tracking.InvertFlags == 0:
		return certaintyOf(uint32(tracking.StateMask)&p.end().stateBit != 0)
	}
	return perhaps
}
