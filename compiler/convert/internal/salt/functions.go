package salt

import (
	"path"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// variables returns those that Salt gives the template of a file.
func (c *conversion) variables(file string) jinja.Variables {
	folder := path.Dir(c.pathOf(file))
	places := map[string]string{
		"sls": c.nameOf(file), "slspath": folder, "tpldir": folder, "tplfile": c.pathOf(file), "tplroot": strings.Split(folder, "/")[0],
		"slsdotpath": strings.ReplaceAll(folder, "/", "."), "tpldot": strings.ReplaceAll(folder, "/", "."), "saltenv": "base",
	}
	return func(name string, at input.Place) draft.Expr {
		switch {
		case places[name] != "":
			return draft.Text(places[name])
		case name == "pillar":
			c.readsPillar = true
			return c.pillar
		case name == "salt":
			return jinja.Members(name, c.function)
		case name == "grains" || name == "opts" || name == "proxy":
			return draft.Gapf(at, "%s are not known offline", name)
		}
		return jinja.Undefined(draft.Gapf(at, "%s is not defined", name))
	}
}

// function returns one of Salt's by its name, or a module for the form salt.pillar.get.
func (c *conversion) function(name string, at input.Place) draft.Expr {
	if !strings.Contains(name, ".") {
		return jinja.Members("salt."+name, func(member string, at input.Place) draft.Expr { return c.function(name+"."+member, at) })
	}
	apply, isKnown := map[string]func(jinja.Call) draft.Expr{
		"pillar.get":       c.fromPillar,
		"config.get":       c.fromConfiguration,
		"grains.filter_by": c.filterBy,
		"defaults.merge":   c.mergeInPlace,
		"slsutil.update":   c.mergeInPlace,
		"slsutil.merge":    c.merged,
	}[name]
	if !isKnown {
		return draft.Gapf(at, "what %s gives is not known offline", name)
	}
	return jinja.Callable(name, apply)
}

func (c *conversion) fromPillar(call jinja.Call) draft.Expr {
	c.readsPillar = true
	if call.Has(4, "delimiter") {
		return draft.Gapf(call.At, "a delimiter is not converted")
	}
	fallback := draft.Expr(draft.Text(""))
	if call.Has(1, "default") {
		fallback = call.Arg(1, "default")
	}
	value := c.engine.Traverse(c.pillar, jinja.Call{At: call.At, Args: []draft.Expr{call.Arg(0, "key"), fallback}})
	if !draft.Same(call.Arg(2, "merge"), draft.Bool(true)) {
		return value
	}
	under, isList := fallback.(*draft.List)
	if over, addsList := value.(*draft.List); isList && addsList && over != under {
		added := slices.DeleteFunc(slices.Clone(over.Entries), func(item *draft.Entry) bool {
			return slices.ContainsFunc(under.Entries, func(other *draft.Entry) bool { return draft.Same(item.Value, other.Value) })
		})
		return &draft.List{Entries: slices.Concat(under.Entries, added)}
	}
	return jinja.Merge(fallback, value, true)
}

// fromConfiguration takes a key that the pillar has. Any other could be in the minion's options or grains.
func (c *conversion) fromConfiguration(call jinja.Call) draft.Expr {
	c.readsPillar = true
	unknown := draft.Gapf(call.At, "config.get reads a key that is not in the pillar data, and could be a grain or an option")
	return c.engine.Traverse(c.pillar, jinja.Call{At: call.At, Args: []draft.Expr{call.Arg(0, "key"), unknown}})
}

// filterBy returns what is the same whichever grain the minion has.
func (c *conversion) filterBy(call jinja.Call) draft.Expr {
	table, isWritten := call.Arg(0, "lookup_dict").(*draft.Struct)
	if !isWritten {
		return c.engine.Unfit(call.At, "a mapping", call.Arg(0, "lookup_dict"))
	}
	grain, _ := draft.First(call.Arg(1, "grain"), draft.Text("os_family")).(draft.Text)
	fallback, _ := draft.First(call.Arg(3, "default"), draft.Text("default")).(draft.Text)
	base, _ := call.Arg(4, "base").(draft.Text)
	var outcomes []draft.Expr
	for _, row := range append(slices.Clone(table.Entries), &draft.Entry{Value: table.Get(string(fallback))}) {
		outcome := table.Get(string(base))
		if row.Value != nil {
			outcome = jinja.Merge(outcome, row.Value, true)
		}
		if merge := call.Arg(2, "merge"); !draft.Same(c.engine.Truth(call.At, merge), draft.Bool(false)) {
			outcome = jinja.Merge(outcome, merge, true)
		}
		outcomes = append(outcomes, outcome)
	}
	return common(outcomes, draft.Gapf(call.At, "it depends on the grain %s, which is not known offline", grain))
}

// common returns what some values agree on, with a gap for each key on which they differ.
func common(values []draft.Expr, gap draft.Gap) draft.Expr {
	if !slices.ContainsFunc(values[1:], func(value draft.Expr) bool { return !draft.Same(value, values[0]) }) {
		return values[0]
	}
	var mappings []*draft.Struct
	for _, value := range values {
		mapping, isMapping := value.(*draft.Struct)
		if !isMapping {
			return gap
		}
		mappings = append(mappings, mapping)
	}
	agreed := &draft.Struct{}
	for _, mapping := range mappings {
		for _, entry := range mapping.Entries {
			if agreed.Find(entry.Key) != nil {
				continue
			}
			members := make([]draft.Expr, len(mappings))
			for i, other := range mappings {
				members[i] = gap
				if member := other.Find(entry.Key); member != nil {
					members[i] = member.Value
				}
			}
			agreed.Append(jinja.Field(entry.Key, common(members, gap)))
		}
	}
	return agreed
}

func (c *conversion) merged(call jinja.Call) draft.Expr {
	if len(call.Args) != 2 || len(call.Named.Entries) > 0 {
		return draft.Gapf(call.At, "a merge with options is not converted")
	}
	return c.engine.Bounded(call.At, jinja.Merge(call.Args[0], draft.First(call.Args[1], &draft.Struct{}), true), nil)
}

func (c *conversion) mergeInPlace(call jinja.Call) draft.Expr {
	if draft.Same(call.Named.Get("in_place"), draft.Bool(false)) {
		return c.merged(jinja.Call{At: call.At, Args: call.Args, Named: &draft.Struct{}})
	}
	return c.engine.Replace(call.At, call.Arg(0, "dest"), c.merged(call))
}
