package host

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/plan/plan/schema/host"
)

const (
	nftTablePrefix = "plan-"
	nftChain       = "postrouting"
)

// nftRules gives each bridge a table with one chain and one rule:
//
//	ip saddr CIDR oifname != BRIDGE ip daddr != EXCEPT … masquerade
type nftRules struct {
	conn   *nftables.Conn // nil if the kernel has no nftables
	tables []*nftables.Table
	chains []*nftables.Chain
	// rules and sets hold those of other programs, once they are read.
	rules map[*nftables.Chain][]*nftables.Rule
	sets  map[setKey]*nftSet
}

func openNFT(bridges []string) (*nftRules, error) {
	conn, err := nftables.New(nftables.AsLasting())
	if errors.Is(err, unix.EPROTONOSUPPORT) {
		return &nftRules{}, nil
	} else if err != nil {
		return nil, err
	}
	rules := &nftRules{conn: conn, rules: map[*nftables.Chain][]*nftables.Rule{}, sets: map[setKey]*nftSet{}}
	if bridges == nil || !rules.readNamed(bridges) {
		err = rules.readAll()
	}
	if err == nil {
		return rules, nil
	}
	rules.close()
	if errors.Is(err, unix.EINVAL) { // netfilter's answer for a subsystem that it lacks
		return &nftRules{}, nil
	}
	return nil, err
}

func (r *nftRules) readAll() (err error) {
	r.tables, err = whole(confirmed(r.conn.ListTables))
	if err == nil {
		r.chains, err = whole(confirmed(r.conn.ListChains))
	}
	return err
}

// readNamed reads the tables and chains of some bridges. It reports false at anything unusual, which is left to a whole listing.
func (r *nftRules) readNamed(bridges []string) bool {
	// The library keeps only the text of some errors, and reads the number of a table's chains in the wrong byte order.
	isMissing := func(err error) bool { return err != nil && strings.Contains(err.Error(), unix.ENOENT.Error()) }
	const oneChain = 1 << 24
	for _, f := range []family{ipv4, ipv6} {
		for _, bridge := range bridges {
			switch chain, err := r.conn.ListChain(&nftables.Table{Family: f.nft, Name: "nat"}, iptablesChainPrefix+bridge); {
			case err == nil:
				r.chains = append(r.chains, chain)
			case !isMissing(err):
				return false
			}
			table, err := r.conn.ListTableOfFamily(nftTablePrefix+bridge, f.nft)
			if isMissing(err) {
				continue
			} else if err != nil || table.Use != oneChain {
				return false
			}
			chain, err := r.conn.ListChain(table, nftChain)
			if err != nil {
				return false
			}
			r.tables, r.chains = append(r.tables, table), append(r.chains, chain)
		}
	}
	return true
}

// confirmed lists twice. A long listing skips an entry if another program deletes one meanwhile, and this library does not say so.
func confirmed[T any](list func() ([]T, error)) func() ([]T, error) {
	return func() ([]T, error) {
		first, err := list()
		if err != nil {
			return nil, err
		}
		second, err := list()
		if err == nil && !reflect.DeepEqual(first, second) {
			err = netlink.ErrDumpInterrupted
		}
		return second, err
	}
}

func (r *nftRules) close() {
	if r.conn != nil {
		_ = r.conn.CloseLasting() // every write has been acknowledged
	}
}

func nftPlace(f family, table string) string {
	return fmt.Sprintf("the nftables table %s %s", f.nftName, table)
}

func (r *nftRules) chainsOf(f family, table string) []*nftables.Chain {
	var chains []*nftables.Chain
	for _, chain := range r.chains {
		if chain.Table.Family == f.nft && chain.Table.Name == table {
			chains = append(chains, chain)
		}
	}
	return chains
}

func hooks(chain *nftables.Chain, hook *nftables.ChainHook) bool {
	return chain.Hooknum != nil && *chain.Hooknum == *hook
}

func drops(chain *nftables.Chain) bool {
	return chain.Policy != nil && *chain.Policy == nftables.ChainPolicyDrop
}

func (r *nftRules) ruleSets(bridge string) ([]ruleSet, error) {
	var sets []ruleSet
	name := nftTablePrefix + bridge
	for _, f := range []family{ipv4, ipv6} {
		i := slices.IndexFunc(r.tables, func(table *nftables.Table) bool { return table.Family == f.nft && table.Name == name })
		if i < 0 {
			continue
		}
		table := r.tables[i]
		set := ruleSet{Masquerade: host.Masquerade{Enabled: true, Firewall: host.NFTables}, edited: true, place: nftPlace(f, name)}
		set.remove = func() error {
			r.conn.DelTable(table)
			return r.conn.Flush()
		}
		if chains := r.chainsOf(f, name); len(chains) == 1 {
			chain := chains[0]
			rules, err := r.conn.GetRules(table, chain)
			if err != nil {
				return nil, err
			}
			sound := len(rules) > 0 && readRule(rules[0].Exprs, f, bridge, &set)
			set.edited = !sound || len(rules) > 1 || table.Flags != 0 || drops(chain) ||
				chain.Type != nftables.ChainTypeNAT || !hooks(chain, nftables.ChainHookPostrouting)
		}
		sets = append(sets, set)
	}
	return sets, nil
}

func (r *nftRules) write(name string, bridge host.Bridge) (place string, err error) {
	f := familyOf(bridge.Network())
	table := &nftables.Table{Family: f.nft, Name: nftTablePrefix + name}
	if slices.ContainsFunc(r.tables, func(t *nftables.Table) bool { return t.Family == table.Family && t.Name == table.Name }) {
		r.conn.DelTable(table)
	}
	r.conn.AddTable(table)
	chain := r.conn.AddChain(&nftables.Chain{
		Table: table, Name: nftChain, Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookPostrouting, Priority: nftables.ChainPriorityNATSource,
	})

	rule := matchNetwork(f.sourceOffset, expr.CmpOpEq, bridge.Network())
	op, link := expr.CmpOpNeq, name
	if bridge.Masquerade.Uplink != "" {
		op, link = expr.CmpOpEq, bridge.Masquerade.Uplink
	}
	padded := make([]byte, unix.IFNAMSIZ)
	copy(padded, link)
	rule = append(rule, &expr.Meta{Key: expr.MetaKeyOIFNAME, Register: 1}, &expr.Cmp{Op: op, Register: 1, Data: padded})
	for _, except := range bridge.Masquerade.Except {
		network, err := netip.ParsePrefix(except)
		if err != nil {
			return "", err
		}
		rule = append(rule, matchNetwork(f.sourceOffset+f.size, expr.CmpOpNeq, network)...)
	}
	r.conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: append(rule, &expr.Masq{})})
	return nftPlace(f, table.Name), r.conn.Flush()
}

func matchNetwork(offset uint32, op expr.CmpOp, network netip.Prefix) []expr.Any {
	address := network.Addr().AsSlice()
	size := uint32(len(address))
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: size},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: size, Mask: net.CIDRMask(network.Bits(), 8*len(address)), Xor: make([]byte, size)},
		&expr.Cmp{Op: op, Register: 1, Data: address},
	}
}

// readRule fills in set, and reports whether the rule is one of ours. It also knows
// the shorter loads that nft makes of it when a saved rule set is restored.
func readRule(rule []expr.Any, f family, bridge string, set *ruleSet) bool {
	var load expr.Any
	var mask net.IPMask
	sources, links := 0, 0
	for i, step := range rule {
		switch step := step.(type) {
		case *expr.Payload, *expr.Meta:
			load, mask = step, nil
		case *expr.Bitwise:
			mask = step.Mask
		case *expr.Counter:
		case *expr.Masq:
			return i == len(rule)-1 && sources == 1 && links == 1
		case *expr.Cmp:
			if meta, ok := load.(*expr.Meta); ok && meta.Key == expr.MetaKeyOIFNAME {
				links++
				if link := string(bytes.TrimRight(step.Data, "\x00")); step.Op == expr.CmpOpEq {
					set.Uplink = link
				} else if step.Op != expr.CmpOpNeq || link != bridge {
					return false
				}
				continue
			}
			payload, ok := load.(*expr.Payload)
			if !ok || payload.Base != expr.PayloadBaseNetworkHeader {
				return false
			}
			switch network := comparedNetwork(f, step.Data, mask); {
			case payload.Offset == f.sourceOffset && step.Op == expr.CmpOpEq:
				set.source = network
				sources++
			case payload.Offset == f.sourceOffset+f.size && step.Op == expr.CmpOpNeq:
				set.Except = append(set.Except, network.String())
			default:
				return false
			}
		default:
			return false
		}
	}
	return false
}

func comparedNetwork(f family, data []byte, mask net.IPMask) netip.Prefix {
	bits := 8 * len(data)
	if mask != nil {
		bits, _ = mask.Size()
	}
	padded := make([]byte, f.size)
	copy(padded, data)
	address, _ := netip.AddrFromSlice(padded)
	return netip.PrefixFrom(address, bits)
}
