package salt

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
)

// ordering are the requisites that only say what comes first. None of the converted states reacts to a watch.
var ordering = []string{"require", "watch", "require_any", "watch_any"}

// conditions are the arguments that can keep a state from running.
var conditions = strings.Fields("onlyif unless creates onchanges onchanges_any onfail onfail_any onfail_all prereq use test")

func matches(pattern, name string) bool {
	if !strings.ContainsAny(pattern, "*?[") {
		return pattern == name
	}
	isMatch, _ := path.Match(pattern, name) // a bad pattern matches nothing
	return isMatch || pattern == name
}

// A target is what a requisite names. Its module is "" for any.
type target struct{ module, name string }

func targetOf(item draft.Expr) target {
	module := ""
	if fields := fieldsOf(item); len(fields) == 1 {
		module, item = fields[0].Key, fields[0].Value
	}
	name, _ := draft.Join(item).(draft.Text)
	return target{module, string(name)}
}

func (t target) names(st *state) bool {
	if t.module == "sls" {
		return st.isIn(t.name)
	}
	if isOther := t.module != "" && t.module != "id" && t.module != st.module; isOther {
		return false
	}
	return matches(t.name, st.id) || slices.ContainsFunc(st.names, func(name string) bool { return matches(t.name, name) })
}

// eachRequisite visits the arguments with some names, and those with "_in" after them, item by item.
func (c *conversion) eachRequisite(names []string, visit func(st *state, arg *draft.Entry, item draft.Expr, isReversed bool)) {
	for _, st := range c.states {
		for _, arg := range st.args.Entries {
			name, isReversed := strings.CutSuffix(arg.Key, "_in")
			if !slices.Contains(names, name) {
				continue
			}
			for _, item := range itemsOf(arg.Value) {
				visit(st, arg, item, isReversed)
			}
		}
	}
}

// findConditions leaves out each state that something could keep from running.
func (c *conversion) findConditions() {
	for _, st := range c.states {
		for _, args := range st.each() {
			st.names = append(st.names, targetOf(args.Get("name")).name)
		}
	}
	c.eachRequisite(conditions, func(st *state, arg *draft.Entry, item draft.Expr, isReversed bool) {
		gap := draft.Gapf(arg.At, "%s has no counterpart", arg.Key)
		if !isReversed {
			st.gap = cmp.Or(st.gap, &gap)
			return
		}
		for _, other := range c.states {
			if draft.GapIn(item) != nil || targetOf(item).names(other) {
				other.gap = cmp.Or(other.gap, &gap)
			}
		}
	})
}

func (st *state) isLeftOut() bool {
	return len(st.resources) == 0 || slices.ContainsFunc(st.resources, func(r *declare.Resource) bool { return r.Gap() != nil })
}

// holdBackDeletions leaves out each deletion that waits for something that is left out, such as a backup.
func (c *conversion) holdBackDeletions() {
	for mayBeMore := true; mayBeMore; {
		mayBeMore = false
		c.eachRequisite(ordering, func(st *state, arg *draft.Entry, item draft.Expr, isReversed bool) {
			wanted := targetOf(item)
			waiting := []*state{st}
			awaited := slices.DeleteFunc(slices.Clone(c.states), func(other *state) bool { return other == st || !wanted.names(other) })
			if isReversed {
				waiting, awaited = awaited, waiting
			}
			if isMet := len(awaited) > 0 && !slices.ContainsFunc(awaited, (*state).isLeftOut); isMet {
				return
			}
			for _, other := range waiting {
				for _, r := range other.resources {
					if r.IsAbsent() && r.Gap() == nil {
						r.Fields.Add("", draft.Gapf(arg.At, "it deletes something, and waits for a state that is left out"))
						mayBeMore = true
					}
				}
			}
		})
	}
}

func (c *conversion) require(st *state, arg *draft.Entry, item draft.Expr, isReversed bool) {
	wanted, found := targetOf(item), false
	for _, other := range c.states {
		if other == st || !wanted.names(other) {
			continue
		}
		found = true
		if isReversed {
			other.waitFor(st, arg)
		} else {
			st.waitFor(other, arg)
		}
	}
	if found {
		return
	}
	for _, r := range st.resources {
		r.Fields.LeaveOut(arg.Key, *draft.GapIn(item, draft.Gapf(arg.At, "%s is not in these files", wanted.name)))
	}
}

func (st *state) waitFor(other *state, arg *draft.Entry) {
	for _, r := range st.resources {
		if other.isLeftOut() {
			r.Fields.LeaveOut(arg.Key, draft.Gapf(arg.At, "%s is left out", other.id))
			continue
		}
		for _, needed := range other.resources {
			if needed != r {
				addDependency(r, needed, arg)
			}
		}
	}
}

func addDependency(r, needed *declare.Resource, arg *draft.Entry) {
	if r.Fields.Find("dependsOn") == nil {
		r.Fields.Add("dependsOn", &draft.List{})
	}
	list := r.Fields.Get("dependsOn").(*draft.List)
	if !slices.ContainsFunc(list.Entries, func(entry *draft.Entry) bool { return draft.Same(entry.Value, needed.Key) }) {
		list.Entries = append(list.Entries, &draft.Entry{Name: arg.Key, At: arg.At, Value: needed.Key})
	}
}
