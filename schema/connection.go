package schema

import "strings"

// A Connection says how to reach one server. It holds no secret value.
type Connection struct {
	// Kind is the platform's name.
	Kind string `json:"kind"`
	// Source is file:line of the connection in the spec. It is outside the digest.
	Source string `json:"definedAt,omitzero"`
	Props  Props  `json:",embed"`
}

// Equal reports whether two connections have the same fields.
func (c Connection) Equal(other Connection) bool {
	return c.Kind == other.Kind && Equal(c.Props, other.Props)
}

// ConnectionOf returns the connection with that label, or the platform's default one for "".
func ConnectionOf(connections map[string]Connection, label, kind string) Connection {
	if label == "" {
		return Connection{Kind: PlatformOf(kind)}
	}
	return connections[label]
}

// HostField holds the label of the connection to the host that a server runs on.
const HostField = "host"

// HostLabel returns the value of [HostField], or "".
func (c Connection) HostLabel() string {
	label, _ := c.Props[HostField].(string)
	return label
}

// ConnectionName returns the label of a resource's connection, or else "default:PLATFORM".
func ConnectionName(label, kind string) string {
	if label == "" {
		return "default:" + PlatformOf(kind)
	}
	return label
}

// CheckClientCertificate checks the fields cert and key, on a platform that has them.
func (c Connection) CheckClientCertificate(report Report) {
	cert, _ := c.Props["cert"].(string)
	key, _ := c.Props["key"].(string)
	if (cert == "") != (key == "") {
		given := "cert"
		if cert == "" {
			given = "key"
		}
		report.Error(Path{given}, "cert and key go together", "give both, or neither")
	}
	if IsPEM(key) {
		report.Error(Path{"key"}, "a private key written here would be published with the plan", `give its path, or "${{ secret.env.NAME }}"`)
	}
}

// IsPEM tells the text of a certificate or key from a path to one.
func IsPEM(value string) bool { return strings.Contains(value, "-----BEGIN ") }
