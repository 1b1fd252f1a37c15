package kinds

import "github.com/plan/plan/schema"

// Machine is equal for connections that lead to one server, whatever their projects.
func Machine(connection schema.Connection) string { return serverOf(connection) }

// Host is equal for connections, of any platform, that seem to lead to one kernel.
func Host(connections map[string]schema.Connection, connection schema.Connection) string {
	if host, isTied := connections[connection.HostLabel()]; isTied {
		connection = host
	}
	if platform := Platform(connection.Kind); platform != nil && platform.Local != nil && platform.Local(connection) {
		return "local"
	}
	return Machine(connection)
}
