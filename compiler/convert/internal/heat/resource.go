package heat

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// A resourceType says what becomes of one of Heat's: a resource of a kind, a part of such a resource, or a hidden field.
type resourceType struct {
	kind    string
	convert func(r *resource)
	// attribute returns what get_attr gives for a path, or nil if that has no counterpart.
	attribute func(r *resource, path attributePath) draft.Expr
}

var resourceTypes = map[string]resourceType{}

func init() {
	for _, types := range []map[string]resourceType{novaTypes(), neutronTypes(), octaviaTypes(), valueTypes(), groupTypes()} {
		maps.Copy(resourceTypes, types)
	}
}

// A resource is one of a template, or the pattern for the members of a group.
type resource struct {
	*template
	name, key, typeName string
	at                  input.Place
	node                *input.Node
	// self is how code names what it has become.
	self draft.Expr
	// instance tells it from others of its template, also from the other members of its group.
	instance draft.Expr
	// clauses are those of its condition and its group.
	clauses []draft.Expr
	// written is its properties, scope is where they stand, and prepare puts the indexes of its groups into them.
	written *input.Node
	scope   scope
	prepare func(draft.Expr) draft.Expr

	begun, done bool
	resourceType
	properties
	// id is what get_resource gives.
	id draft.Expr
	// value and label are those of a hidden field.
	value draft.Expr
	label draft.Name
	// owner is the resource that it is a part of.
	owner   *resource
	failure *draft.Gap

	// nested is the template of a nested stack, and member the pattern of a group.
	nested *template
	member *resource
	// joints are those of a network, subnet is that of a port or a load balancer, and parts are those of a pool or a server.
	joints []joint
	subnet draft.Expr
	parts  *parts
	// companions are written before it.
	companions []*draft.Entry
	// listsEgress says that a security group has an egress rule inside it, and getsEgress that one is a resource.
	listsEgress, getsEgress bool
	// secrets holds those that stand for what it generated, by what they are.
	secrets map[string]draft.Expr
}

func (r *resource) convert() {
	if r.begun {
		return
	}
	r.begun, r.instance = true, draft.Text(r.key)
	s, condition := scope{template: r.template}.under(r.node.Get("condition"))
	if condition != draft.Bool(true) {
		r.clauses = []draft.Expr{ifClause(condition)}
	}
	if r.typeName == "" {
		r.fail(draft.Gapf(r.at, "it has no type"))
	} else {
		r.convertProperties(s, r.node.Get("properties"), nil)
		r.readSettings(s)
	}
	r.done = true
}

// convertProperties does the work of the resource's type. prepare, if it is not nil, may change the properties first.
func (r *resource) convertProperties(s scope, written *input.Node, prepare func(draft.Expr) draft.Expr) {
	r.resourceType = resourceTypes[r.typeName]
	if isFile(r.typeName) {
		r.resourceType = resourceType{convert: convertNested, attribute: nestedAttribute}
	}
	if r.resourceType.convert == nil {
		r.fail(draft.Gapf(r.at, "%s has no counterpart", r.typeName))
		return
	}
	r.scope, r.written, r.prepare, r.secrets = s, written, prepare, map[string]draft.Expr{}
	given := draft.First(s.value(withoutPattern(r.typeName, written)), &draft.Struct{})
	if prepare != nil {
		given = prepare(given)
	}
	fields, isWritten := given.(*draft.Struct)
	if !isWritten {
		r.fail(draft.Gapf(r.at, "its properties are not written out"))
		return
	}
	r.properties = newProperties(r.template, fields)
	if r.kind != "" {
		r.fields.Add("kind", draft.Text(r.kind))
		r.id = r.out("id")
	}
	if external := r.node.Get("external_id"); external != nil {
		r.lookUp(s.value(external))
		return
	}
	r.resourceType.convert(r)
	if r.kind != "" {
		r.finish()
	}
	if gap := draft.GapIn(slices.Concat(r.clauses, []draft.Expr{r.fields, r.value})...); gap != nil {
		r.fail(*gap)
	}
}

// lookUp converts a resource that Heat does not manage either. Heat ignores its properties.
func (r *resource) lookUp(id draft.Expr) {
	r.given = &draft.Struct{}
	if r.kind == "" || r.kind == stackKind {
		r.id = text(id)
		return
	}
	r.fields.Add("lookup", draft.Bool(true))
	r.fields.Add("name", text(id))
}

func (r *resource) fail(gap draft.Gap) {
	if r.failure == nil {
		gap.At = cmp.Or(gap.At, r.at)
		r.failure = &gap
	}
}

func (r *resource) out(attribute string) draft.Expr {
	return draft.Codef(draft.TextType, "%s.#out."+attribute, r.self)
}

// readSettings reads what stands beside the properties.
func (r *resource) readSettings(s scope) {
	if r.failure != nil {
		return
	}
	for _, pair := range r.node.Pairs() {
		switch pair.Key {
		case "type", "properties", "condition", "depends_on", "external_id", "description":
		case "deletion_policy":
			r.readDeletionPolicy(pair, s.value(pair.Value))
		default:
			r.given.Append(&draft.Entry{Key: "the resource's " + pair.Key, Name: pair.Key, At: pair.At, Value: draft.Constant(pair.Value)})
		}
	}
}

func (r *resource) readDeletionPolicy(pair input.Pair, policy draft.Expr) {
	retains := draft.Map(policy, func(policy draft.Expr) draft.Expr {
		written, isText := policy.(draft.Text)
		switch {
		case !isText:
			return draft.Codef(draft.BoolType, `strings.ToLower(%s) != "delete"`, draft.Computed(policy))
		case strings.EqualFold(string(written), "Delete"):
			return nil
		case strings.EqualFold(string(written), "Retain"):
			return draft.Bool(true)
		}
		return draft.Flawed{Value: draft.Bool(true), Gap: draft.Gapf(pair.At, "plan takes no snapshot here, so the object itself is kept")}
	})
	if r.kind != "" {
		r.fields.Append(&draft.Entry{Key: "retain", Name: pair.Key, At: pair.At, Value: retains})
	} else if retains != nil && r.owner != nil && r.whole().node.Get(pair.Key).Text() != pair.Value.Text() {
		r.given.Append(&draft.Entry{Key: pair.Key, Name: pair.Key, At: pair.At, Value: policy})
	}
}

// whole returns the resource that one is a part of, or else itself.
func (r *resource) whole() *resource {
	for r.owner != nil {
		r = r.owner
	}
	return r
}

// write adds the resource to the template's resources, or its value to the template's hidden fields.
func (r *resource) write(hidden, resources *draft.Struct) {
	entry := &draft.Entry{Key: r.key, Name: r.name, At: r.at, Doc: cmp.Or(r.node.Get("description").Text(), r.node.Comment), Apart: true}
	if r.failure == nil {
		resources.Entries = append(resources.Entries, r.companions...)
	}
	switch {
	case r.failure != nil:
		entry.Value = *r.failure
		resources.Append(entry)
		return
	case r.kind != "":
		entry.Value, entry.Clauses = r.declaration(), r.clauses
		resources.Append(entry)
		return
	case r.value != nil:
		entry.Label, entry.Value, entry.Doc = r.hiddenName(), r.value, lines([]string{entry.Doc, r.description})
		hidden.Append(entry)
	}
	for _, unread := range r.unread() {
		resources.LeaveOut(r.name+": "+unread.Name, noCounterpart(unread.At))
	}
}

// declaration returns what stands under the resource's key.
func (r *resource) declaration() draft.Expr {
	r.finish()
	if r.nested != nil {
		return draft.Codef(draft.StructType, "%s & %s", r.nested.definition, r.fields)
	}
	if r.Adopt && r.kind != stackKind && !r.isTop() {
		r.fields.Append(leavesRoomForID())
	}
	return r.fields
}

func (r *resource) hiddenName() draft.Name {
	if r.label == "" {
		r.label = draft.Name("_" + r.labels.New(draft.Identifier(r.key), "_"))
	}
	return r.label
}

// named returns the converted resource that a function names, or else a gap.
func (s scope) named(name *input.Node) (*resource, draft.Expr) {
	r := s.byName[name.Text()]
	if r == nil {
		return nil, draft.Gapf(name.At, "the template has no resource %q", name.Text())
	}
	switch r.convert(); {
	case !r.done:
		return nil, draft.Gapf(name.At, "it refers to itself, through %s", r.name)
	case r.failure != nil:
		return nil, draft.Gapf(name.At, "it needs %s, which is left out", r.name)
	}
	return r, nil
}

// ifThere returns null where the resource's condition does not hold, as Heat does.
func (s scope) ifThere(r *resource, value draft.Expr) draft.Expr {
	_, condition := s.under(r.node.Get("condition"))
	return draft.If(condition, value, nil)
}

func (s scope) getResource(args *input.Node) draft.Expr {
	r, gap := s.named(args)
	if r == nil {
		return gap
	}
	return s.ifThere(r, r.handle(args.At))
}

func (r *resource) handle(at input.Place) draft.Expr {
	if r.typeName == noneType {
		return nil
	}
	return draft.Handle{Value: draft.First(r.id, draft.Gapf(at, "%s has no id of its own in plan", r.name)), Of: r}
}

// resourceOf returns the resource whose id a value is, if it is one of a type, or nil.
func resourceOf(id draft.Expr, typeNames ...string) *resource {
	if choice, isChoice := id.(draft.Choice); isChoice && choice.Else == nil {
		id = choice.Then
	}
	handle, _ := id.(draft.Handle)
	if r, isResource := handle.Of.(*resource); isResource && slices.Contains(typeNames, r.typeName) && r.node.Get("external_id") == nil {
		return r
	}
	return nil
}

// An attributePath is the name of an attribute, and the keys and positions that lead into it.
type attributePath []draft.Expr

// is reports whether the path is as written, with "/" between its steps and "*" for any one.
func (p attributePath) is(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.EqualFunc(p, strings.Split(pattern, "/"), func(step draft.Expr, want string) bool { return want == "*" || constant(step) == want })
	})
}

// constant returns the text of a text or a number that is written out, or "".
func constant(e draft.Expr) string {
	written, _ := draft.Join(e).(draft.Text)
	return string(written)
}

func (s scope) getAttr(args *input.Node) draft.Expr {
	parts := args.Items()
	if len(parts) == 0 {
		return malformed(args)
	}
	r, gap := s.named(parts[0])
	if r == nil {
		return gap
	}
	if r.typeName == noneType {
		return nil
	}
	return s.ifThere(r, r.attributeAt(s.values(parts[1:]), args.At))
}

func (r *resource) attributeAt(path attributePath, at input.Place) draft.Expr {
	if len(path) == 0 {
		return draft.Gapf(at, "all the attributes of %s cannot be had at once", r.name)
	}
	if isExternal := r.node.Get("external_id") != nil; r.attribute != nil && (!isExternal || r.kind != "") {
		if value := r.attribute(r, path); value != nil {
			return value
		}
	}
	if r.kind != "" && r.kind != stackKind && path.is("name", "display_name") {
		// A name that is written needs no edge, which could close a circle with a part.
		if written := r.fields.Get("name"); draft.TypeOf(written) == draft.TextType && r.scope.loops == 0 && r.node.Get("external_id") == nil {
			return orElse(written, r.out("name"))
		}
		return r.out("name")
	}
	return draft.Gapf(at, "the attribute %s of %s has no counterpart", constant(path[0]), r.typeName)
}
