package salt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// A state is one call of a function such as lxd_container.present, or else something that is left out.
type state struct {
	id, module, function string
	// file is what Salt calls the file that it is in.
	file, comment string
	at            input.Place
	args          draft.Struct
	gap           *draft.Gap

	// names are those of its objects, and resources what they have become.
	names     []string
	resources []*declare.Resource
}

// declarations returns the states that an id has.
func (c *conversion) declarations(document *jinja.Document, file string, id input.Pair) (states []*state) {
	hole, hasHole := document.Holes[id.Key]
	calls := id.Value.Pairs()
	if function, isText := id.Value.Value.(string); isText {
		calls = []input.Pair{{Key: function, At: id.At}}
	}
	if len(calls) == 0 && !hasHole {
		c.mistake(id.At, jinja.Shown(id.Key)+" declares no state", "put a function under it, such as lxd_container.present")
	}
	for _, call := range calls {
		st := &state{id: jinja.Shown(id.Key), file: c.nameOf(file), comment: id.Value.Comment, at: id.At, gap: document.Unknown(call.Key)}
		st.module, st.function, _ = strings.Cut(jinja.Shown(call.Key), ".")
		if hasHole {
			st.gap = &hole
		}
		st.put("name", document.Value(&input.Node{Value: id.Key, Typed: id.Key}), id.At)
		c.readArguments(document, st, call.Value)
		states = append(states, st)
	}
	return states
}

func (c *conversion) readArguments(document *jinja.Document, st *state, list *input.Node) {
	if !list.IsNull() && !list.IsList() {
		st.gap = cmp.Or(st.gap, document.Unknown(list.Text()))
		if st.gap == nil {
			c.mistake(list.At, "the arguments of "+st.id+" are not a list", `start each with "- "`)
		}
	}
	for _, item := range list.Items() {
		st.gap = cmp.Or(st.gap, document.Unknown(item.Text()))
		st.function = cmp.Or(st.function, jinja.Shown(item.Text()))
		for _, pair := range item.Pairs() {
			st.gap = cmp.Or(st.gap, document.Unknown(pair.Key))
			st.put(pair.Key, document.Value(pair.Value), pair.At)
		}
	}
}

// put sets an argument. Requisites add up.
func (st *state) put(name string, value draft.Expr, at input.Place) {
	earlier := st.args.Find(name)
	if earlier == nil {
		st.args.Append(&draft.Entry{Key: name, Value: value, At: at})
		return
	}
	listed, isList := earlier.Value.(*draft.List)
	added, addsList := value.(*draft.List)
	if isList && addsList && slices.Contains(ordering, strings.TrimSuffix(name, "_in")) {
		value = &draft.List{Entries: slices.Concat(listed.Entries, added.Entries)}
	}
	earlier.Value, earlier.At = value, at
}

func (c *conversion) extend() {
	for _, extension := range c.extensions {
		i := slices.IndexFunc(c.states, func(st *state) bool { return st.id == extension.id && st.module == extension.module })
		if i < 0 {
			extension.gap = new(draft.Gapf(extension.at, "it extends a state that is not in these files"))
			c.states = append(c.states, extension)
			continue
		}
		st := c.states[i]
		st.function, st.gap = cmp.Or(extension.function, st.function), cmp.Or(st.gap, extension.gap)
		for _, arg := range extension.args.Entries {
			if isID := arg.Key == "name" && arg.At == extension.at; !isID {
				st.put(arg.Key, arg.Value, arg.At)
			}
		}
	}
}

func (c *conversion) exclude() {
	c.states = slices.DeleteFunc(c.states, func(st *state) bool {
		return slices.ContainsFunc(c.exclusions, func(exclusion input.Pair) bool {
			return exclusion.Key == "id" && exclusion.Value.Text() == st.id || exclusion.Key == "sls" && st.isIn(exclusion.Value.Text())
		})
	})
}

// isIn allows for Salt's root being the folder that was taken for a part of each name.
func (st *state) isIn(file string) bool {
	_, shorter, _ := strings.Cut(st.file, ".")
	return st.module != "" && (matches(file, st.file) || matches(file, shorter))
}

// obstacle returns why a state is left out, or nil.
func (c *conversion) obstacle(st *state) *draft.Gap {
	name := st.module + "." + st.function
	if st.module != "" && !strings.Contains(name, jinja.Elided) && functions[name].kind == "" {
		return new(draft.Gapf(st.at, "%s has no counterpart", name))
	}
	if st.gap == nil && st.function == "absent" && c.lacksPillar() {
		return new(draft.Gapf(st.at, "it deletes something, and the pillar data that could have kept it from running was not given"))
	}
	if st.gap == nil && st.function == "absent" && c.guard != nil {
		return new(draft.Gapf(st.at, "it deletes something, and what is left out at %s could have kept it from running", c.guard.at))
	}
	return cmp.Or(st.gap, c.unknownChange)
}

// title returns what messages call a state.
func (st *state) title() string {
	if st.id == jinja.Elided || st.id == "" {
		return "what the template writes here"
	}
	return st.id
}

func (c *conversion) convert(st *state) {
	function := functions[st.module+"."+st.function]
	gap := c.obstacle(st)
	if gap != nil && draft.Same(st.args.Get("failhard"), draft.Bool(true)) {
		c.guard = cmp.Or(c.guard, st)
	}
	if function.kind == "" {
		gap = cmp.Or(gap, new(draft.Gapf(st.at, "it names no function")))
		c.resources.LeaveOut(st.title(), *gap)
		return
	}
	for _, args := range st.each() {
		a := declare.NewArguments(c.engine, st.at, args)
		if gap != nil {
			a.Fail(*gap)
		}
		r := &declare.Resource{Kind: function.kind, Name: a.Take("name"), Fields: a.Fields, Connection: &draft.Struct{}}
		r.Entry = &draft.Entry{Name: st.id, At: st.at, Doc: st.comment}
		function.convert(&call{Arguments: a, resource: r})
		for _, name := range ordering {
			a.Ignore(name, name+"_in")
		}
		a.Ignore("names")
		a.Finish()
		st.resources = append(st.resources, c.resources.Declare(r))
	}
}

// each returns the arguments for each of a state's names. A name may come with arguments of its own.
func (st *state) each() (all []*draft.Struct) {
	names, hasNames := st.args.Get("names").(*draft.List)
	if !hasNames {
		return []*draft.Struct{with(&st.args, "name", draft.First(st.args.Get("names"), st.args.Get("name")))}
	}
	for _, name := range names.Entries {
		own, hasOwn := name.Value.(*draft.Struct)
		if !hasOwn || len(own.Entries) != 1 {
			all = append(all, with(&st.args, "name", name.Value))
			continue
		}
		args := with(&st.args, "name", draft.Text(own.Entries[0].Key))
		for _, item := range itemsOf(own.Entries[0].Value) {
			for _, arg := range fieldsOf(item) {
				args = with(args, arg.Key, arg.Value)
			}
		}
		all = append(all, args)
	}
	return all
}

func with(args *draft.Struct, name string, value draft.Expr) *draft.Struct {
	return jinja.Merge(args, &draft.Struct{Entries: []*draft.Entry{{Key: name, Value: value}}}, false).(*draft.Struct)
}

// itemsOf returns the items of a list, or else the value alone.
func itemsOf(value draft.Expr) (items []draft.Expr) {
	list, isList := value.(*draft.List)
	if !isList && value != nil {
		return []draft.Expr{value}
	} else if isList {
		for _, item := range list.Entries {
			items = append(items, item.Value)
		}
	}
	return items
}

func fieldsOf(value draft.Expr) []*draft.Entry {
	if fields, isMapping := value.(*draft.Struct); isMapping {
		return fields.Entries
	}
	return nil
}
