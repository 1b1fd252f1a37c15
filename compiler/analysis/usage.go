package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/plan/plan/schema"
)

// An account is one measure behind one connection.
type account struct {
	connection string
	what       schema.Measure
}

// amounts holds what is used of each account.
type amounts map[account]int64

// A tally is what one object uses.
type tally struct {
	counted map[schema.Measure]int64
	// uncounted lists what it uses without a limit, or by an amount that is not known.
	uncounted []schema.Measure
}

func (t *tally) add(what schema.Measure, amount int64, isKnown bool) {
	if t.counted == nil {
		t.counted = map[schema.Measure]int64{}
	}
	if isKnown {
		t.counted[what] += amount
	} else {
		t.uncounted = appendNew(t.uncounted, what)
	}
}

// A ledger is what each object of a scene uses, by address.
type ledger struct {
	used      map[string]amounts
	uncounted map[account][]string
}

func (c *counter) ledger() ledger {
	l := ledger{map[string]amounts{}, map[account][]string{}}
	for _, kind := range schema.SortedKeys(counted) {
		for _, o := range c.byKind[kind] {
			t, connection := counted[kind](c, o), schema.ConnectionName(o.Connection, o.Kind)
			l.used[o.address] = amounts{}
			for what, amount := range t.counted {
				l.used[o.address][account{connection, what}] = amount
			}
			for _, what := range t.uncounted {
				l.uncounted[account{connection, what}] = append(l.uncounted[account{connection, what}], o.address)
			}
		}
	}
	return l
}

func (l ledger) total() amounts {
	total := amounts{}
	for _, used := range l.used {
		total.add(used, 1)
	}
	return total
}

func (a amounts) add(other amounts, sign int64) {
	for of, amount := range other {
		a[of] += sign * amount
	}
}

func addUsage(a *schema.Analysis, plan *schema.Plan, before, after *scene) {
	unknown := map[[2]string]bool{}
	is := newCounter(after, unknown).ledger()
	was := is
	if before != after {
		was = newCounter(before, unknown).ledger()
	}
	start, end, peak := was.total(), is.total(), peakOf(plan.Actions, was, is)
	accounts := slices.Concat(slices.Collect(maps.Keys(peak)), slices.Collect(maps.Keys(was.uncounted)), slices.Collect(maps.Keys(is.uncounted)))
	slices.SortFunc(accounts, func(x, y account) int {
		return cmp.Or(cmp.Compare(x.connection, y.connection), slices.Index(schema.Measures(), x.what)-slices.Index(schema.Measures(), y.what))
	})
	for _, of := range slices.Compact(accounts) {
		row := schema.Usage{Connection: of.connection, What: of.what, Before: start[of], Peak: peak[of], After: end[of]}
		row.Uncounted = len(setOf(slices.Concat(was.uncounted[of], is.uncounted[of])))
		row.IsWholeBefore, row.IsWholeAfter = len(was.uncounted[of]) == 0, len(is.uncounted[of]) == 0
		if quota, wasSeen := after.context.Quotas[of.connection][of.what]; wasSeen {
			row.Quota, row.Others = &quota.Limit, max(quota.Used-row.Before, 0)
		}
		if row.Peak > 0 || row.Uncounted > 0 {
			a.Usage = append(a.Usage, row)
		}
	}
	for _, gap := range slices.SortedFunc(maps.Keys(unknown), func(x, y [2]string) int { return slices.Compare(x[:], y[:]) }) {
		a.Unknown = append(a.Unknown, schema.Unknown{Address: "connection:" + gap[0], Reason: gap[1]})
	}
}

// movements holds what each action takes as it starts, and has freed when it ends. What no action accounts for is under nil.
type movements struct{ takes, frees map[*schema.Action]amounts }

func movementsOf(actions []*schema.Action, was, is ledger) movements {
	first, last, made, deleted := map[string]*schema.Action{}, map[string]*schema.Action{}, map[string]*schema.Action{}, map[string]*schema.Action{}
	for _, action := range actions {
		key := action.Key()
		if was.used[key] == nil { // the old object of a replacement
			key = action.Resource
		}
		first[key], last[key] = cmp.Or(first[key], action), action
		switch action.Verb {
		case schema.Create, schema.Stage:
			made[key] = cmp.Or(made[key], action)
		case schema.Delete:
			deleted[key] = action
		}
	}
	m := movements{map[*schema.Action]amounts{}, map[*schema.Action]amounts{}}
	for _, key := range schema.SortedKeys(was.used, is.used) {
		taker, freer := cmp.Or(made[key], first[key]), cmp.Or(deleted[key], last[key])
		takes, frees := maps.Clone(is.used[key]), maps.Clone(was.used[key])
		for of := range takes {
			// A replacement gets the public address of the old object.
			if isReplaced := made[key] != nil && deleted[key] != nil; frees != nil && (!isReplaced || of.what == schema.PublicAddresses) {
				common := min(takes[of], frees[of])
				takes[of], frees[of] = takes[of]-common, frees[of]-common
			}
		}
		book(m.takes, taker, takes)
		book(m.frees, freer, frees)
	}
	return m
}

func book(all map[*schema.Action]amounts, action *schema.Action, used amounts) {
	for of, amount := range used {
		if amount == 0 {
			continue
		}
		if all[action] == nil {
			all[action] = amounts{}
		}
		all[action][of] += amount
	}
}

// peakOf plays a run in which all that can start does, and nothing is freed until that is all that is left to do.
func peakOf(actions []*schema.Action, was, is ledger) amounts {
	m, level := movementsOf(actions, was, is), was.total()
	peak := amounts{}
	take := func(used amounts) {
		level.add(used, 1)
		for of := range used {
			peak[of] = max(peak[of], level[of])
		}
	}
	maps.Copy(peak, level)
	take(m.takes[nil])

	waiting, followers := map[*schema.Action]int{}, map[string][]*schema.Action{}
	var ready, freeing []*schema.Action
	for _, action := range actions {
		waiting[action] = len(action.Needs)
		for _, need := range action.Needs {
			followers[need] = append(followers[need], action)
		}
		if len(action.Needs) == 0 {
			ready = append(ready, action)
		}
	}
	finish := func(action *schema.Action) {
		for _, follower := range followers[action.ID] {
			waiting[follower]--
			if waiting[follower] == 0 {
				ready = append(ready, follower)
			}
		}
	}
	for len(ready)+len(freeing) > 0 {
		if len(ready) == 0 {
			level.add(m.frees[freeing[0]], -1)
			finish(freeing[0])
			freeing = freeing[1:]
			continue
		}
		action := ready[0]
		ready = ready[1:]
		take(m.takes[action])
		if m.frees[action] != nil {
			freeing = append(freeing, action)
		} else {
			finish(action)
		}
	}
	return peak
}
