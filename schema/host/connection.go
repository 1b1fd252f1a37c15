package host

import (
	"regexp"

	"github.com/plan/plan/schema"
)

// Destination returns where ssh logs in for a connection, or "" for the machine that runs exec.
func Destination(connection schema.Connection) string {
	destination, _ := connection.Props["ssh"].(string)
	return destination
}

// A ProxyCommand may put a destination into a shell's command line, so it holds nothing that means something there.
var plainDestination = regexp.MustCompile(`^(ssh://(\w[\w.@+-]*@)?(\w[\w.-]*|\[[\da-fA-F:.]+\])(:\d+)?|(\w[\w.@+-]*@)?(\w[\w.-]*|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]+))$`)

// IsDestination reports whether a text can only be taken for a user, a host and a port.
func IsDestination(text string) bool { return plainDestination.MatchString(text) }

func checkConnection(connection schema.Connection, report schema.Report) {
	if destination, isGiven := connection.Props["ssh"].(string); isGiven && schema.Known(destination) && !IsDestination(destination) {
		report.Error(schema.Path{"ssh"}, "not a destination of ssh", `write "user@host" or "ssh://user@host:port", and put any option in your ssh configuration`)
	}
}
