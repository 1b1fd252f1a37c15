package kinds

import (
	"encoding/json/v2"

	"github.com/plan/plan/schema"
)

// Location returns the fields of a connection that say which server and project
// it leads to, as text. Connections with one location differ only in credentials.
func Location(connection schema.Connection) string {
	return locate(connection, func(*schema.Field, any) bool { return true })
}

// serverOf is the [Location] without the project.
func serverOf(connection schema.Connection) string {
	return locate(connection, func(field *schema.Field, _ any) bool { return !field.Project })
}

// likelyLocation is the [Location] with the default project left out, as a connection may spell that.
func likelyLocation(connection schema.Connection) string {
	return locate(connection, func(field *schema.Field, value any) bool { return !field.Project || value != field.DefaultProject })
}

func locate(connection schema.Connection, counts func(*schema.Field, any) bool) string {
	locating := schema.Props{}
	if platform := Platform(connection.Kind); platform != nil && platform.Connection != nil {
		for name, value := range connection.Props {
			field := platform.Connection.Fields().Get(name)
			locates := field != nil && field.Locates && !schema.Equal(value, field.Default)
			if locates && counts(field, value) {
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
	location, scope := Location, ""
	if kind := Get(resource.Kind); kind != nil {
		scope = kind.Scope(resource)
		if kind.ServerWide {
			location = serverOf
		}
	}
	return resource.Kind + "\x00" + location(connection) + "\x00" + scope + "\x00" + resource.Name
}
