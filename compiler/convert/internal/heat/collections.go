package heat

import (
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

func forClause(variable, in draft.Expr) draft.Expr {
	return draft.Codef(draft.AnyType, "for %s in %s", variable, in)
}

func ifClause(condition draft.Expr) draft.Expr {
	return draft.Codef(draft.BoolType, "if %s", condition)
}

// entriesOf returns the entries that give a list's items, inside another list.
func entriesOf(list draft.Expr) []*draft.Entry {
	switch list := list.(type) {
	case nil:
		return nil
	case *draft.List:
		return slices.Clone(list.Entries)
	case draft.Choice:
		return append(guarded(entriesOf(list.Then), list.Condition), guarded(entriesOf(list.Else), draft.Not(list.Condition))...)
	}
	item := draft.Variable(itemType(list), "member", 0)
	return []*draft.Entry{{Clauses: []draft.Expr{forClause(item, list)}, Value: item}}
}

func guarded(entries []*draft.Entry, condition draft.Expr) []*draft.Entry {
	for i, entry := range entries {
		entries[i] = entry.With(entry.Value)
		entries[i].Clauses = append([]draft.Expr{ifClause(condition)}, entry.Clauses...)
	}
	return entries
}

func concatenated(lists []draft.Expr) draft.Expr {
	if len(lists) == 1 && lists[0] != nil {
		return lists[0]
	}
	all := &draft.List{}
	for _, list := range lists {
		all.Entries = append(all.Entries, entriesOf(list)...)
	}
	return all
}

func (s scope) listConcat(args *input.Node) draft.Expr {
	if !args.IsList() {
		return draft.Codef(draft.ListType, "list.Concat(%s)", s.value(args))
	}
	return concatenated(s.values(args.Items()))
}

func (s scope) listConcatUnique(args *input.Node) draft.Expr {
	all := s.listConcat(args)
	if items, isPlain := itemsOf(all); isPlain {
		unique := &draft.List{}
		for i, entry := range all.(*draft.List).Entries {
			if !slices.ContainsFunc(items[:i], func(earlier draft.Expr) bool { return draft.Same(earlier, items[i]) }) {
				unique.Entries = append(unique.Entries, entry)
			}
		}
		return unique
	}
	return draft.Codef(draft.ListType, "[for all in [%s] for index, item in all if !list.Contains(list.Take(all, index), item) {item}]", draft.Computed(all))
}

func (s scope) filter(args *input.Node) draft.Expr {
	values := s.values(args.Items())
	if len(values) != 2 {
		return malformed(args)
	}
	kept := &draft.List{}
	for _, entry := range entriesOf(values[1]) {
		if _, isReference := entry.Value.(draft.Handle); isReference {
			kept.Entries = append(kept.Entries, entry)
			continue
		}
		entry = entry.With(entry.Value)
		isUnwanted := draft.Codef(draft.BoolType, "list.Contains(%s, %s)", values[0], draft.Computed(entry.Value))
		entry.Clauses = append(slices.Clone(entry.Clauses), ifClause(draft.Not(isUnwanted)))
		kept.Entries = append(kept.Entries, entry)
	}
	draft.Computed(values[1])
	return kept
}

func (s scope) repeat(args *input.Node) draft.Expr {
	loops := args.Get("for_each").Pairs()
	if len(loops) == 0 || args.Get("template") == nil {
		return malformed(args)
	}
	inStep := draft.Constant(args.Get("permutations")) == draft.Bool(false)
	index := draft.Variable(draft.NumberType, "index", s.loops)
	entry := &draft.Entry{At: args.Get("template").At}
	var variables []*draft.Entry
	for i, loop := range loops {
		over := s.value(loop.Value)
		item := draft.Variable(itemType(over), "item", s.loops+i)
		if code, isCode := over.(draft.Code); isCode {
			item.Parameter = code.Parameter
		}
		var clause draft.Expr
		switch {
		case inStep && i > 0:
			clause = draft.Codef(draft.AnyType, "let %s = %s[%s]", item, over, index)
		case inStep:
			clause = draft.Codef(draft.AnyType, "for %s, %s in %s", index, item, over)
		case isMapping(over):
			item.Type = draft.TextType
			clause = draft.Codef(draft.AnyType, "for %s, _ in %s", item, over)
		default:
			clause = forClause(item, over)
		}
		entry.Clauses, variables = append(entry.Clauses, clause), append(variables, &draft.Entry{Key: loop.Key, Value: item})
	}
	s.loops += len(loops)
	entry.Value = substituteInKeys(substitute(s.value(args.Get("template")), variables), variables)
	return &draft.List{Entries: []*draft.Entry{entry}}
}

func substituteInKeys(e draft.Expr, values []*draft.Entry) draft.Expr {
	return draft.Map(e, func(e draft.Expr) draft.Expr {
		switch e := e.(type) {
		case *draft.List:
			return each(e, func(item draft.Expr) draft.Expr { return substituteInKeys(item, values) })
		case *draft.Struct:
			fields := &draft.Struct{}
			for _, entry := range e.Entries {
				entry = fields.Append(entry.With(substituteInKeys(entry.Value, values)))
				if label := substitute(draft.First(entry.Label, draft.Text(entry.Key)), values); constant(label) != entry.Key {
					entry.Label = label
				}
			}
			return fields
		}
		return e
	})
}

func isMapping(e draft.Expr) bool {
	if code, isCode := e.(draft.Code); isCode && code.Parameter != nil {
		e = code.Parameter.Default
	}
	return draft.TypeOf(e) == draft.StructType
}

// mapMerge lets a later map win, where CUE would find a conflict.
func (s scope) mapMerge(args *input.Node) draft.Expr {
	maps, isPlain := itemsOf(s.value(args))
	merged := &draft.Struct{}
	for _, one := range maps {
		fields, isWritten := one.(*draft.Struct)
		if isPlain = isPlain && (isWritten || one == nil); isPlain && isWritten {
			merged.Entries = slices.DeleteFunc(merged.Entries, func(earlier *draft.Entry) bool { return fields.Find(earlier.Key) != nil })
			merged.Entries = append(merged.Entries, fields.Entries...)
		}
	}
	if isPlain {
		return merged
	}
	helper := s.helper("#Merge", "Merges structs, of which a later one wins, as Heat's map_merge does.", `{
maps: [...]
result: {
for i, one in maps for name, value in one
if len([for later in list.Drop(maps, i+1) if later[name] != _|_ {true}]) == 0 {
(name): value
}
}
}`)
	return draft.Codef(draft.StructType, "(%s & {maps: %s}).result", helper, s.value(args))
}

func (s scope) mapReplace(args *input.Node) draft.Expr {
	parts := args.Items()
	if len(parts) != 2 {
		return malformed(args)
	}
	call := &draft.Struct{}
	call.Add("from", s.value(parts[0]))
	call.Add("keys", s.value(parts[1].Get("keys")))
	call.Add("values", s.value(parts[1].Get("values")))
	helper := s.helper("#MapReplace", "Replaces keys and values of a struct, as Heat's map_replace does.", `{
from: {...}
keys: {...}
values: {...}
result: {
for name, value in from {
([if keys[name] != _|_ {keys[name]}, name][0]): [for old, new in values if (*(value & old) | null) != null {new}, value][0]
}
}
}`)
	return draft.Codef(draft.StructType, "(%s & %s).result", helper, call)
}
