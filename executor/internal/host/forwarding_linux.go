package host

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
)

// A packet is the first of a TCP connection from a bridge to the outside. Its ports, its destination and its place in the source network are not known.
type packet struct {
	family
	in, out string
	source  netip.Prefix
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

// judge names a chain that surely drops a packet, and those that drop it unless a rule which cannot be read lets it through.
func (w *firewall) judge(p packet) (blocked string, doubts []string, err error) {
	const dropping = "%s drops the traffic that leaves the bridge: accept there what comes from %s, and the replies"
	chains, err := w.forwardChains(p)
	for _, chain := range chains {
		switch f, err := follow(chain.name, chain.rulesOf); {
		case err != nil:
			return "", nil, err
		case f.accepted == perhaps && (chain.dropsByPolicy || !f.mayReturn):
			doubts = append(doubts, chain.place(chain.name)+" drops other forwarded traffic, and may not accept all of the bridge's")
		case f.accepted != never:
		case !f.mayReturn:
			blocked = fmt.Sprintf(dropping, chain.place(f.dropper), p.in)
		case chain.dropsByPolicy:
			blocked = fmt.Sprintf(dropping, "the policy of "+chain.place(chain.name), p.in)
		}
	}
	return blocked, doubts, err
}
