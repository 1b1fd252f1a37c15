package compiler

import (
	"slices"
	"strings"
	"time"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A leaf is a resource with what linking needs to know of it.
type leaf struct {
	*schema.Resource
	address  string
	kind     *schema.Kind
	parent   *stack
	declared []string // dependsOn as written
	mentions []mention
}

// readLeaf adds a resource to the model, if it has no mistake.
func (c *compilation) readLeaf(parent *stack, address string, value cue.Value, report schema.Report) bool {
	before := len(c.problems)
	export := exporter{c: c, report: report, resource: value}
	fields, whole := export.fields(value, make(schema.Path, 0, 8))
	whole = !c.explainRest(value, address, nil, before) && whole
	kind := kindOf(fields, whole, report)
	if kind == nil {
		return false
	}
	checkSettings(fields, report)
	checkLookup(fields, report)
	c.checkAdoptFrom(fields, report)
	if definition := c.schemas.of(kind.Definition, schema.CommonDefinition); whole {
		definition.Check(fields, report)
	} else {
		definition.CheckGiven(fields, report)
	}
	if c.failedSince(before) || !whole {
		return false
	}
	l := &leaf{address: address, kind: kind, parent: parent, declared: texts(fields["dependsOn"]), mentions: export.mentions}
	unwritten := kind.Fields().Unwritten(fields)
	var conditions []string
	if fields["lookup"] == true {
		conditions = schema.SortedKeys(fields)
	}
	l.Resource = c.newResource(l, fields, report)
	if c.failedSince(before) {
		return false
	}
	// A mistake in a value does not keep the edges from being checked.
	c.leaves = append(c.leaves, l)
	checkTriggers(l, report)
	kind.Normalize(l.Resource, report)
	l.Unwritten = unwritten(l.Props)
	if l.Lookup {
		kind.AsLookup(l.Resource, conditions)
	}
	if ownsObject := !l.Lookup && l.State != schema.Absent; ownsObject {
		l.StackOutputs = export.stackOutputs
	} else {
		l.AdoptFrom = ""
	}
	checkDrain(l, report)
	c.values.add(l)
	if c.failedSince(before) {
		return false
	}
	c.model.Resources[address] = l.Resource
	return true
}

func kindOf(fields schema.Props, whole bool, report schema.Report) *schema.Kind {
	name, isText := fields["kind"].(string)
	if kind := kinds.Get(name); kind != nil {
		return kind
	}
	choices := append(kinds.Names(), stackKind)
	list := "choose from " + strings.Join(choices, ", ")
	switch given, ok := fields["kind"]; {
	case isText:
		report.Error(schema.Path{"kind"}, "unknown kind "+shape.Describe(name), suggestKind(name, choices, list))
	case ok:
		report.Error(schema.Path{"kind"}, "must be a string, not "+shape.Describe(given), list)
	case !whole:
	case fields["type"] != nil:
		report.Error(nil, "the resource has no kind", `"kind", not "type", says what it is: `+list)
	case fields["resources"] != nil:
		report.Error(nil, "the resource has no kind", `a nested stack has kind: "stack"`)
	default:
		report.Error(nil, "the resource has no kind", "add kind: "+list)
	}
	return nil
}

// suggestKind also knows a kind by its last word or its platform alone.
func suggestKind(name string, choices []string, otherwise string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return strings.ContainsRune("._-: /", c) })
	if meant := schema.NearMiss(strings.Join(words, "."), choices); meant != "" {
		return schema.DidYouMean(meant)
	}
	for part := range 2 {
		near := slices.DeleteFunc(slices.Clone(choices), func(choice string) bool {
			halves := strings.Split(choice, ".")
			return len(halves) < 2 || !slices.Contains(words, halves[part])
		})
		if len(near) == 1 {
			return schema.DidYouMean(near[0])
		}
		if len(near) > 1 {
			return "choose from " + strings.Join(near, ", ")
		}
	}
	return otherwise
}

// checkSettings checks what CUE cannot of the fields that resources and stacks share.
func checkSettings(fields schema.Props, report schema.Report) {
	for _, name := range []string{"namePrefix", "connection", "migrateFrom", "state", "dependsOn", "timeout", "movedFrom", "takeOver", "ignoreChanges", "drain"} {
		if value, given := fields[name]; given && !schema.Known(value) {
			hint := "it must be known when the spec is compiled: use a plain value"
			if name == "dependsOn" {
				hint = "write the address, such as \"db\"; a reference in any other field makes the edge by itself"
			}
			report.Error(schema.Path{name}, "cannot hold a reference or a secret", hint)
			delete(fields, name)
		}
	}
	if name, given := fields["name"].(string); given {
		if name == "" {
			report.Error(schema.Path{"name"}, "cannot be empty", "leave it out for the default name")
		} else if schema.BearsSecret(name) {
			report.Error(schema.Path{"name"}, "cannot hold a secret", "names appear in plans and in the state: use a plain value")
		}
	}
	if text, given := fields["timeout"].(string); given {
		if limit, err := time.ParseDuration(text); err != nil || limit <= 0 {
			report.Error(schema.Path{"timeout"}, shape.Describe(text)+" is not a duration above zero", `write it with a unit, such as "90s" or "10m"`)
		}
	}
	checkMovedFrom(fields, report)
}

// newResource takes the common fields out of fields, which become the props.
func (c *compilation) newResource(l *leaf, fields schema.Props, report schema.Report) *schema.Resource {
	setting := func(name string) any {
		if value, given := fields[name]; given {
			return value
		}
		return l.parent.settings[name]
	}
	text := func(name string) string {
		if value, given := setting(name).(string); given {
			return value
		}
		return defaultOf(l.kind, name)
	}
	r := &schema.Resource{
		Kind:               l.kind.Name,
		Name:               text("name"),
		State:              text("state"),
		Timeout:            text("timeout"),
		TakeOver:           text("takeOver"),
		AdoptID:            text("adoptID"),
		AdoptFrom:          text("adoptFrom"),
		Protect:            setting("protect") == true,
		Adopt:              setting("adopt") == true || text("adoptID") != "",
		Retain:             setting("retain") == true,
		CreateBeforeDelete: setting("createBeforeDelete") == true,
		AllowReplace:       setting("allowReplace") == true || setting("allowReplace") == nil && !l.kind.HoldsData,
		NeverReplace:       setting("allowReplace") == false,
		Disposable:         setting(schema.DisposableField) == true,
		OldAddresses:       oldAddresses(l.parent, l.address, fields),
		Lookup:             fields["lookup"] == true,
		Exclusive:          exclusiveOf(l, fields, report),
		IgnoreChanges:      pathsIn(l.kind, fields, "ignoreChanges", report),
		Drain:              pathsIn(l.kind, fields, "drain", report),
		MaxUnavailable:     l.parent.maxUnavailable,
		Connection:         c.connectionFor(l, fields, report),
		Source:             report.Locate(nil),
		Locate:             c.spec.lineFinder(l.address),
		Props:              fields,
	}
	if len(r.OldAddresses) > 0 {
		r.MovedFrom = r.OldAddresses[0]
	}
	if r.Name == "" {
		r.Name, r.DefaultName = schema.DefaultName(c.prefix, l.address), true
	}
	if label, given := fields["migrateFrom"].(string); given && c.knownConnection(label, r.Platform(), schema.Path{"migrateFrom"}, report) {
		r.MigrateFrom = label
	}
	l.kind.Fields().Fill(fields)
	delete(fields, "migrateFrom")
	for _, field := range schema.CommonDefinition.Fields() {
		if !schema.IsTrigger(field.Name) {
			delete(fields, field.Name)
		}
	}
	return r
}
