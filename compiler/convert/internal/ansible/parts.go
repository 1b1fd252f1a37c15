package ansible

import (
	"slices"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// An object is what a task has made: a resource, or a part of one such as a subnet.
type object struct {
	declare.Context
	name       draft.Expr
	connection *draft.Struct
	fields     *draft.Struct
	// resource is the one that it is or belongs to, and nil for a part that is left out. A part has an owner.
	resource *declare.Resource
	owner    *object
}

func (o *object) isLeftOut() bool {
	return o.resource == nil || o.resource.Gap() != nil || draft.GapIn(slices.Concat(o.Clauses, []draft.Expr{o.fields})...) != nil
}

func (o *object) attribute(name string, of *task) draft.Expr {
	var value draft.Expr
	switch {
	case name == "name":
		return o.name
	case o.isLeftOut():
		return draft.Gap{Why: "it needs the result of " + of.title + ", which is left out"}
	case name == "id" && o.owner != nil:
		value = draft.Gap{Why: "what " + of.title + " makes has no id in plan"}
	case !jinja.IsKnown(o.resource.Key):
		value = draft.Codef(draft.TextType, "%s[%s].#out."+name, draft.Name("resources"), o.resource.Key)
	default:
		value = draft.Out(string(o.resource.Key.(draft.Text)), name)
	}
	if name != "id" {
		return draft.Handle{Value: value}
	}
	return draft.Handle{Value: value, Of: o}
}

// find returns the object of a module that a name or an id stands for. Where that depends on a parameter or a loop, it asks for those to be written out.
func (c *call) find(module string, named draft.Expr) (*object, draft.Gap) {
	handle, _ := named.(draft.Handle)
	if o, isID := handle.Of.(*object); isID {
		return c.reach(o)
	}
	if gap := draft.GapIn(named); gap != nil {
		return nil, *gap
	}
	for _, o := range slices.Backward(c.scope.objects.Find(module, named)) {
		switch {
		case !declare.SameServer(o.connection, c.made.connection) || o.resource != nil && o.resource.IsAbsent() || c.excludes(o):
		case draft.Same(o.name, named):
			return c.reach(o)
		case len(declare.Used(o.Loops, o.name))+len(declare.Used(c.scope.Loops, named)) > 0:
			return nil, c.Engine.Need(c.At, slices.Concat(o.Loops, declare.Used(c.scope.Loops, named))...)
		default:
			return nil, c.Engine.Need(c.At, o.name, named)
		}
	}
	return nil, draft.Gapf(c.At, "no earlier task makes the %s that it names", moduleWords[module])
}

var moduleWords = map[string]string{
	"network": "network", "subnet": "subnet", "server": "server", "security_group": "security group",
	"loadbalancer": "load balancer", "lb_listener": "listener", "lb_pool": "pool",
}

func (c *call) excludes(o *object) bool {
	return jinja.AreAlternatives(o.Conditions, c.scope.Conditions)
}

// reach returns an object unless it lies in a loop that the task is not in.
func (c *call) reach(o *object) (*object, draft.Gap) {
	switch {
	case o.isLeftOut():
		return nil, draft.Gapf(c.At, "what it belongs to is left out")
	case len(declare.Used(o.Loops, draft.ListOf(c.scope.Loops...))) < len(o.Loops):
		return nil, c.Engine.Need(c.At, o.Loops...)
	}
	return o, draft.Gap{}
}

// belongTo makes the task's object a part of another one, and reports whether that is there.
func (c *call) belongTo(module string, names ...string) bool {
	owner, gap := c.find(module, c.Take(names...))
	if owner == nil {
		c.Fail(gap)
		return false
	}
	c.made.owner, c.made.resource = owner, owner.resource
	return true
}

// makePart converts a task whose object is a field of another resource.
func (c *call) makePart() {
	c.Ignore("wait", "timeout")
	isPresent := c.Engine.Compare(c.At, "==", c.Or(draft.Text("present"), "state"), draft.Text("present"))
	switch holds, isKnown := isPresent.(draft.Bool); {
	case isKnown && !bool(holds):
		if c.module.names[0] == "security_group_rule" {
			c.withdrawRule()
		}
		c.Fail(draft.Gapf(c.At, "it removes a part of a resource, and a spec only lists what is there"))
	case !isKnown:
		c.made.Clauses = append(slices.Clone(c.made.Clauses), draft.Codef(draft.BoolType, "if %s", isPresent))
	}
	if gap := draft.GapIn(append(slices.Clone(c.made.Clauses), c.Fields, c.made.connection)...); gap == nil {
		c.module.convert(c)
	} else {
		c.Fail(*gap)
	}
	if c.made.resource == nil {
		c.scope.resources.LeaveOut(c.task.title, placed(*draft.GapIn(c.Fields), c))
	}
}

func placed(gap draft.Gap, c *call) draft.Gap {
	if gap.At.Line == 0 {
		gap.At = c.At
	}
	return gap
}

// ownEntry returns an entry for the owner, under the clauses that the owner does not have.
func (c *call) ownEntry(value draft.Expr) *draft.Entry {
	entry := c.entry()
	entry.Value, entry.Clauses = value, declare.Without(c.made.Clauses, c.made.owner.Clauses)
	return entry
}

// addTo makes a value an item of a list of the owner. What was not read is noted in the value if that is the task's fields, and otherwise beside the list.
func (c *call) addTo(field string, value draft.Expr) {
	owner := c.made.owner.fields
	c.Finish()
	if _, isOwnFields := value.(*draft.Struct); !isOwnFields {
		c.note(owner)
	}
	if owner.Find(field) == nil {
		owner.Add(field, &draft.List{})
	}
	list := owner.Find(field)
	items, isWritten := list.Value.(*draft.List)
	if !isWritten {
		owner.LeaveOut(c.task.title, placed(c.Engine.Need(c.At, list.Value), c))
		return
	}
	items.Entries = append(items.Entries, c.ownEntry(value))
}

// note passes on to the owner what was left out of the task.
func (c *call) note(owner *draft.Struct) {
	for _, entry := range c.Fields.Entries {
		if gap, isGap := entry.Value.(draft.Gap); isGap {
			owner.LeaveOut(c.task.title+": "+entry.Name, placed(gap, c))
		}
	}
}

// setOn makes the task's fields those of the owner, in the place of any that it has. That cannot be done under a condition or a loop.
func (c *call) setOn(owner *draft.Struct) bool {
	if extra := c.ownEntry(nil).Clauses; len(extra) > 0 {
		c.Fail(c.Engine.Need(c.At, extra...))
	}
	if draft.GapIn(c.Finish()) != nil {
		c.made.resource = nil
		return false
	}
	c.note(owner)
	for _, field := range c.Fields.Entries {
		if field.Key != "" {
			drop(owner, field.Key)
			owner.Append(&draft.Entry{Key: field.Key, Value: field.Value, At: c.At, Name: c.task.title})
		}
	}
	return true
}

func drop(fields *draft.Struct, key string) {
	fields.Entries = slices.DeleteFunc(fields.Entries, func(field *draft.Entry) bool { return field.Key == key })
}
