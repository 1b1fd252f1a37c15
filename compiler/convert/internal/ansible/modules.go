package ansible

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// A module says how its tasks are converted.
type module struct {
	// names are its own and those that it has had.
	names []string
	// kind is "" if what it makes is a part of another resource.
	kind    string
	connect func(*call)
	convert func(*call)
	// results maps the paths of what it returns to attributes. "name" and "id" are those of its object.
	results map[string]string
}

func findModule(name string) *module {
	for _, m := range slices.Concat(openStackModules(), loadBalancerModules(), lxdModules(), decortModules()) {
		if slices.Contains(m.names, name) {
			return m
		}
	}
	return nil
}

// A call is the work on one turn of a task.
type call struct {
	*declare.Arguments
	scope  *scope
	module *module
	task   *task
	// made is what the task makes.
	made *object
}

func (s *scope) call(m *module, t *task) draft.Expr {
	given, gap := s.argumentsOf(m, t)
	c := &call{Arguments: declare.NewArguments(s.engine, t.At, given), scope: s, module: m, task: t}
	c.made = &object{Context: s.Context, connection: &draft.Struct{}, fields: c.Fields}
	if gap != nil {
		c.Fail(*gap)
	}
	connecting := *c
	connecting.Arguments = c.Into(c.made.connection)
	m.connect(&connecting)
	c.made.name = c.Take("name", "display_name")
	if m.kind == "" {
		c.makePart()
	} else {
		c.makeResource()
	}
	s.objects.Add(m.names[0], c.made.name, c.made)
	return c.result("")
}

// argumentsOf evaluates those of a task, over its args and its module_defaults.
func (s *scope) argumentsOf(m *module, t *task) (*draft.Struct, *draft.Gap) {
	var layers []*input.Node
	for _, defaults := range s.defaults {
		if !defaults.IsMap() {
			return &draft.Struct{}, new(draft.Gapf(defaults.At, "module_defaults has to be written out"))
		}
		for _, pair := range defaults.Pairs() {
			isGroup := slices.Contains([]string{"group/os", "group/openstack.cloud.openstack", "group/openstack.cloud.os"}, pair.Key) && isOfOpenStack(m)
			if isGroup || slices.Contains(m.names, shortName(pair.Key)) {
				layers = append(layers, pair.Value)
			}
		}
	}
	given := &draft.Struct{}
	for _, layer := range append(layers, t.Get("args"), t.args) {
		value := s.value(layer)
		fields, isWritten := value.(*draft.Struct)
		if value == nil {
			continue
		} else if !isWritten {
			return given, new(s.engine.Unfit(layer.At, "a mapping of arguments", value))
		}
		for _, entry := range fields.Entries {
			given.Entries = slices.DeleteFunc(given.Entries, func(earlier *draft.Entry) bool { return earlier.Key == entry.Key })
			given.Append(&draft.Entry{Key: entry.Key, Value: entry.Value, At: cmp.Or(layer.Get(entry.Key), layer).At})
		}
	}
	return given, nil
}

func isOfOpenStack(m *module) bool { return m.kind == "" || strings.HasPrefix(m.kind, "openstack.") }

func (c *call) entry() *draft.Entry {
	return &draft.Entry{Name: c.task.title, Doc: comment(c.task.Node), At: c.task.At}
}

func (c *call) makeResource() {
	if c.made.name == nil {
		c.Fail(draft.Gapf(c.At, "it gives no name"))
	}
	if state := c.Take("state"); draft.Same(state, draft.Text("absent")) {
		c.remove()
	} else {
		c.module.convert(c)
		c.Finish()
	}
	c.checkDeletion()
	c.made.resource = c.scope.resources.Declare(&declare.Resource{
		Kind: c.module.kind, Name: c.made.name, Connection: c.made.connection, Fields: c.Fields, Entry: c.entry(), Context: c.scope.Context,
	})
	c.made.fields = c.made.resource.Fields
}

// A word for a state is Ansible's and plan's.
type word struct{ theirs, ours string }

// state sets the field for the module's state. The first word is the default.
func (c *call) state(words ...word) {
	given := jinja.Plain(c.Or(draft.Text(words[0].theirs), "state"))
	table, isSame := &draft.Struct{}, true
	for _, pair := range append(words, word{"absent", "absent"}) {
		table.Add(pair.theirs, draft.Text(pair.ours))
		isSame = isSame && pair.theirs == pair.ours
	}
	draft.Suppose(given, draft.Text(words[0].theirs))
	c.Set("state", draft.Map(given, func(given draft.Expr) draft.Expr {
		theirs, isKnown := given.(draft.Text)
		switch {
		case isKnown:
			return draft.First(table.Get(string(theirs)), draft.Gapf(c.At, "the state %s has no counterpart", theirs))
		case isSame:
			return given
		}
		return draft.Codef(draft.TextType, "%s[%s]", table, given)
	}))
}

// presence sets the state of a kind whose default is "present".
func (c *call) presence() {
	if !draft.Same(c.Or(draft.Text("present"), "state"), draft.Text("present")) {
		c.state(word{"present", "present"})
	}
}

// timeout keeps one that is given. Ansible's default is for a single step, and would be too short for a whole action.
func (c *call) timeout() {
	c.Copy("timeout", func(seconds draft.Expr) draft.Expr {
		return draft.Map(draft.AsNumber(seconds), func(seconds draft.Expr) draft.Expr { return draft.Join(seconds, draft.Text("s")) })
	}, "timeout")
}

// result returns what the task registers at a path.
func (c *call) result(path string) draft.Expr {
	if attribute, isResult := c.module.results[path]; isResult {
		return c.made.attribute(attribute, c.task)
	}
	unknown := draft.Gapf(input.Place{}, "%s of %q is not known offline", path, c.task.title)
	leadsOn := slices.ContainsFunc(slices.Collect(maps.Keys(c.module.results)), func(known string) bool { return strings.HasPrefix(known, path+".") })
	if path != "" && !leadsOn {
		return unknown
	}
	return jinja.Members("the result of "+c.task.title, func(key string, _ input.Place) draft.Expr {
		return c.result(strings.TrimPrefix(path+"."+key, "."))
	})
}

// returning makes the results of a module that returns its object under some keys.
func returning(keys string, attributes map[string]string) map[string]string {
	results := map[string]string{"id": "id"}
	for key := range strings.FieldsSeq(keys) {
		results[key+".id"], results[key+".name"] = "id", "name"
		for path, attribute := range attributes {
			results[key+"."+path] = attribute
		}
	}
	return results
}
