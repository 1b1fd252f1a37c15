package shape

import (
	"cmp"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// The fields that a rule sees beside those of the plan's JSON.
const (
	// Address is that of a resource, or of the resource of an action.
	Address = "address"
	// Uses holds, by address, the resources of the plan that a resource names.
	Uses = "uses"
	// Desired is the resource that an action works on, if the plan has it.
	Desired = "desired"
	// Label is that of a connection.
	Label = "label"
	// Implied says of a connection that the spec does not declare it.
	Implied = "implied"
	// Foreign lists the objects outside the spec that an action makes its resource name.
	Foreign = "foreign"
	// Stack is the plan's, in every subject.
	Stack = "stack"
	// Server and NotOurs are, in a resource, what they are in its actions.
	Server  = "server"
	NotOurs = "notOurs"
	// Cause is that of an action.
	Cause = "cause"
	// Target is the resource that a flow reaches, and Change what the plan does to the flow.
	Target = "target"
	Change = "change"
	// Known is false of a flow that only may be there, behind something that the analysis cannot see.
	Known = "known"
	// Exceeds says that a run needs more than a quota leaves.
	Exceeds = "exceeds"
)

// Unseen stands for a value that the analysis cannot tell. No pattern can decide on it.
type Unseen struct{}

// ImageKind is the kind of the connection that stands for an image server.
const ImageKind = "image"

// An ImageServer is what a rule sees of a server that resources fetch their images from.
type ImageServer struct {
	Kind    string   `json:"kind"`
	Address string   `json:"address"`
	Implied bool     `json:"implied"`
	UsedBy  []string `json:"usedBy"`
}

// An Object is what a rule sees of something that is not in the spec.
type Object struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// A Secret is what a rule sees of a secret reference.
type Secret struct {
	Ref    string   `json:"ref"`
	Store  string   `json:"store"`
	Name   string   `json:"name"`
	UsedBy []string `json:"usedBy"`
}

// An Output is what a rule sees of one of the stack's outputs.
type Output struct {
	Name    string `json:"name"`
	Value   any    `json:"value"`
	Changed bool   `json:"changed"`
}

// Subjects holds the shapes of what rules judge.
type Subjects struct{ Resource, Action, Connection, Secret, Output, Access, Usage, Plan Set }

// All derives the shapes from the plan's Go types and the kinds' schemas.
var All = sync.OnceValue(func() Subjects {
	var subjects Subjects
	var resources, actions, connections Set
	kindNames, actionKinds := words(kinds.Names()), words(append(kinds.Names(), schema.StackKind))
	foreign := container(cue.ListKind, Set{ofType(reflect.TypeFor[Object]()).with("kind", kindNames)})
	for _, name := range kinds.Names() {
		kind := kinds.Get(name)
		resource := resourceShape(kind).with("kind", kindNames)
		action := actionShape(resource, kind.Verbs()).with("kind", actionKinds)
		resources, actions = append(resources, resource), append(actions, action)
		subjects.Action = append(subjects.Action, action.with(Desired, Set{resource}).with(Address, Text()).with(Foreign, foreign))
	}
	barrier := actionShape(&Shape{Kind: schema.StackKind}, nil).with("kind", actionKinds).with("verb", words([]schema.Verb{schema.Sync}))
	actions, subjects.Action = append(actions, barrier), append(subjects.Action, barrier.with(Address, Text()))
	for _, resource := range resources {
		subjects.Resource = append(subjects.Resource, resource.with(Address, Text()).with(Uses, container(cue.StructKind, resources)).
			with(Server, Text()).with(NotOurs, of(cue.BoolKind)))
	}

	var platformNames []string
	for _, platform := range kinds.Platforms() {
		platformNames = append(platformNames, platform.Name)
	}
	serverKinds := words(append(platformNames, ImageKind))
	for _, platform := range kinds.Platforms() {
		connection := connectionShape(platform).with("kind", words(platformNames))
		connections = append(connections, connection)
		subjects.Connection = append(subjects.Connection, connection.with("kind", serverKinds).with(Label, Text()).with(Implied, of(cue.BoolKind)))
	}
	imageServer := ofType(reflect.TypeFor[ImageServer]()).with("kind", serverKinds)
	imageServer.Kind = ImageKind
	subjects.Connection = append(subjects.Connection, imageServer)
	subjects.Secret = Set{ofType(reflect.TypeFor[Secret]()).with("store", words([]string{"env", "file", schema.DerivedStore}))}
	subjects.Output = Set{ofType(reflect.TypeFor[Output]())}
	var targets Set
	for _, resource := range resources {
		targets = append(targets, resource.with(Address, Text()))
	}
	subjects.Access = Set{ofType(reflect.TypeFor[schema.Access]()).with(Target, targets).with(Known, of(cue.BoolKind)).
		with(Change, words([]schema.AccessChange{schema.Opened, schema.Closed, schema.Kept}))}
	subjects.Usage = Set{ofType(reflect.TypeFor[schema.Usage]()).with("what", words(schema.Measures())).with(Exceeds, of(cue.BoolKind))}
	for _, set := range []Set{subjects.Resource, subjects.Action, subjects.Connection, subjects.Secret, subjects.Output, subjects.Access, subjects.Usage} {
		for i, subject := range set {
			set[i] = subject.with(Stack, Text())
		}
	}
	subjects.Plan = Set{ofType(reflect.TypeFor[schema.Plan]()).
		with("op", words(schema.Ops())).
		with("resources", container(cue.StructKind, resources)).
		with("connections", container(cue.StructKind, connections)).
		with("actions", container(cue.ListKind, actions)).
		with("undo", container(cue.ListKind, actions))}
	return subjects
})

func (s *Shape) with(name string, field Set) *Shape {
	changed := *s
	changed.Fields = map[string]Set{}
	maps.Copy(changed.Fields, s.Fields)
	changed.Fields[name] = field
	return &changed
}

func container(types cue.Kind, element Set) Set { return Set{{Types: types, Element: element}} }

func words[T ~string](choices []T) Set {
	shape := &Shape{Types: cue.StringKind}
	for _, choice := range choices {
		shape.Words = append(shape.Words, string(choice))
	}
	return Set{shape}
}

func resourceShape(kind *schema.Kind) *Shape {
	resource := ofType(reflect.TypeFor[schema.Resource]())
	resource.Kind = kind.Name
	maps.Copy(resource.Fields, ofForm(kind.Form()).Fields)
	resource.Fields[schema.RestartOnField], resource.Fields[schema.ReplaceOnField] = Text(), Text()
	addChoices(Set{resource}, kind.Fields())
	for _, field := range kind.Fields() {
		if len(field.Keys) > 0 {
			shape := resource.Fields[field.Name][0]
			shape.Keys, shape.Spell = field.Keys.Names(), speller(kind, field.Name)
		}
	}
	return resource
}

// speller asks the kind itself, by normalising a resource that has nothing but one key.
func speller(kind *schema.Kind, field string) func(key, value string) string {
	return func(key, value string) string {
		probe := schema.Resource{Kind: kind.Name, Props: schema.Props{field: schema.Props{key: value}}}
		kind.Normalize(&probe, schema.Report{Problems: &schema.Problems{}})
		spelled, _ := schema.Path{field, key}.Lookup(probe.Props).(string)
		return cmp.Or(spelled, value)
	}
}

// addChoices notes which strings a field can hold, where its schema lists them.
func addChoices(set Set, fields schema.Fields) {
	for _, shape := range set {
		addChoices(shape.Element, fields)
		for _, field := range fields {
			for _, inner := range shape.Fields[field.Name] {
				inner.Words = Choices(field)
			}
			addChoices(shape.Fields[field.Name], field.Fields)
		}
	}
}

// Choices returns the strings that a field's type lists, or nil if it admits anything else.
func Choices(field *schema.Field) (choices []string) {
	for quoted := range strings.SplitSeq(field.Type, " | ") {
		word, err := strconv.Unquote(quoted)
		if err != nil {
			return nil
		}
		choices = append(choices, word)
	}
	return choices
}

func actionShape(resource *Shape, ownVerbs []schema.Verb) *Shape {
	changeable := resource.with(schema.OutputField, container(cue.StructKind, Text()))
	change := ofType(reflect.TypeFor[schema.Change]()).with("path", Set{{Types: cue.StringKind, Within: Set{changeable}}}).
		with(Cause, words(schema.Causes()))
	action := ofType(reflect.TypeFor[schema.Action]())
	action.Kind = resource.Kind
	return action.
		with("verb", words(append(schema.CommonVerbs(), ownVerbs...))).
		with("impact", words([]schema.Impact{schema.Safe, schema.Disruptive, schema.Destructive})).
		with(Cause, words(schema.Causes())).
		with("changes", container(cue.ListKind, Set{change})).
		with("differs", container(cue.ListKind, Set{change}))
}

func connectionShape(platform *schema.Platform) *Shape {
	connection := ofType(reflect.TypeFor[schema.Connection]())
	connection.Kind = platform.Name
	fields := ofForm(&schema.Form{Type: schema.Struct, Fields: platform.Connection.Fields()})
	addChoices(Set{fields}, platform.Connection.Fields())
	maps.Copy(connection.Fields, fields.Fields)
	return connection
}

var cueKinds = map[schema.ValueType]cue.Kind{
	schema.Any: cue.TopKind, schema.Text: cue.StringKind, schema.Integer: cue.NumberKind, schema.Number: cue.NumberKind,
	schema.Bool: cue.BoolKind, schema.List: cue.ListKind, schema.Struct: cue.StructKind,
}

func ofForm(form *schema.Form) *Shape {
	shape := &Shape{Types: cueKinds[form.Type]}
	switch {
	case form.Element != nil:
		shape.Element = Set{ofForm(form.Element)}
	case form.Type == schema.Struct:
		shape.Fields = map[string]Set{}
		for _, field := range form.Fields {
			if !field.Short {
				shape.Fields[field.Name] = Set{ofForm(field.Form)}
			}
		}
	}
	return shape
}
