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
		list(f, f.intersect(allowed), schema.Kept)
	}
	for _, f := range was.flows {
		list(f, f.minus(is.allowedTo(f.from)), schema.Closed)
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
	for _, f := range g.ranges {
		if f.from.includes(from) {
			all = all.union(f.traffic)
		}
	}
	for network, t := range g.byName {
		if isNetwork := g.of.homes[network.name] == nil; isNetwork && !from.public && anyCovers(g.of.ranges[network.name], from.prefix) {
			all = all.union(t)
		}
	}
	return all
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
			isOld := slices.ContainsFunc(before, func(old doubt) bool { return old.reason == d.reason })
			i, all = len(all), append(all, schema.Unknown{Reason: d.reason, New: !isOld})
		}
		all[i].Hides = append(all[i].Hides, d.entries(schema.Access{Public: d.public})...)
	}
	return all
}
