// Package kinds is the registry of platforms and their kinds, and reads the
// documents that must be checked against it.
package kinds

import (
	"encoding/json/v2"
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

// Location returns the fields of a connection that say which server and project
// it leads to, as text. Connections with one location differ only in credentials.
func Location(connection schema.Connection) string {
	locating := schema.Props{}
	if platform := Platform(connection.Kind); platform != nil && platform.Connection != nil {
		for name, value := range connection.Props {
			field := platform.Connection.Fields().Get(name)
			if field != nil && field.Locates && !schema.Equal(value, field.Default) {
				locating[name] = value
			}
		}
	}
	if len(locating) == 0 {
		return connection.Kind
	}
	text, _ := json.Marshal(locating, json.Deterministic(true)) // JSON values always encode
	return connection.Kind + " " + string(text)
}

// Identity is equal for two resources that are the same real object.
func Identity(resource *schema.Resource, connection schema.Connection) string {
	scope := ""
	if kind := Get(resource.Kind); kind != nil && kind.Scope != nil {
		scope = kind.Scope(resource)
	}
	return resource.Kind + "\x00" + Location(connection) + "\x00" + scope + "\x00" + resource.Name
}
