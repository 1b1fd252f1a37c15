package compiler

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/internal/shape"
	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// passedDown are the settings of a stack that a member takes unless it gives its own.
var passedDown = []string{"timeout", "protect", "retain", "adopt", "adoptFrom", "takeOver", "allowReplace", "createBeforeDelete", "exclusive", schema.DisposableField}

// A stack is the top level or a nested stack, with what it passes down.
type stack struct {
	address string
	parent  *stack
	depth   int
	report  schema.Report
	since   int      // how many problems there were before it was read
	members []string // addresses
	leaves  int      // at any depth

	settings       schema.Props
	connections    map[string]string // label by platform
	maxUnavailable map[string]int
	movedFrom      []string  // given, or following from an enclosing stack's
	dependsOn      []string  // as written; after linking, absolute and with those of enclosing stacks
	mentions       []mention // in its outputs
}

func (s *stack) addressOf(key string) string {
	if s.address == "" {
		return key
	}
	return s.address + "/" + key
}

func lookup(value cue.Value, key string) cue.Value {
	return value.LookupPath(cue.MakePath(cue.Str(key)))
}

// isStruct reports whether the members of a value can be read, and says why if they cannot.
func (c *compilation) isStruct(value cue.Value, report schema.Report, at schema.Path) bool {
	value, _ = value.Default()
	switch kind := value.Kind(); kind {
	case cue.StructKind:
		return true
	case cue.BottomKind:
		for range source.Members(value) {
			return true
		}
		if !c.explain(value, report.Address, at) {
			report.Error(at, "has no single value", "give it one")
		}
	case cue.NullKind:
		report.Error(at, "has no value", "give it fields, or write {}; is the file cut off?")
	default:
		report.Error(at, fmt.Sprintf("must be a struct, not a value of type %s", kind), "write key: {…} for each entry")
	}
	return false
}

// readStack reads the settings, members and outputs of the top level or of a nested stack.
func (c *compilation) readStack(s *stack, value cue.Value, fields schema.Props) {
	c.stacks[s.address] = s
	checkSettings(fields, s.report)
	c.checkAdoptFrom(fields, s.report)
	c.inherit(s, fields)
	before := len(c.problems)
	if resources := lookup(value, "resources"); resources.Exists() && c.isStruct(resources, s.report, schema.Path{"resources"}) {
		for key, member := range c.membersOf(s, resources) {
			if c.counted > c.options.MaxResources {
				return
			}
			c.readMember(s, key, member)
		}
		c.broken[s.address] = c.explainRest(resources, s.address, schema.Path{"resources"}, before)
	}
	c.readOutputs(s, lookup(value, "outputs"))
	if c.explainRest(value, s.address, nil, s.since) {
		c.broken[s.address] = true
	}
	if !lookup(value, "resources").Exists() && !c.failedSince(s.since) {
		c.noteMissingResources(s)
	}
}

func (c *compilation) membersOf(s *stack, resources cue.Value) iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		for key, member := range source.Members(resources) {
			if !yield(key, member) {
				return
			}
		}
		if s.parent == nil {
			c.spec.independentMembers()(yield)
		}
	}
}

// noteMissingResources refuses a spec with no resources field. A nested stack may be there
// for its outputs alone, so the planner refuses that only if it has had members.
func (c *compilation) noteMissingResources(s *stack) {
	if s.parent == nil {
		s.report.Error(nil, "the spec has no resources field", "is a file missing or cut off? To delete all that is recorded, write resources: {}")
	} else {
		c.withoutResources[s.address] = s.report.Locate(nil)
	}
}

// inherit lays a stack's own settings over those of the enclosing one.
func (c *compilation) inherit(s *stack, fields schema.Props) {
	s.settings, s.connections = schema.Props{}, map[string]string{}
	if s.parent != nil {
		maps.Copy(s.settings, s.parent.settings)
		maps.Copy(s.connections, s.parent.connections)
		s.maxUnavailable = s.parent.maxUnavailable
	}
	for _, name := range passedDown {
		if value, given := fields[name]; given {
			s.settings[name] = value
		}
	}
	if label, given := fields["connection"].(string); given && c.knownConnection(label, "", schema.Path{"connection"}, s.report) {
		s.connections[c.model.Connections[label].Kind] = label
	}
	if limit, given := fields["maxUnavailable"].(float64); given {
		limits := map[string]int{s.address: int(limit)}
		maps.Copy(limits, s.maxUnavailable)
		s.maxUnavailable = limits
	}
	s.dependsOn = texts(fields["dependsOn"])
	s.movedFrom = oldAddresses(s.parent, s.address, fields)
}

func texts(list any) []string {
	items, _ := list.([]any)
	var found []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			found = append(found, text)
		}
	}
	return found
}

func (c *compilation) readMember(parent *stack, key string, value cue.Value) {
	address := parent.addressOf(key)
	report := c.about(address, value)
	c.broken[address] = true
	if !validKey(key, "the key of a resource", report) || !c.isStruct(value, report, nil) {
		return
	}
	parent.members = append(parent.members, address)
	if kind, _ := lookup(value, "kind").String(); kind == stackKind {
		c.readNested(parent, address, value, report)
		return
	}
	c.counted++
	for s := parent; s != nil; s = s.parent {
		s.leaves++
	}
	if c.readLeaf(parent, address, value, report) {
		delete(c.broken, address)
	}
}

// validKey reports whether a key can be part of an address or name an output or a connection.
func validKey(key, what string, report schema.Report) bool {
	switch {
	case !schema.Known(key):
		report.Error(nil, what+" cannot depend on a reference or a secret", "the shape of the graph must be known when the spec is compiled: use a plain value")
	case !schema.ValidAddress(key) || strings.Contains(key, "/"):
		report.Error(nil, shape.Describe(key)+" cannot be "+what, `use letters, digits, "_" and "-"`)
	default:
		return true
	}
	return false
}

func (c *compilation) readNested(parent *stack, address string, value cue.Value, report schema.Report) {
	if parent.depth >= c.options.MaxDepth {
		report.Error(nil, fmt.Sprintf("stacks nest more than %d deep", c.options.MaxDepth), "flatten the spec, or raise --max-depth")
		return
	}
	s := &stack{address: address, parent: parent, depth: parent.depth + 1, report: report, since: len(c.problems)}
	export := exporter{c: c, report: report}
	fields, _ := export.fields(value, nil, "resources", "outputs", "params")
	c.schemas.of(stackDefinition(), nil).Check(fields, report)
	// Every use of a wrong parameter would repeat its mistake.
	at := schema.Path{"params"}
	if params := lookup(value, "params"); params.Exists() {
		wrong := c.explain(params, address, at) || !c.isStruct(params, report, at)
		if wrong {
			return
		}
	}
	delete(c.broken, address)
	c.readStack(s, value, fields)
}

func (c *compilation) readOutputs(s *stack, value cue.Value) {
	at := schema.Path{"outputs"}
	if !value.Exists() || !c.isStruct(value, s.report, at) {
		return
	}
	before := len(c.problems)
	export := exporter{c: c, report: s.report}
	outputs, _ := export.fields(value, at)
	c.explainRest(value, s.address, at, before)
	s.mentions = export.mentions
	for name, output := range outputs {
		if name == "" || strings.ContainsAny(name, "./") {
			s.report.Error(slices.Concat(at, schema.Path{name}), "the name of an output cannot be empty or hold a dot or a slash", `use "_" or "-"`)
		} else if s.parent == nil {
			c.model.Outputs[name] = output
		} else {
			c.model.Outputs[s.address+"."+name] = output
		}
	}
}
