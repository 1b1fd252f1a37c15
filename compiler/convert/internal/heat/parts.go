package heat

import (
	"cmp"
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema"
)

// Heat has a resource for much that in plan is a part of another: a subnet, a rule, a pool's member, the attachment of a volume.

// partOf makes the resource a part of the one whose id a property holds, and returns that. If there is none, it fails and returns nil.
func (r *resource) partOf(id draft.Expr, noun string, typeNames ...string) *resource {
	r.owner = resourceOf(id, typeNames...)
	if gap := draft.GapIn(id); r.owner == nil && gap != nil {
		r.fail(*gap)
	} else if r.owner == nil {
		r.fail(draft.Gapf(r.at, "in plan it is a part of its %s, which this template does not make", noun))
	}
	return r.owner
}

// entry returns the resource as an item of a list. If its own fields have a gap, it fails and is reported, and so the item is empty.
func (r *resource) entry(value draft.Expr) *draft.Entry {
	if fields, _ := value.(*draft.Struct); fields == r.fields && draft.GapIn(fields) != nil {
		value = nil
	}
	return &draft.Entry{Name: r.name, At: r.at, Value: value, Clauses: r.clauses, Doc: cmp.Or(r.description, r.node.Comment)}
}

// extend adds items to a list among a struct's fields.
func extend(fields *draft.Struct, key string, entries ...*draft.Entry) {
	field := fields.Find(key)
	if field == nil {
		field = fields.Add(key, nil)
	}
	field.Value = &draft.List{Entries: append(entriesOf(field.Value), entries...)}
}

// parts are the members of a pool or the volumes of a server. A nested template can add to them.
type parts struct {
	list draft.List
	// subnets are those that the members name.
	subnets []*draft.Entry
}

// partsOf returns those of the resource that a value names: one of the template, or one that a nested template is given. It returns nil for any other.
func (t *template) partsOf(id draft.Expr) *parts {
	if own := resourceOf(id, append(balancing("Pool"), serverType)...); own != nil {
		return own.parts
	}
	given, _ := id.(draft.Code)
	if t.isTop() || given.Parameter == nil {
		return nil
	}
	if t.offers[given.Parameter.Name] == nil {
		t.offers[given.Parameter.Name] = &parts{}
	}
	return t.offers[given.Parameter.Name]
}

// join is partOf for a resource that may be in a nested template.
func (r *resource) join(id draft.Expr, noun string, typeNames ...string) *parts {
	r.owner = resourceOf(id, typeNames...)
	joined := r.partsOf(id)
	if joined == nil {
		r.partOf(id, noun)
	}
	return joined
}

// offeredParts returns what a nested template adds to each pool and server that it is given.
func (t *template) offeredParts() *draft.Struct {
	offered := &draft.Struct{}
	for _, name := range schema.SortedKeys(t.offers) {
		offered.Add(name, &t.offers[name].list)
	}
	return offered
}

// takeParts adds what a nested stack offers for one of its parameters to the resource that it is given there, and returns the parameter's value.
func (r *resource) takeParts(name string, id draft.Expr) draft.Expr {
	value := id
	if draft.GapIn(id) != nil { // a pool has no id in plan
		value = draft.Text(name)
	}
	taker := r.partsOf(id)
	if taker == nil {
		return draft.Flawed{Value: value, Gap: draft.Gap{Why: "in plan, what " + r.typeName + " adds to this is a part of a resource that this template does not make"}}
	}
	for _, subnet := range r.nested.offers[name].subnets {
		if given, _ := subnet.Value.(draft.Code); given.Parameter != nil {
			subnet = subnet.With(r.given.Get(given.Parameter.Name))
		}
		taker.subnets = append(taker.subnets, subnet)
	}
	item := draft.Variable(draft.AnyType, "member", 0)
	entry := r.entry(item)
	entry.Doc = ""
	entry.Clauses = append(slices.Clone(entry.Clauses), forClause(item, draft.Select(draft.ListType, draft.Codef(draft.StructType, "%s.#parts", r.self), name)))
	taker.list.Entries = append(taker.list.Entries, entry)
	return value
}

// companion adds a resource that plan needs beside this one, and returns its fields and its key.
func (r *resource) companion(ending, kind string) (*draft.Struct, string) {
	fields, key := &draft.Struct{}, r.keys.New(r.key+"_"+ending, "_")
	fields.Add("kind", draft.Text(kind))
	entry := r.entry(fields)
	entry.Key, entry.Doc, entry.Apart = key, "", true
	if r.scope.loops > 0 {
		entry.Value = draft.Gapf(r.at, "it needs a resource of its own for each member: put the member into a template")
	}
	r.companions = append(r.companions, entry)
	return fields, key
}
