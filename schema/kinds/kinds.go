// Package kinds is the registry of platforms and their kinds, and reads the
// documents that must be checked against it.
package kinds

import (
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
	"github.com/plan/plan/schema/host"
	"github.com/plan/plan/schema/lxd"
	"github.com/plan/plan/schema/openstack"
)

var platforms = []*schema.Platform{
	decort.Platform,
	host.Platform,
	lxd.Platform,
	openstack.Platform,
}

// Platforms returns every platform, by name.
func Platforms() []*schema.Platform { return slices.Clone(platforms) }

// Platform returns the platform of that name, or nil.
func Platform(name string) *schema.Platform {
	for _, platform := range platforms {
		if platform.Name == name {
			return platform
		}
	}
	return nil
}

// Get returns the kind of that name, or nil.
func Get(name string) *schema.Kind {
	if platform := Platform(schema.PlatformOf(name)); platform != nil {
		for _, kind := range platform.Kinds {
			if kind.Name == name {
				return kind
			}
		}
	}
	return nil
}

// Names returns the name of every kind, sorted.
func Names() []string {
	var names []string
	for _, platform := range platforms {
		for _, kind := range platform.Kinds {
			names = append(names, kind.Name)
		}
	}
	slices.Sort(names)
	return names
}
