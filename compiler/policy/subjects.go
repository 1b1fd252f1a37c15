package policy

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/plan/plan/compiler/analysis"
	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A subject is one thing that a rule judges.
type subject struct {
	// each is the sort of thing that it is.
	each                    string
	address, action, source string
	value                   schema.Props
	// resource is set if the subject is one.
	resource *schema.Resource
	// step is set if the subject is an action.
	step *schema.Action
	// flow is set if the subject is one that is known. isSupposed says that it is one that an unknown may hide.
	flow       *schema.Access
	isSupposed bool
	// gap says why some of its values are [shape.Unseen].
	gap string
	// hiddenServer says that the subject is a server whose address is not known.
	hiddenServer bool
	// rechecked says that exec shows the subject to [Verdict.Recheck] before it acts on it.
	rechecked bool
}

// subjects makes the subjects of a plan.
type subjects struct {
	plan        *schema.Plan
	views, used map[*schema.Resource]schema.Props
	named       *kinds.Directory
	analysed    func() *schema.Analysis
	// actedOn holds the objects that have actions, and moves their old addresses, both by address.
	actedOn map[string]Object
	moves   map[string]string
	// realPath is [Options.RealPath].
	realPath func(string) string
}

func subjectsOf(plan *schema.Plan) *subjects {
	return &subjects{
		plan: plan, views: map[*schema.Resource]schema.Props{}, used: map[*schema.Resource]schema.Props{},
		analysed: sync.OnceValue(func() *schema.Analysis { return analysis.Analyze(plan) }),
	}
}

// each passes on the subjects of one sort. Those that are many are made one at a time, since together they are several times the size of the plan.
func (s *subjects) each(each string, visit func(subject)) {
	complete := func(one subject) {
		one.each, one.value[shape.Stack] = each, s.plan.Stack
		visit(one)
	}
	var few []subject
	switch each {
	case eachResource:
		for _, address := range schema.SortedKeys(s.plan.Resources) {
			complete(s.resource(address))
		}
	case eachAction:
		s.actions(s.plan.Actions, true, complete)
	case eachUndo:
		s.actions(s.plan.Undo, false, complete)
	case eachAccess:
		s.flows(complete)
	case eachConnection:
		few = slices.Concat(s.declaredConnections(), s.impliedConnections(), s.imageServers())
	case eachSecret:
		few = s.secrets()
	case eachOutput:
		few = s.outputs()
	case eachUsage:
		few = s.usage()
	case eachPlan:
		few = []subject{s.wholePlan()}
	}
	for _, one := range few {
		complete(one)
	}
}

func (s *subjects) wholePlan() subject {
	return subject{address: s.stackAddress(), value: shape.View(s.plan)}
}

// What is not a resource has an address with a colon, which no resource's has.
func connectionAddress(label string) string { return "connection:" + label }
func (s *subjects) stackAddress() string    { return "stack:" + s.plan.Stack }

// view is for a resource that is part of other subjects, and may be so many times.
func (s *subjects) view(resource *schema.Resource) schema.Props {
	if s.views[resource] == nil {
		s.views[resource] = shape.View(resource)
	}
	return s.views[resource]
}

func (s *subjects) resource(address string) subject {
	resource := s.plan.Resources[address]
	value := shape.View(resource)
	value[shape.Address], value[shape.Stack], value[shape.NotOurs] = address, s.plan.Stack, s.actedOn[address].NotOurs || resource.Lookup
	return subject{each: eachResource, address: address, source: resource.Source, value: value, resource: resource, rechecked: true}
}

func (s *subjects) actions(actions []*schema.Action, forward bool, visit func(subject)) {
	for _, action := range actions {
		one := s.action(action)
		one.rechecked = forward && !action.Teardown && action.Verb != schema.Move
		visit(one)
	}
}

func (s *subjects) action(action *schema.Action) subject {
	value := shape.View(action)
	object := s.objectOf(action)
	value[shape.Address], value[shape.Stack] = action.Resource, s.plan.Stack
	value["name"], value[shape.Server], value[shape.NotOurs] = object.Name, object.Server, object.NotOurs
	if desired := s.plan.Resources[action.Resource]; desired != nil && desired.Kind == action.Kind {
		value[shape.Desired] = s.view(desired)
	}
	address := action.Resource
	if address == "" {
		address = s.stackAddress()
	}
	return subject{each: eachAction, address: address, action: action.ID, source: action.Source, value: value, step: action}
}

func (s *subjects) outputs() (list []subject) {
	changed := schema.ChangedPaths(s.plan.OutputChanges)
	for _, name := range schema.SortedKeys(s.plan.Outputs) {
		output := shape.Output{Name: schema.Escape(name), Value: s.plan.Outputs[name], Changed: changed.Overlaps(schema.Path{name})}
		list = append(list, subject{address: "output:" + name, value: shape.View(output)})
	}
	return list
}

func (s *subjects) secrets() []subject {
	users, sources := map[schema.Secret][]string{}, map[schema.Secret]string{}
	collect := func(address, source string, props schema.Props) {
		for _, part := range schema.Placeholders(props) {
			if users[part.Secret] == nil {
				sources[part.Secret] = source
			}
			users[part.Secret] = append(users[part.Secret], address)
		}
	}
	for _, label := range schema.SortedKeys(s.plan.Connections) {
		collect(connectionAddress(label), s.plan.Connections[label].Source, s.plan.Connections[label].Props)
	}
	for _, address := range schema.SortedKeys(s.plan.Resources) {
		collect(address, s.plan.Resources[address].Source, s.plan.Resources[address].Props)
	}
	collect(s.stackAddress(), "", s.plan.Outputs)

	var list []subject
	for _, secret := range s.plan.Secrets {
		store, name := secret.Source()
		if store == "file" {
			name = s.fileOf(name)
		}
		value := shape.View(shape.Secret{Ref: string(secret), Store: store, Name: name, UsedBy: slices.Compact(users[secret])})
		list = append(list, subject{address: "secret:" + string(secret), source: sources[secret], value: value})
	}
	return list
}

// fileOf returns a secret's path without detours, so that a rule on its start means what it says.
func (s *subjects) fileOf(name string) string {
	if s.realPath != nil {
		name = s.realPath(name)
	}
	if strings.Contains(name, `\`) { // what it separates depends on the system that runs exec
		return name
	}
	return filepath.ToSlash(filepath.Clean(name))
}

// awaited returns the resource whose values settle an unknown one at a path in a
// subject, or "" if exec never shows that value to policy.
func (s *subjects) awaited(of subject, path schema.Path) string {
	each := of.each
	insideMember := len(path) > 2 && slices.Contains([]string{"resources", "actions"}, path[0])
	if each == eachPlan && insideMember {
		address, _ := s.owner(path)
		of, path = subject{address: address, rechecked: true}, path[2:]
	}
	switch {
	case !of.rechecked || path.HasPrefix(schema.Path{"references"}):
		return ""
	case each == eachResource && len(path) > 1 && path[0] == shape.Uses:
		return path[1]
	}
	return of.address
}

// owner returns the address and source of what a path from the root of the plan leads into.
func (s *subjects) owner(path schema.Path) (address, source string) {
	if len(path) < 2 {
		return s.stackAddress(), ""
	}
	actions := map[string][]*schema.Action{"actions": s.plan.Actions, "undo": s.plan.Undo}[path[0]]
	if i, err := strconv.Atoi(path[1]); err == nil && i < len(actions) {
		return actions[i].Resource, actions[i].Source
	}
	if resource := s.plan.Resources[path[1]]; path[0] == "resources" && resource != nil {
		return path[1], resource.Source
	}
	if path[0] == "connections" {
		return connectionAddress(path[1]), s.plan.Connections[path[1]].Source
	}
	return s.stackAddress(), ""
}
