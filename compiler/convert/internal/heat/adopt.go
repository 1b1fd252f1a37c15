package heat

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

// A madeThing is a stack that Heat has made, or a resource of one.
type madeThing struct {
	at      input.Place
	name    string
	id      string
	members []*madeThing
	// isStack says that the listing has its members.
	isStack bool
}

func (m *madeThing) member(name string) *madeThing {
	for _, member := range m.members {
		if member.name == name {
			return member
		}
	}
	return nil
}

func (m *madeThing) inOrder() []*madeThing {
	return slices.SortedFunc(slices.Values(m.members), func(a, b *madeThing) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
}

// isNumbered reports whether the members of a group are the first numbers.
func (m *madeThing) isNumbered() bool {
	for i, member := range m.inOrder() {
		if member.name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

const listHint = "save what this prints: openstack stack resource list --nested-depth 5 --format json STACK"

// readListing returns the stack that is to be adopted, or nil if there is none.
func (c *conversion) readListing() (*madeThing, error) {
	if !c.Adopt {
		return nil, nil
	}
	document, err := input.Load(c.Listing)
	rows := document.Items()
	switch {
	case err != nil:
		return nil, err
	case document.Get("resources").IsMap() && document.Get("name") != nil:
		return abandoned(document.Get("name").Text(), document), nil
	case len(rows) > 0 && rows[0].Get("resource_name") != nil && rows[0].Get("physical_resource_id") != nil:
		return listed(rows), nil
	}
	return nil, schema.Problems{{Source: c.Listing, Message: "the file is neither a stack's resource list nor its abandon data", Hint: listHint}}
}

// abandoned reads what Heat gives for a stack that is abandoned or exported.
func abandoned(name string, data *input.Node) *madeThing {
	made := &madeThing{at: data.At, name: name, id: data.Get("resource_id").Text(), isStack: data.Get("resources") != nil}
	for _, pair := range data.Get("resources").Pairs() {
		made.members = append(made.members, abandoned(pair.Key, pair.Value))
	}
	return made
}

// nestedName is how Heat names a nested stack: after the enclosing one and the resource, with a random end.
var nestedName = regexp.MustCompile(`^(.*)-[a-z0-9]{12}$`)

// listed reads a resource list, whose rows name only their own stack.
func listed(rows []*input.Node) *madeThing {
	resources, things := map[string]*madeThing{}, make([]*madeThing, len(rows))
	for i, row := range rows {
		things[i] = &madeThing{at: row.At, name: row.Get("resource_name").Text(), id: row.Get("physical_resource_id").Text()}
		resources[row.Get("stack_name").Text()+"-"+things[i].name] = things[i]
	}
	top := &madeThing{at: rows[0].At}
	for i, row := range rows {
		stack, owner := row.Get("stack_name").Text(), top
		if match := nestedName.FindStringSubmatch(stack); match != nil && resources[match[1]] != nil {
			owner = resources[match[1]]
		} else {
			top.name = stack
		}
		owner.members, owner.isStack = append(owner.members, things[i]), true
	}
	return top
}

func leavesRoomForID() *draft.Entry {
	return &draft.Entry{Label: draft.Name("adoptID?"), Value: draft.Name("string")}
}

// adopt gives each resource the id of what Heat made for it, in a block of its own that can go afterwards.
func (c *conversion) adopt(top *template, made *madeThing) {
	part := &draft.Part{Name: "adopt"}
	part.Append(&draft.Entry{
		Label: draft.Name("resources"), Value: top.idsOf(made), Apart: true,
		Doc: "These are the objects that Heat made. Delete this block once they are adopted.\n" +
			"If compile finds no kind for one of them, a parameter has another value than in the stack.",
	})
	c.spec.Parts = append(c.spec.Parts, part)
	c.spec.Steps = append(c.spec.Steps,
		"Run plan apply, and see that it only adopts. From then on, an update or a deletion by Heat would change objects that plan manages.",
		"Then retire the stack: openstack stack abandon "+cmp.Or(made.name, "STACK"),
		"If the cloud does not allow that, give every resource of every template deletion_policy: Retain, update the stack, and only then delete it.")
}

func (t *template) idsOf(stack *madeThing) *draft.Struct {
	ids := &draft.Struct{}
	for _, r := range t.resources {
		made := stack.member(r.name)
		switch {
		case r.failure != nil || r.kind == "" || r.node.Get("external_id") != nil:
		case made != nil:
			ids.Append(r.adoption(r.key, made, len(r.clauses) > 0))
		case len(r.clauses) == 0:
			ids.LeaveOut(r.name, draft.Gapf(r.at, "%s does not list it, so it is not adopted and would be made anew", stack.at.File))
		}
	}
	for _, made := range stack.members {
		if t.byName[made.name] == nil {
			ids.LeaveOut(made.name, draft.Gapf(made.at, "%s has no such resource, so it is not adopted", t.file))
		}
	}
	return ids
}

// adoption returns what takes over one thing. mayLack says that the parameters decide whether its resource is there.
func (r *resource) adoption(key string, made *madeThing, mayLack bool) *draft.Entry {
	fields := &draft.Struct{}
	entry := &draft.Entry{Key: key, Name: made.name, At: made.at, Value: fields, MayLack: mayLack}
	switch {
	case r.kind == stackKind && !made.isStack:
		entry.Value = draft.Gapf(made.at, "the list lacks its members, so they are not adopted and would be made anew: %s", listHint)
	case r.nested != nil:
		fields.Add("resources", r.nested.idsOf(made))
	case r.member != nil && !made.isNumbered() && r.listedIndexes() == nil:
		entry.Value = draft.Gapf(made.at, "its members are not numbered from 0 up, so they are not adopted and would be made anew")
	case r.member != nil:
		members := &draft.Struct{}
		for _, member := range made.inOrder() {
			members.Append(r.member.adoption(member.name, member, true))
		}
		fields.Add("resources", members)
	case made.id == "":
		entry.Value = draft.Gapf(made.at, "Heat has made nothing for it, so it would be made anew")
	default:
		fields.Add("adoptID", draft.Text(made.id))
	}
	return entry
}
