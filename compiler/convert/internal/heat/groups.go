package heat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// patternKeys holds, for each type of group, the property that says what its members are.
var patternKeys = map[string]string{"OS::Heat::ResourceGroup": "resource_def", "OS::Heat::AutoScalingGroup": "resource"}

func groupTypes() map[string]resourceType {
	return map[string]resourceType{
		"OS::Heat::ResourceGroup":    {"", convertGroup, groupAttribute},
		"OS::Heat::AutoScalingGroup": {"", convertScalingGroup, groupAttribute},
	}
}

// withoutPattern returns a resource's properties without a group's pattern, which is read inside the group's loop.
func withoutPattern(typeName string, written *input.Node) *input.Node {
	if patternKeys[typeName] == "" || !written.IsMap() {
		return written
	}
	rest := *written
	rest.Value = slices.DeleteFunc(slices.Clone(written.Pairs()), func(pair input.Pair) bool { return pair.Key == patternKeys[typeName] })
	return &rest
}

func convertGroup(r *resource) {
	r.repeatMember(draft.First(r.take("count"), draft.Int(1)), cmp.Or(r.fixed("index_var"), "%index%"))
}

// convertScalingGroup makes as many members as Heat does at first.
func convertScalingGroup(r *resource) {
	r.repeatMember(r.take("desired_capacity", "min_size"), "")
	r.take("min_size")
	if r.Adopt {
		r.fail(draft.Gapf(r.at, "its members have random names, so they cannot be adopted"))
	}
}

func (r *resource) repeatMember(count draft.Expr, indexWord string) {
	pattern := r.written.Get(patternKeys[r.typeName])
	if pattern.Get("type").Text() == "" || count == nil {
		r.fail(draft.Gapf(r.at, "its count, and the type of its members, have to be written out"))
		return
	}
	inner := r.scope
	inner.loops++
	index := draft.Variable(draft.NumberType, "index", r.scope.loops)
	loop := forClause(index, draft.First(r.listedIndexes(), draft.Codef(draft.ListType, "list.Range(0, %s, 1)", draft.AsNumber(count))))
	m := &resource{
		template: r.template, name: r.name, key: r.key, at: r.at, node: pattern, typeName: r.resolveType(r.name, pattern.Get("type").Text()),
		self:     draft.Codef(draft.StructType, "%s.resources[%s]", r.self, draft.Join(index)),
		instance: draft.Join(r.instance, draft.Text("-"), index), clauses: append(slices.Clone(r.clauses), loop),
	}
	m.convertProperties(inner, pattern.Get("properties"), func(given draft.Expr) draft.Expr {
		if r.prepare != nil {
			given = r.prepare(given)
		}
		return substitute(given, []*draft.Entry{{Key: indexWord, Value: index}})
	})
	m.readSettings(inner)
	r.member, r.owner, r.companions = m, m.owner, m.companions
	switch {
	case m.failure != nil:
		r.fail(*m.failure)
	case m.kind != "":
		members := &draft.Struct{}
		members.Append(&draft.Entry{Label: draft.Join(index), Clauses: []draft.Expr{loop}, Value: m.declaration()})
		r.kind = stackKind
		r.fields.Add("kind", draft.Text(stackKind))
		r.fields.Add("resources", members)
	case m.value != nil:
		r.fail(draft.Gapf(r.at, "a group of %s has no counterpart", m.typeName))
	default:
		r.given.Entries = append(r.given.Entries, m.unread()...)
	}
}

// listedIndexes returns those of the members that are to be adopted, if they are not the first numbers, as after a removal.
func (r *resource) listedIndexes() draft.Expr {
	if r.made == nil || !r.isTop() || r.scope.loops > 0 || r.made.member(r.name) == nil || r.made.member(r.name).isNumbered() {
		return nil
	}
	indexes := &draft.List{}
	for _, member := range r.made.member(r.name).inOrder() {
		indexes.Entries = append(indexes.Entries, &draft.Entry{Value: draft.AsNumber(draft.Text(member.name))})
	}
	r.take("removal_policies")
	return indexes
}

func groupAttribute(r *resource, path attributePath) draft.Expr {
	if r.kind == "" {
		return nil
	}
	members := draft.Select(draft.StructType, r.self, "resources")
	// of returns an attribute, or without a path the id, of the member that some code names.
	of := func(self draft.Expr, path attributePath) draft.Expr {
		m := *r.member
		m.self = self
		switch {
		case len(path) > 0:
			return m.attributeAt(path, r.at)
		case m.nested != nil:
			return draft.First(m.output("OS::stack_id"), draft.Gap{Why: "a nested stack has no id in plan"})
		case m.kind == stackKind:
			return draft.Gap{Why: "a group has no id in plan"}
		}
		return m.out("id")
	}
	each, key := draft.Variable(draft.StructType, "member", r.scope.loops), draft.Variable(draft.TextType, "key", r.scope.loops)
	asList := func(path attributePath) draft.Expr {
		return &draft.List{Entries: []*draft.Entry{{Clauses: []draft.Expr{forClause(each, members)}, Value: of(each, path)}}}
	}
	asMap := func(path attributePath) draft.Expr {
		clause := draft.Codef(draft.AnyType, "for %s, %s in %s", key, each, members)
		return &draft.Struct{Entries: []*draft.Entry{{Label: key, Clauses: []draft.Expr{clause}, Value: of(each, path)}}}
	}
	name := constant(path[0])
	if rest, isOfOne := strings.CutPrefix(name, "resource."); isOfOne {
		index, attribute, _ := strings.Cut(rest, ".")
		if _, err := strconv.Atoi(index); err != nil {
			return nil
		}
		if path = path[1:]; attribute != "" {
			path = append(attributePath{draft.Text(attribute)}, path...)
		}
		return of(draft.Select(draft.StructType, members, index), path)
	}
	switch name {
	case "refs":
		return follow(asList(nil), path[1:])
	case "refs_map":
		return follow(asMap(nil), path[1:])
	case "attributes", "outputs":
		return asMap(path[1:])
	case "outputs_list":
		return asList(path[1:])
	case "current_size":
		return draft.Codef(draft.NumberType, "len(%s)", members)
	}
	return asList(path)
}
