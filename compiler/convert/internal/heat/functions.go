package heat

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// A scope is where a value stands.
type scope struct {
	*template
	// assumed holds the names of the conditions that are true there.
	assumed []string
	// loops counts those around it.
	loops int
}

// A function is one of Heat's intrinsic ones. In an older template than since, its name is a key like any other.
type function struct {
	since string
	call  func(s scope, args *input.Node) draft.Expr
}

var functions = map[string]function{}

func init() {
	lacking := func(name string) func(scope, *input.Node) draft.Expr {
		return func(_ scope, args *input.Node) draft.Expr { return draft.Gapf(args.At, "%s has no counterpart", name) }
	}
	maps.Copy(functions, map[string]function{
		"get_param": {"", scope.getParam}, "get_resource": {"", scope.getResource}, "get_attr": {"", scope.getAttr}, "get_file": {"", scope.getFile},
		"list_join": {"", scope.listJoin}, "str_replace": {"", scope.strReplace}, "resource_facade": {"", lacking("resource_facade")},
		"repeat": {"2015-04-30", scope.repeat}, "digest": {"2015-04-30", scope.digest}, "str_split": {"2015-10-15", scope.strSplit},
		"map_merge": {"2016-04-08", scope.mapMerge}, "map_replace": {"2016-10-14", scope.mapReplace},
		"if": {"2016-10-14", scope.choose}, "yaql": {"2016-10-14", lacking("yaql")},
		"filter": {"2017-02-24", scope.filter}, "str_replace_strict": {"2017-02-24", scope.strReplace},
		"str_replace_vstrict": {"2017-09-01", scope.strReplace}, "make_url": {"2017-09-01", scope.makeURL}, "contains": {"2017-09-01", scope.contains},
		"list_concat": {"2017-09-01", scope.listConcat}, "list_concat_unique": {"2017-09-01", scope.listConcatUnique},

		"Ref": {"", scope.ref}, "Fn::Join": {"", scope.listJoin}, "Fn::Split": {"", scope.strSplit}, "Fn::Select": {"", scope.selectItem},
		"Fn::Replace": {"", scope.fnReplace}, "Fn::Base64": {"", scope.value}, // Heat does not encode it
		"Fn::GetAZs": {"", lacking("Fn::GetAZs")}, "Fn::MemberListToMap": {"", lacking("Fn::MemberListToMap")}, "Fn::ResourceFacade": {"", lacking("Fn::ResourceFacade")},
	})
}

// value converts a value with its functions. Each of its keys and items can be left out alone.
func (s scope) value(n *input.Node) draft.Expr {
	if pairs := n.Pairs(); len(pairs) == 1 {
		if f, isFunction := functions[pairs[0].Key]; isFunction && s.version >= f.since {
			return f.call(s, pairs[0].Value)
		}
	}
	converted := draft.FromYAML(n, s.value)
	switch converted := converted.(type) {
	case *draft.Struct:
		for i, pair := range n.Pairs() {
			entry := converted.Entries[i]
			entry.At, entry.Name, entry.Kept = pair.At, pair.Key, !lacksElse(pair.Value)
		}
	case *draft.List:
		for i, item := range n.Items() {
			converted.Entries[i].At, converted.Entries[i].Kept = item.At, !lacksElse(item)
		}
	}
	return converted
}

// lacksElse reports whether a value is an "if" that takes its key or item away when it does not hold.
func lacksElse(n *input.Node) bool { return len(n.Get("if").Items()) == 2 }

func (s scope) values(nodes []*input.Node) (values []draft.Expr) {
	for _, n := range nodes {
		values = append(values, s.value(n))
	}
	return values
}

func malformed(args *input.Node) draft.Gap {
	return draft.Gapf(args.At, "Heat does not take these arguments")
}

func (s scope) ref(args *input.Node) draft.Expr {
	if s.byName[args.Text()] != nil {
		return s.getResource(args)
	}
	return s.getParam(args)
}

func (s scope) getFile(args *input.Node) draft.Expr {
	if args.Text() == "" {
		return malformed(args)
	}
	name := input.Beside(s.file, args.Text())
	content, err := s.Folder.Read(name)
	if err != nil {
		return draft.Gap{At: args.At, Why: err.Error()}
	}
	path, _ := s.Folder.Inside(name) // it has been read
	return s.spec.Embed(path, content)
}

// follow returns the part of a value at a path of keys and positions.
func follow(value draft.Expr, path []draft.Expr) draft.Expr {
	for _, step := range path {
		value = draft.Map(value, func(from draft.Expr) draft.Expr {
			key, _ := draft.Join(step).(draft.Text)
			position, notNumber := strconv.Atoi(string(key))
			if fields, isStruct := from.(*draft.Struct); isStruct && fields.Find(string(key)) != nil {
				return fields.Get(string(key))
			}
			if items, isPlain := itemsOf(from); isPlain && notNumber == nil && position >= 0 && position < len(items) {
				return items[position]
			}
			switch {
			case draft.TypeOf(from) == draft.ListType:
				draft.Suppose(from, draft.Codef(draft.ListType, "list.Repeat([%s], 100)", draft.NotKnown("item")))
				return draft.Codef(itemType(from), "%s[%s]", draft.Grouped(from), draft.AsNumber(step))
			case key != "" && notNumber != nil:
				return draft.Select(draft.AnyType, draft.Grouped(from), string(key))
			}
			return draft.Codef(draft.AnyType, "%s[%s]", draft.Grouped(from), draft.Computed(step))
		})
	}
	return value
}

// itemsOf returns the items of a list that has no loops and conditions.
func itemsOf(e draft.Expr) (items []draft.Expr, isPlain bool) {
	list, isList := e.(*draft.List)
	if !isList {
		return nil, false
	}
	for _, entry := range list.Entries {
		if _, isChoice := entry.Value.(draft.Choice); len(entry.Clauses) > 0 || isChoice && !entry.Kept {
			return nil, false
		}
		items = append(items, entry.Value)
	}
	return items, true
}

func itemType(list draft.Expr) draft.Type {
	if code, isCode := list.(draft.Code); isCode && code.Type == draft.ListType && (code.Parameter != nil || strings.HasPrefix(code.Format, "strings.Split")) {
		return draft.TextType
	}
	if written, isList := list.(*draft.List); isList && !slices.ContainsFunc(written.Entries, func(e *draft.Entry) bool { return draft.TypeOf(e.Value) != draft.TextType }) {
		return draft.TextType
	}
	return draft.AnyType
}

func (s scope) selectItem(args *input.Node) draft.Expr {
	values := s.values(args.Items())
	if len(values) != 2 {
		return malformed(args)
	}
	return follow(values[1], values[:1])
}
