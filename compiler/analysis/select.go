package analysis

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
)

// Internet is the source that stands for all that is public.
const Internet = "internet"

// Select keeps of an analysis the flows from one source, and those to one machine or stack. Either may be "" for all.
// A source is [Internet], an IP address, a CIDR, or the address of a network, a group or a machine.
func Select(a *schema.Analysis, from, to string) error {
	addresses := schema.SortedKeys(a.Machines)
	if to != "" && !slices.ContainsFunc(addresses, func(address string) bool { return schema.Within(address, to) }) {
		return fmt.Errorf("--to: no machine, load balancer or stack of them has the address %q\n%s", to, schema.Suggest(to, addresses))
	}
	comesFrom, err := sourceTest(a, from)
	if err != nil {
		return err
	}
	isTarget := func(address string) bool { return to == "" || schema.Within(address, to) }
	a.Access = slices.DeleteFunc(a.Access, func(entry schema.Access) bool { return !isTarget(entry.To) || !comesFrom(entry) })
	a.Unknown = slices.DeleteFunc(a.Unknown, func(unknown schema.Unknown) bool {
		_, isMachine := a.Machines[unknown.Address]
		mayBePublic := slices.ContainsFunc(unknown.Hides, func(entry schema.Access) bool { return entry.Public })
		return isMachine && (!isTarget(unknown.Address) || from == Internet && !mayBePublic)
	})
	return nil
}

func sourceTest(a *schema.Analysis, from string) (func(schema.Access) bool, error) {
	members := map[string][]string{}
	for address, m := range a.Machines {
		for _, of := range slices.Concat(m.Networks, m.Groups) {
			members[of] = append(members[of], address)
		}
	}
	_, isMachine := a.Machines[from]
	_, hasRanges := a.Ranges[from]
	isNamed := isMachine || hasRanges || members[from] != nil || slices.ContainsFunc(a.Access, func(entry schema.Access) bool { return entry.From == from })
	switch prefix := parsePrefix(from); {
	case from == "":
		return func(schema.Access) bool { return true }, nil
	case prefix.IsValid():
		return func(entry schema.Access) bool { return comesFromRange(a, members, entry, prefix) }, nil
	case isNamed:
		return namedSourceTest(a, append(members[from], from)), nil
	case from == Internet:
		return func(entry schema.Access) bool { return entry.Public }, nil
	}
	return nil, fmt.Errorf("--from: %q is not an IP address, a CIDR, %q or the address of a network, a group or a machine\n%s",
		from, Internet, schema.Suggest(from, schema.SortedKeys(a.Ranges)))
}

// comesFromRange takes a named source only if the whole range may be in it: the internet is not each network that it spans.
func comesFromRange(a *schema.Analysis, members map[string][]string, entry schema.Access, prefix netip.Prefix) bool {
	if own := parsePrefix(entry.From); own.IsValid() {
		return own.Overlaps(prefix)
	}
	return slices.ContainsFunc(append(members[entry.From], entry.From), func(address string) bool { return anyCovers(a.Ranges[address], prefix) })
}

// namedSourceTest finds the flows that some machines, networks or groups can take: their own, those of what they are in, and those of their addresses.
func namedSourceTest(a *schema.Analysis, addresses []string) func(schema.Access) bool {
	names, hosts := map[string]bool{}, map[string]bool{}
	var ranges []netip.Prefix
	for _, address := range addresses {
		m, isMachine := a.Machines[address]
		for _, name := range slices.Concat([]string{address}, m.Networks, m.Groups) {
			names[name] = true
		}
		if isMachine {
			hosts[m.Host] = true
		}
		ranges = appendNew(ranges, a.Ranges[address]...)
	}
	return func(entry schema.Access) bool {
		prefix, host := parsePrefix(entry.From), a.Machines[entry.To].Host
		isOfStrangers := entry.Routed && host != "" && len(hosts) == 1 && hosts[host]
		return names[entry.From] || prefix.IsValid() && !isOfStrangers && (prefix.Bits() == 0 || slices.ContainsFunc(ranges, prefix.Overlaps))
	}
}
