package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// A comparison is the analysis of one machine, without its address.
type comparison struct {
	access  []schema.Access
	unknown []schema.Unknown
}

// A comparer compares each machine of two scenes once for all that have the same reaches.
type comparer struct {
	before, after *scene
	made          map[string]comparison
	// joiners and leavers hold, for each group and network, the machines of both scenes that come into it and go out of it.
	joiners, leavers map[string][]string
}

func newComparer(before, after *scene) comparer {
	return comparer{before, after, map[string]comparison{}, newcomers(before, after), newcomers(after, before)}
}

func newcomers(first, second *scene) map[string][]string {
	all := map[string][]string{}
	for _, address := range schema.SortedKeys(second.machines) {
		was, is := first.machines[address], second.machines[address]
		for _, name := range slices.Concat(is.Networks, is.Groups) {
			if was != nil && !slices.Contains(was.Networks, name) && !slices.Contains(was.Groups, name) {
				all[name] = append(all[name], address)
			}
		}
	}
	return all
}

func (c comparer) of(address string) comparison {
	before, after := c.before.machines[address], c.after.machines[address]
	var key []byte
	for _, m := range []*machine{before, after} {
		for _, r := range cmp.Or(m, &machine{}).reaches {
			key = fmt.Appendf(key, "%p", r)
		}
		key = append(key, ' ')
	}
	if _, isMade := c.made[string(key)]; !isMade {
		c.made[string(key)] = c.compare(before.whole(), after.whole())
	}
	return c.made[string(key)]
}

func (c comparer) compare(before, after reach) comparison {
	var entries []schema.Access
	list := func(f flow, t traffic, change schema.AccessChange) {
		entry := schema.Access{From: f.from.String(), Public: f.from.public, Routed: f.from.routed, Via: f.via, Entrance: f.entrance, Change: change}
		if f.from.name != "" {
			entry.IPVersion = f.from.version
		}
		entries = append(entries, t.entries(entry)...)
	}
	was, is := c.before.gather(before.flows), c.after.gather(after.flows)
	for _, f := range is.flows {
		allowed := was.allowedTo(f.from)
		list(f, f.minus(allowed), schema.Opened)
		kept := f.intersect(allowed)
		list(f, kept, schema.Kept)
		// The source stays the group, so that a rule which allows only that still holds.
		for _, joiner := range c.joiners[f.from.name] {
			joined := flow{from: f.from, via: slices.Concat([]string{joiner}, f.via), entrance: f.entrance}
			list(joined, kept.minus(was.allowedTo(named(joiner, f.from.version))), schema.Opened)
		}
	}
	for _, f := range was.flows {
		allowed := is.allowedTo(f.from)
		list(f, f.minus(allowed), schema.Closed)
		for _, leaver := range c.leavers[f.from.name] {
			left := flow{from: named(leaver, f.from.version), via: f.via, entrance: f.entrance}
			list(left, f.intersect(allowed).minus(is.allowedTo(left.from)), schema.Closed)
		}
	}
	const both = 1<<4 | 1<<6
	return comparison{joinVersions(entries, (before.versions|after.versions)&both == both), unknownOf(before.doubts, after.doubts)}
}

// gathered holds flows of which no two have the same source and path.
type gathered struct {
	of    *scene
	flows []flow
	// byName holds all that is let in from each named source, and ranges the other flows.
	byName map[source]traffic
	ranges []flow
}

func (s *scene) gather(flows []flow) gathered {
	type path struct {
		from     source
		via      string
		entrance schema.Entrance
	}
	g, at := gathered{of: s, byName: map[source]traffic{}}, map[path]int{}
	for _, f := range flows {
		key := path{f.from, strings.Join(f.via, " "), f.entrance}
		if i, listed := at[key]; listed {
			g.flows[i].traffic = g.flows[i].union(f.traffic)
		} else {
			at[key], g.flows = len(g.flows), append(g.flows, f)
		}
	}
	for _, f := range g.flows {
		if f.from.name != "" {
			g.byName[f.from] = g.byName[f.from].union(f.traffic)
		} else {
			g.ranges = append(g.ranges, f)
		}
	}
	return g
}

// allowedTo returns what a source is let in with, also as a part of a wider one.
func (g gathered) allowedTo(from source) (all traffic) {
	if from.name != "" {
		return g.allowedToNamed(from)
	}
	all = g.allowedToRange(from)
	for network, t := range g.byName {
		if isNetwork := g.of.homes[network.name] == nil; isNetwork && !from.public && anyCovers(g.of.ranges[network.name], from.prefix) {
			all = all.union(t)
		}
	}
	return all
}

// allowedToRange returns what is let in from every address of a range, by one flow or by several.
func (g gathered) allowedToRange(from source) traffic {
	var flows []flow
	var parts []interval
	for _, f := range g.ranges {
		if f.from.sharesWith(from) {
			flows, parts = append(flows, f), append(parts, intervalOf(f.from.prefix))
		}
	}
	common := everything
	for _, piece := range intervalOf(from.prefix).cut(parts) {
		var allowed traffic
		for i, f := range flows {
			if parts[i].covers(piece) {
				allowed = allowed.union(f.traffic)
			}
		}
		if len(allowed) == 0 {
			return nil
		}
		common = common.intersect(allowed)
	}
	return common
}

func (g gathered) allowedToNamed(from source) traffic {
	all := g.byName[from]
	if m := g.of.machines[from.name]; m != nil {
		for _, group := range m.Groups {
			all = all.union(g.byName[named(group, from.version)])
		}
	}
	if homes := g.of.homes[from.name]; len(homes) > 0 {
		ofAll := everything
		for _, network := range homes {
			ofAll = ofAll.intersect(g.byName[named(network, from.version)])
		}
		all = all.union(ofAll)
	}
	return all
}

var changeOrder = []schema.AccessChange{schema.Opened, schema.Closed, schema.Kept}

// joinVersions sorts entries, and makes one of two that differ only in their version.
func joinVersions(entries []schema.Access, hasBoth bool) (joined []schema.Access) {
	order := func(a, b schema.Access) int {
		return cmp.Or(
			slices.Index(changeOrder, a.Change)-slices.Index(changeOrder, b.Change), trueFirst(a.Public, b.Public), trueFirst(b.Routed, a.Routed),
			cmp.Compare(a.From, b.From), slices.Compare(a.Via, b.Via), cmp.Compare(a.Entrance.Words+a.Entrance.Name, b.Entrance.Words+b.Entrance.Name),
			cmp.Compare(a.Protocol, b.Protocol), a.PortMin-b.PortMin, a.PortMax-b.PortMax)
	}
	slices.SortFunc(entries, order)
	for _, entry := range entries {
		if last := len(joined) - 1; last >= 0 && order(joined[last], entry) == 0 {
			joined[last].IPVersion = 0
			continue
		}
		if !hasBoth {
			entry.IPVersion = 0
		}
		joined = append(joined, entry)
	}
	return joined
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func unknownOf(before, after []doubt) (all []schema.Unknown) {
	for _, d := range after {
		i := slices.IndexFunc(all, func(u schema.Unknown) bool { return u.Reason == d.reason })
		if i < 0 {
			i, all = len(all), append(all, schema.Unknown{Reason: d.reason})
		}
		all[i].New = all[i].New || d.isNewAfter(before)
		all[i].Hides = append(all[i].Hides, d.entries(schema.Access{Public: d.public})...)
	}
	return all
}

// isNewAfter is also true of an old doubt that now hides more.
func (d doubt) isNewAfter(before []doubt) bool {
	wasThere, more := false, d.traffic
	for _, old := range before {
		if old.reason == d.reason && (old.public || !d.public) {
			wasThere, more = true, more.minus(old.traffic)
		}
	}
	return !wasThere || len(more) > 0
}
