package kinds

import (
	"encoding/json/v2"
	"strings"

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
	if platform := Platform(connection.Kind); platform != nil {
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

// Server says for people where a resource's object is, such as "remote prod, project shop". It is "" for the
// platform's defaults. A secret in an address stays a reference.
func Server(resource *schema.Resource, connection schema.Connection) string {
	kind := Get(resource.Kind)
	var parts []string
	add := func(field *schema.Field, value any) {
		text, isText := value.(string)
		switch {
		case value == nil, field.Project && (kind.ServerWide || value == field.DefaultProject):
		case !isText:
			parts = append(parts, field.Name+" "+schema.Describe(value))
		case strings.Contains(text, "/"): // a URL or a socket's path speaks for itself
			parts = append(parts, text)
		default:
			parts = append(parts, field.Name+" "+text)
		}
	}
	for _, field := range kind.Platform.Connection.Fields() {
		if field.Locates {
			add(field, connection.Props[field.Name])
		}
	}
	for _, field := range kind.Fields() {
		if field.Scopes {
			add(field, resource.Props[field.Name])
		}
	}
	return strings.Join(parts, ", ")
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
