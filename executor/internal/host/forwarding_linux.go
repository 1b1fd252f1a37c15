package host

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
)

// A packet is the first of a TCP connection from a guest on a bridge to the outside, or the reply to that.
// Its ports, its far end and the guest's place in the bridge's network are not known.
type packet struct {
	family
	// A link that is not there has the index 0.
	in, out net.Interface
	network netip.Prefix
	isReply bool
}

func (p packet) reply() packet {
	p.in, p.out, p.isReply = p.out, p.in, true
	return p
}

// A guestEnd is how rules name the guest's address in a packet, and the state of its connection.
type guestEnd struct {
	option, stateName string
	offset, stateBit  uint32
}

func (p packet) end() guestEnd {
	if p.isReply {
		return guestEnd{"-d", "ESTABLISHED", p.sourceOffset + p.size, expr.CtStateBitESTABLISHED}
	}
	return guestEnd{"-s", "NEW", p.sourceOffset, expr.CtStateBitNEW}
}

// A certainty says whether something holds for a packet.
type certainty int

const (
	never certainty = iota
	perhaps
	always
)

func certaintyOf(holds bool) certainty {
	if holds {
		return always
	}
	return never
}

// A verdict is what a rule does with a packet that it applies to.
type verdict int

const (
	carryOn verdict = iota
	accept
	drop
	goBack
	jump
	goTo
)

// A filterRule is one of another program's rules, as it bears on one packet.
type filterRule struct {
	applies certainty
	verdict verdict
	// chain is where it jumps or goes to.
	chain string
}

// A fate is what can become of a packet in a chain.
type fate struct {
	accepted  certainty
	mayReturn bool
	// dropper is the chain that drops it, if nothing else can happen.
	dropper string
}

// follow needs no guard against loops: the kernel refuses those.
func follow(chain string, rulesOf func(chain string) ([]filterRule, error)) (f fate, err error) {
	rules, err := rulesOf(chain)
	for _, rule := range rules {
		if rule.applies == never || rule.verdict == carryOn {
			continue
		}
		inner := fate{accepted: certaintyOf(rule.verdict == accept), mayReturn: rule.verdict == goBack, dropper: chain}
		if rule.verdict == jump || rule.verdict == goTo {
			if inner, err = follow(rule.chain, rulesOf); err != nil {
				return f, err
			}
		}
		f.accepted = max(f.accepted, min(rule.applies, inner.accepted))
		comesBack := rule.verdict == jump && inner.mayReturn
		f.mayReturn = f.mayReturn || inner.mayReturn && !comesBack
		if rule.applies == always && !comesBack {
			f.dropper = inner.dropper
			return f, nil
		}
	}
	f.mayReturn = true
	return f, err
}

// A forwardChain is one that the kernel gives every forwarded packet to.
type forwardChain struct {
	name          string
	dropsByPolicy bool
	rulesOf       func(chain string) ([]filterRule, error)
	place         func(chain string) string
}

func (w *firewall) forwardChains(p packet) (chains []forwardChain, err error) {
	for _, chain := range w.nft.chains {
		if !p.passes(chain) || !hooks(chain, nftables.ChainHookForward) || w.nft.isDormant(chain.Table) {
			continue
		}
		tables := p.nftName
		if chain.Table.Family == nftables.TableFamilyINet {
			tables = "inet"
		}
		chains = append(chains, forwardChain{
			chain.Name, drops(chain),
			func(name string) ([]filterRule, error) { return w.nft.filterRules(chain.Table, name, p) },
			func(name string) string {
				return fmt.Sprintf("the chain %s of the nftables table %s %s", name, tables, chain.Table.Name)
			},
		})
	}
	lines, err := w.iptables.legacyRules(p.family, "filter")
	return append(chains, forwardChain{
		"FORWARD", slices.Contains(lines, "-P FORWARD DROP"),
		func(name string) ([]filterRule, error) { return legacyFilterRules(lines, name, p), nil },
		func(name string) string { return iptablesPlace(variant{p.family, true}, name) },
	}), err
}

// judge names a chain that surely drops a packet or its reply, and those that do unless a rule which cannot be read lets it through.
func (w *firewall) judge(leaving packet) (blocked string, doubts []string, err error) {
	dropper, doubted, err := w.droppers(leaving)
	if dropper != "" {
		blocked = fmt.Sprintf("%s drops the traffic that leaves the bridge: accept there what comes from %s, and the replies", dropper, leaving.in.Name)
	} else if err == nil {
		var more []string
		dropper, more, err = w.droppers(leaving.reply())
		doubted = append(doubted, more...)
		if dropper != "" {
			blocked = fmt.Sprintf("%s drops the replies to the traffic that leaves the bridge: accept there the established connections to %s", dropper, leaving.in.Name)
		}
	}
	for _, place := range slices.Compact(slices.Sorted(slices.Values(doubted))) {
		doubts = append(doubts, place+" drops other forwarded traffic, and may not accept all of the bridge's")
	}
	return blocked, doubts, err
}

// droppers returns where a packet is surely dropped, or "", and where it may be.
func (w *firewall) droppers(p packet) (sure string, possible []string, err error) {
	chains, err := w.forwardChains(p)
	for _, chain := range chains {
		switch f, err := follow(chain.name, chain.rulesOf); {
		case err != nil:
			return "", nil, err
		case f.accepted == perhaps && (chain.dropsByPolicy || !f.mayReturn):
			possible = append(possible, chain.place(chain.name))
		case f.accepted != never:
		case !f.mayReturn:
			sure = chain.place(f.dropper)
		case chain.dropsByPolicy:
			sure = "the policy of " + chain.place(chain.name)
		}
	}
	return sure, possible, err
}
