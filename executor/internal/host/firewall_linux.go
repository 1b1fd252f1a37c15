package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/plan/plan/schema/host"
)

// A ruleSet is the masquerade rules that one firewall holds under one bridge's name.
type ruleSet struct {
	host.Masquerade
	source netip.Prefix
	// edited says that the rules are not as we write them.
	edited bool
	// place names the table or chain that holds them.
	place  string
	remove func() error
	// blocked reports why remove would fail. It may be nil.
	blocked func() error
}

// A firewall is every place in the current namespace where rules can be. Rules
// are looked for in all of them, so they are found whichever was in use when they were made.
type firewall struct {
	nft      *nftRules
	iptables *iptablesRules
}

// openFirewall reads only where the rules of some bridges can be, unless those are nil.
func openFirewall(ctx context.Context, bridges []string) (*firewall, error) {
	nft, err := openNFT(bridges)
	if err != nil {
		return nil, err
	}
	return &firewall{nft, &iptablesRules{ctx: ctx, nft: nft, listings: map[string][]string{}}}, nil
}

func (f *firewall) close() { f.nft.close() }

// usable reports why rules cannot be written with that firewall, if they cannot.
func (f *firewall) usable(name string, version family) error {
	switch {
	case name == host.NFTables && f.nft.conn == nil:
		return errors.New("this kernel has no nftables\n" + `set  masquerade: firewall: "iptables"`)
	case name == host.IPTables:
		v, err := f.iptables.preferred(version)
		if err == nil {
			_, err = f.iptables.program(v, "-restore")
		}
		if err != nil || !v.legacy {
			return err
		}
		if _, err := legacyTables(version); err != nil {
			return fmt.Errorf("the rules of %s could not be read back: %w\n"+`run plan as root, or set  masquerade: firewall: "nftables"`, v, err)
		}
	}
	return nil
}

func (f *firewall) ruleSets(bridges ...string) ([]ruleSet, error) {
	var sets []ruleSet
	for _, bridge := range bridges {
		for _, read := range []func(string) ([]ruleSet, error){f.nft.ruleSets, f.iptables.ruleSets} {
			found, err := read(bridge)
			if err != nil {
				return nil, fmt.Errorf("cannot read the masquerade rules of %s: %w", bridge, err)
			}
			sets = append(sets, found...)
		}
	}
	return sets, nil
}

// replace writes the bridge's rules, if it has any, and then removes the old
// sets that they did not overwrite. Each write is atomic, so traffic is never without rules.
func (f *firewall) replace(old []ruleSet, name string, bridge host.Bridge) (err error) {
	var place string
	switch bridge.Masquerade.Firewall {
	case host.NFTables:
		place, err = f.nft.write(name, bridge)
	case host.IPTables:
		place, err = f.iptables.write(name, bridge)
	}
	if err != nil {
		return fmt.Errorf("cannot write the masquerade rules: %w", err)
	}
	for _, set := range old {
		if set.place == place {
			continue
		}
		if err := set.remove(); err != nil {
			return fmt.Errorf("cannot remove %s: %w", set.place, err)
		}
	}
	return nil
}
