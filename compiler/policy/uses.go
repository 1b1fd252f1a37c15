package policy

import (
	"slices"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// uses returns the resources of the plan that a resource names.
func (s *subjects) uses(resource *schema.Resource) schema.Props {
	if used := s.used[resource]; used != nil {
		return used
	}
	used, kind := schema.Props{}, kinds.Get(resource.Kind)
	s.used[resource] = used
	if len(resource.DependsOn) == 0 || kind == nil {
		return used
	}
	named := kind.Uses(resource, schema.ConnectionOf(s.plan.Connections, resource.Connection, resource.Kind))
	for _, address := range resource.DependsOn {
		other := s.plan.Resources[address]
		// A name that is not known yet can only be that of something the resource depends on.
		if other != nil && slices.ContainsFunc(named, func(use schema.Use) bool {
			mayNameIt := use.Name == other.Name || !schema.Known(use.Name)
			return use.Kind == other.Kind && mayNameIt
		}) {
			used[address] = s.view(other)
		}
	}
	// A name that was put together from references has no edge to the object that bears it.
	if len(resource.References) > 0 {
		for _, use := range named {
			for _, address := range s.resourcesNamed(resource, use) {
				used[address] = s.view(s.plan.Resources[address])
			}
		}
	}
	return used
}

// resourcesNamed returns the addresses of the resources that a use is sure to mean.
func (s *subjects) resourcesNamed(user *schema.Resource, use schema.Use) (addresses []string) {
	if s.named == nil {
		s.named = kinds.NewDirectory(s.plan.Connections)
		for address, r := range s.plan.Resources {
			s.named.Add(address, r)
		}
	}
	for _, match := range s.named.Find(user, use) {
		if match.Likelihood == kinds.Certain {
			addresses = append(addresses, match.Address)
		}
	}
	return addresses
}

// foreign returns the objects of its own platform that an action makes a resource name,
// and that the plan does not manage.
func (s *subjects) foreign(action *schema.Action) []any {
	resource, kind := s.plan.Resources[action.Resource], kinds.Get(action.Kind)
	found := []any{}
	inPlan := resource != nil && resource.Kind == action.Kind
	setsFields := !action.Teardown && !action.RecordOnly && len(action.Changes) > 0
	if !inPlan || !setsFields {
		return found
	}
	named := resource.Unfolded().Folded(s.nameIn)
	for _, use := range kind.Uses(named, schema.ConnectionOf(s.plan.Connections, resource.Connection, resource.Kind)) {
		added := slices.ContainsFunc(action.Changes, func(change schema.Change) bool {
			return use.Path.Overlaps([]schema.Change{change}) && !holds(change.From, use.Name)
		})
		samePlatform := schema.PlatformOf(use.Kind) == resource.Platform()
		isManaged := func(address string) bool { return !s.plan.Resources[address].Lookup }
		if added && samePlatform && !slices.ContainsFunc(s.resourcesNamed(resource, use), isManaged) {
			found = append(found, shape.View(shape.Object{Kind: use.Kind, Name: use.Name}))
		}
	}
	return found
}

// nameIn is a [schema.Resolver] that puts a resource's name in place of its name or id.
// Any other placeholder could name anything, so it becomes text that is no resource's name.
func (s *subjects) nameIn(part schema.Part) (string, bool) {
	identifies := part.Ref.Attribute == "name" || part.Ref.Attribute == "id"
	if target := s.plan.Resources[part.Ref.Address]; target != nil && identifies {
		return target.Name, true
	}
	return "(not known)", true
}

// holds reports whether a value is a name, or a list that has it.
func holds(value any, name string) bool {
	list, _ := value.([]any)
	return value == any(name) || slices.Contains(list, any(name))
}
