package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/plan/plan/compiler/convert/internal/draft"
)

func (s *scope) collectionFilter(name string, value draft.Expr, c Call) draft.Expr {
	isSymbolicList := !isCollection(value) && draft.TypeOf(value) == draft.ListType
	text, isText := value.(draft.Text)
	isLength := name == "length" || name == "count"
	hasLength := slices.Contains([]draft.Type{draft.TextType, draft.ListType, draft.StructType}, draft.TypeOf(value))
	switch {
	case isLength && isText:
		return draft.Int(utf8.RuneCountInString(string(text)))
	case isLength && hasLength && !isCollection(value):
		return draft.Codef(draft.NumberType, "len(%s)", draft.Computed(Plain(value)))
	case name == "list" && isSymbolicList:
		return value
	case name == "join" && isSymbolicList && holdsTexts(value):
		return draft.Codef(draft.TextType, "strings.Join(%s, %s)", Plain(value), Plain(s.text(s.at, draft.First(c.Arg(0, "d"), draft.Text("")))))
	case name == "first":
		return s.Select(s.at, s.collectionFilter("list", value, c), draft.Int(0))
	case name == "last":
		return s.Select(s.at, s.collectionFilter("list", value, c), draft.Int(-1))
	case name == "dict2items" && len(c.Args)+len(c.Named.Entries) == 0:
		return s.Pairs(c, value)
	case name == "combine":
		return s.combine(value, c)
	case name == "items" || name == "dictsort" && len(c.Args)+len(c.Named.Entries) == 0:
		return s.method(value, name, c)
	}
	over := listFilter(name)
	if over == nil {
		return s.libraryFilter(name, value, c)
	}
	items, gap := s.Items(s.at, value)
	if gap != nil {
		return *gap
	}
	return over(s, items, c)
}

func listFilter(name string) func(s *scope, items []draft.Expr, c Call) draft.Expr {
	switch name {
	case "length", "count":
		return func(_ *scope, items []draft.Expr, _ Call) draft.Expr { return draft.Int(len(items)) }
	case "list":
		return func(_ *scope, items []draft.Expr, _ Call) draft.Expr { return draft.ListOf(items...) }
	case "reverse":
		return func(_ *scope, items []draft.Expr, _ Call) draft.Expr {
			slices.Reverse(items)
			return draft.ListOf(items...)
		}
	case "join":
		return (*scope).joinItems
	case "map":
		return (*scope).mapItems
	case "flatten":
		return func(s *scope, items []draft.Expr, c Call) draft.Expr {
			levels, isLimited := whole(c.Arg(0, "levels"))
			if !isLimited {
				levels = maxDepth
			}
			flat := s.Flatten(c, draft.ListOf(items...), levels)
			list, isWritten := flat.(*draft.List)
			if keepsNulls := draft.Same(c.Arg(1, "skip_nulls"), draft.Bool(false)); keepsNulls || !isWritten {
				return flat
			}
			return &draft.List{Entries: slices.DeleteFunc(slices.Clone(list.Entries), func(item *draft.Entry) bool { return item.Value == nil })}
		}
	case "zip", "product", "subelements":
		return func(s *scope, items []draft.Expr, c Call) draft.Expr {
			return s.Combinations(c.At, name, append([]draft.Expr{draft.ListOf(items...)}, c.Args...))
		}
	case "select", "reject", "selectattr", "rejectattr":
		return func(s *scope, items []draft.Expr, c Call) draft.Expr { return s.selectItems(name, items, c) }
	}
	return nil
}

// holds reports whether each item that a list has by default is of one of some types.
func holds(list draft.Expr, types ...draft.Type) bool {
	values := Samples(list)
	return len(values) > 0 && !slices.ContainsFunc(values, func(sample draft.Expr) bool {
		return slices.ContainsFunc(entriesOf(sample), func(item *draft.Entry) bool { return !slices.Contains(types, draft.TypeOf(item.Value)) })
	})
}

func holdsTexts(list draft.Expr) bool { return holds(list, draft.TextType) }

// Flatten puts the items of the lists in a list in their place, some levels deep.
func (e *Engine) Flatten(c Call, list draft.Expr, levels int) draft.Expr {
	isFlat := draft.TypeOf(list) == draft.ListType && holds(list, draft.TextType, draft.NumberType, draft.BoolType, draft.StructType)
	if levels == 0 || isFlat {
		return list
	}
	items, gap := e.Items(c.At, list)
	var flat []draft.Expr
	for _, item := range items {
		inner := []draft.Expr{item}
		if draft.TypeOf(item) == draft.ListType && gap == nil {
			inner, gap = e.Items(c.At, e.Flatten(c, item, levels-1))
		}
		flat = append(flat, inner...)
	}
	if gap != nil {
		return *gap
	}
	return draft.ListOf(flat...)
}

// Pairs returns a mapping as a list of mappings with "key" and "value".
func (e *Engine) Pairs(c Call, mapping draft.Expr) draft.Expr {
	pair := func(key, value draft.Expr) draft.Expr {
		return &draft.Struct{Entries: []*draft.Entry{Field("key", key), Field("value", value)}}
	}
	if draft.TypeOf(mapping) != draft.StructType {
		return e.Unfit(c.At, "a mapping", mapping)
	}
	var pairs []draft.Expr
	for _, sample := range Samples(mapping) {
		for _, entry := range entriesOf(sample) {
			pairs = append(pairs, pair(draft.Text(entry.Key), entry.Value))
		}
	}
	if isCollection(mapping) {
		return draft.ListOf(pairs...)
	}
	return Symbol(draft.Codef(draft.ListType, "[for k, v in %s {key: k, value: v}]", Plain(mapping)), draft.ListOf(pairs...))
}

func (s *scope) combine(value draft.Expr, c Call) draft.Expr {
	isDeep := draft.Same(c.Named.Get("recursive"), draft.Bool(true))
	if c.Named.Find("list_merge") != nil {
		return s.gapf("list_merge is not converted")
	}
	var merged draft.Expr = &draft.Struct{}
	for _, mapping := range append([]draft.Expr{value}, c.Args...) {
		if _, isWritten := mapping.(*draft.Struct); !isWritten {
			return s.Unfit(s.at, "a mapping", mapping)
		}
		merged = Merge(merged, mapping, isDeep)
	}
	return merged
}

func (s *scope) joinItems(items []draft.Expr, c Call) draft.Expr {
	if c.Has(1, "attribute") {
		return s.gapf("join with an attribute is not converted")
	}
	var parts []draft.Expr
	for i, item := range items {
		if i > 0 {
			parts = append(parts, s.text(s.at, draft.First(c.Arg(0, "d"), draft.Text(""))))
		}
		parts = append(parts, s.text(s.at, item))
	}
	return s.concat(s.at, parts...)
}

func (s *scope) mapItems(items []draft.Expr, c Call) draft.Expr {
	for i, item := range items {
		name, isFilter := c.Arg(0, "").(draft.Text)
		switch {
		case isFilter:
			items[i] = s.filter(string(name), item, Call{c.At, c.Args[1:], c.Named})
		case c.Named.Find("default") != nil:
			items[i] = s.fallBack(s.attribute(s.at, item, c.Named.Get("attribute")), Call{Args: []draft.Expr{c.Named.Get("default")}})
		default:
			items[i] = s.attribute(s.at, item, c.Named.Get("attribute"))
		}
	}
	return draft.ListOf(items...)
}

func (s *scope) selectItems(name string, items []draft.Expr, c Call) draft.Expr {
	var kept []draft.Expr
	for _, item := range items {
		tested, args := item, c.Args
		if strings.HasSuffix(name, "attr") && len(args) > 0 {
			tested, args = s.attribute(s.at, item, args[0]), args[1:]
		}
		var verdict draft.Expr
		if test, isNamed := draft.First(args...).(draft.Text); isNamed {
			verdict = s.test(string(test), tested, args[1:])
		} else {
			verdict = s.Truth(s.at, tested)
		}
		passes, isKnown := verdict.(draft.Bool)
		if !isKnown {
			return s.Need(s.at, verdict)
		}
		if bool(passes) == strings.HasPrefix(name, "select") {
			kept = append(kept, item)
		}
	}
	return draft.ListOf(kept...)
}

var changingMethods = []string{"update", "append", "extend", "setdefault", "pop", "insert", "remove", "clear", "sort", "reverse"}

func (s *scope) method(receiver draft.Expr, name string, c Call) draft.Expr {
	fields, isMapping := receiver.(*draft.Struct)
	switch {
	case slices.Contains(changingMethods, name):
		return s.change(receiver, name, c)
	case name == "get" && draft.TypeOf(receiver) == draft.StructType:
		return s.fallBack(s.Select(s.at, receiver, c.Arg(0, "")), Call{Args: []draft.Expr{c.Arg(1, "default")}})
	case name == "join" && draft.TypeOf(receiver) == draft.TextType:
		return s.filter(name, c.Arg(0, ""), Call{c.At, []draft.Expr{receiver}, c.Named})
	case !isMapping:
		return s.textMethod(receiver, name, c)
	}
	entries := slices.Clone(fields.Entries)
	if name == "dictsort" {
		slices.SortStableFunc(entries, func(a, b *draft.Entry) int { return cmp.Compare(strings.ToLower(a.Key), strings.ToLower(b.Key)) })
	}
	var keys, values, pairs []draft.Expr
	for _, entry := range entries {
		key := draft.Text(entry.Key)
		keys, values, pairs = append(keys, key), append(values, entry.Value), append(pairs, draft.ListOf(key, entry.Value))
	}
	if name == "copy" {
		return Merge(fields, &draft.Struct{}, false)
	}
	items, isMethod := map[string][]draft.Expr{"keys": keys, "values": values, "items": pairs, "iteritems": pairs, "dictsort": pairs}[name]
	if !isMethod {
		return s.gapf("the method %s is not converted", name)
	}
	return draft.ListOf(items...)
}

// change applies a method that works in place. One that cannot be followed leaves the container unknown.
func (s *scope) change(container draft.Expr, name string, c Call) draft.Expr {
	if !isCollection(container) {
		return s.Unfit(s.at, "a list or a mapping", container)
	}
	arg := s.Bounded(s.at, c.Arg(0, ""), container)
	named := s.Bounded(s.at, c.Named, container)
	fields, isMapping := container.(*draft.Struct)
	list, isList := container.(*draft.List)
	_, addsMapping := draft.First(arg, named).(*draft.Struct)
	_, addsList := arg.(*draft.List)
	switch {
	case name == "update" && isMapping && addsMapping:
		for _, entry := range slices.Concat(entriesOf(arg), entriesOf(named)) {
			put(fields, entry.Key, entry.Value)
		}
	case name == "append" && isList:
		list.Entries = append(slices.Clip(list.Entries), &draft.Entry{Value: arg})
	case name == "extend" && isList && addsList:
		list.Entries = slices.Concat(list.Entries, entriesOf(arg))
	default:
		gap := *draft.GapIn(arg, s.gapf("this use of %s is not converted", name))
		spoil(container, gap)
		return gap
	}
	return nil
}
