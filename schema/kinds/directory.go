package kinds

import (
	"cmp"
	"slices"

	"github.com/plan/plan/schema"
)

// A Directory tells which resources a name in another resource may mean.
type Directory struct {
	connections map[string]schema.Connection
	named       map[kindAndName][]Match
	places      map[platformAndLabel]place
	// names holds the name of each resource, by its address.
	names map[string]string
}

type (
	kindAndName      struct{ kind, name string }
	platformAndLabel struct{ platform, label string }
)

// A place is where a connection leads, from the exact to the rough.
type place struct{ location, likelyLocation, server, host string }

// A Match is a resource that a name may mean.
type Match struct {
	Address  string
	Resource *schema.Resource
	Likelihood
}

// A Likelihood says how sure it is that a name means a resource. The smaller is the surer.
type Likelihood int

// The likelihoods. Only the platform can tell whether any but the first holds.
const (
	// Certain is a resource where the one that names it is.
	Certain Likelihood = iota
	// sameProject is one in what seems to be the same project, or in another namespace, where the user's server may run.
	sameProject
	// lentByDefault is one in the default project, whose objects of that kind a project may use in place of its own.
	lentByDefault
	// lentByOther is one in any other project that may do so.
	lentByOther
	// Unrelated is only a namesake.
	Unrelated
)

// NewDirectory returns an empty directory for resources that are behind those connections.
func NewDirectory(connections map[string]schema.Connection) *Directory {
	return &Directory{connections, map[kindAndName][]Match{}, map[platformAndLabel]place{}, map[string]string{}}
}

// Add lists a resource.
func (d *Directory) Add(address string, resource *schema.Resource) {
	key := kindAndName{resource.Kind, resource.Name}
	d.named[key] = append(d.named[key], Match{Address: address, Resource: resource})
	d.names[address] = resource.Name
}

// Find returns the resources that one of a user's uses may mean, the likeliest first.
func (d *Directory) Find(user *schema.Resource, use schema.Use) []Match {
	var matches []Match
	for _, match := range d.named[kindAndName{use.Kind, use.Name}] {
		match.Likelihood = d.Likelihood(user, use, match.Resource)
		if match.Likelihood != Unrelated {
			matches = append(matches, match)
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Likelihood, b.Likelihood) })
	return matches
}

// Likelihood says how sure it is that a user which gives another resource's name means that one.
func (d *Directory) Likelihood(user *schema.Resource, use schema.Use, other *schema.Resource) Likelihood {
	kind := Get(other.Kind)
	scope, userScope := d.withNames(kind.Scope(other)), d.withNames(use.Scope)
	if user.Kind == other.Kind && use.Scope == "" {
		userScope = d.withNames(kind.Scope(user))
	}
	inProject := Certain
	switch {
	case scope == userScope:
	case use.Scope != "" && schema.Known(scope+userScope):
		return Unrelated
	default:
		inProject = sameProject
	}
	from, at := d.placeOf(user), d.placeOf(other)
	switch {
	case user.Platform() != other.Platform() && from.host == at.host:
		return inProject
	case from.server != at.server:
		return Unrelated
	case from.location == at.location, kind.ServerWide:
		return inProject
	case from.likelyLocation == at.likelyLocation:
		return sameProject
	case kind.Lender == "", other.Name == kind.BuiltIn: // a project that has any of its own has that one
		return Unrelated
	case at.likelyLocation == at.server:
		return lentByDefault
	case kind.Lender == schema.AnyProject:
		return lentByOther
	}
	return Unrelated
}

// withNames fills in the references to the names of resources.
func (d *Directory) withNames(text string) string {
	folded, _ := schema.Fold(text, func(part schema.Part) (string, bool) {
		name, listed := d.names[part.Ref.Address]
		return name, listed && part.Ref.Attribute == "name"
	}).(string)
	return folded
}

func (d *Directory) placeOf(r *schema.Resource) place {
	key := platformAndLabel{r.Platform(), r.Connection}
	if _, known := d.places[key]; !known {
		connection := schema.ConnectionOf(d.connections, r.Connection, r.Kind)
		d.places[key] = place{Location(connection), likelyLocation(connection), serverOf(connection), Host(d.connections, connection)}
	}
	return d.places[key]
}
