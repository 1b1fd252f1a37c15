package compiler

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue"

	"github.com/plan/plan/compiler/internal/shape"
	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

func (c *compilation) readConnections(value cue.Value, top schema.Report) {
	if !value.Exists() || !c.isStruct(value, top, schema.Path{"connections"}) {
		return
	}
	before := len(c.problems)
	for label, member := range source.Members(value) {
		start := len(c.problems)
		c.readConnection(label, member)
		if c.failedSince(start) {
			c.brokenConnections[label] = true
		}
	}
	c.explainRest(value, "", schema.Path{"connections"}, before)
	c.labels = map[string][]string{}
	for _, label := range schema.SortedKeys(c.model.Connections) {
		platform := c.model.Connections[label].Kind
		c.labels[platform] = append(c.labels[platform], label)
		if host, isTied := c.model.Connections[label].Props[schema.HostField].(string); isTied {
			report := c.about(connectionAddress(label), value.LookupPath(cue.MakePath(cue.Str(label))))
			c.knownConnection(host, schema.HostField, schema.Path{schema.HostField}, report)
		}
	}
}

func connectionAddress(label string) string { return schema.Path{"connections", label}.String() }

func (c *compilation) readConnection(label string, value cue.Value) {
	before := len(c.problems)
	report := c.about(connectionAddress(label), value)
	if !validKey(label, "the label of a connection", report) || !c.isStruct(value, report, nil) {
		return
	}
	export := exporter{c: c, report: report}
	fields, whole := export.fields(value, nil)
	for _, mention := range export.mentions {
		report.Error(mention.path, "a connection cannot refer to "+mention.ref.String(),
			"a server must be known before anything runs: apply that resource in another spec, and pass its output with -t")
	}
	if c.explainRest(value, report.Address, nil, before) || !whole {
		return
	}
	platform := platformOf(fields, report)
	if platform == nil {
		return
	}
	connection := schema.Connection{Kind: platform.Name, Source: report.Locate(nil), Props: fields}
	if platform.Connection.Fields().Get("kind") == nil {
		delete(fields, "kind")
	}
	c.schemas.of(platform.Connection, nil).Check(fields, report)
	delete(fields, "kind")
	if !c.failedSince(before) {
		platform.Connection.Fields().Fill(fields)
		if platform.CheckConnection != nil {
			platform.CheckConnection(connection, report)
		}
	}
	c.model.Connections[label] = connection
}

func platformOf(fields schema.Props, report schema.Report) *schema.Platform {
	name, _ := fields["kind"].(string)
	if platform := kinds.Platform(name); platform != nil {
		return platform
	}
	var choices []string
	for _, platform := range kinds.Platforms() {
		choices = append(choices, platform.Name)
	}
	if given, ok := fields["kind"]; ok {
		report.Error(schema.Path{"kind"}, "unknown kind of connection "+shape.Describe(given), schema.Suggest(schema.PlatformOf(name), choices))
	} else {
		report.Error(nil, "the connection has no kind", "add kind: choose from "+strings.Join(choices, ", "))
	}
	return nil
}

// knownConnection reports whether a label is that of a connection, and of the platform unless that is "".
func (c *compilation) knownConnection(label, platform string, at schema.Path, report schema.Report) bool {
	connection, known := c.model.Connections[label]
	switch {
	case !known && c.brokenConnections[label]:
	case !known && len(c.model.Connections) == 0:
		report.Error(at, "unknown connection "+shape.Describe(label), "declare it under connections, or leave the field out for the platform's defaults")
	case !known:
		report.Error(at, "unknown connection "+shape.Describe(label), schema.Suggest(label, schema.SortedKeys(c.model.Connections)))
	case platform != "" && connection.Kind != platform:
		report.Error(at, fmt.Sprintf("%q is a connection to %s, not to %s", label, connection.Kind, platform),
			"name one of that platform, or leave the field out")
	default:
		return true
	}
	return false
}

// connectionFor returns the label that a resource gives, else its stack's, else the platform's only one.
func (c *compilation) connectionFor(l *leaf, fields schema.Props, report schema.Report) string {
	platform := schema.PlatformOf(l.kind.Name)
	if label, given := fields["connection"].(string); given {
		c.knownConnection(label, platform, schema.Path{"connection"}, report)
		return label
	}
	if label, given := l.parent.connections[platform]; given {
		return label
	}
	switch labels := c.labels[platform]; len(labels) {
	case 0:
	case 1:
		return labels[0]
	default:
		report.Error(nil, fmt.Sprintf("the spec has %d connections to %s and the resource names none", len(labels), platform),
			"add connection: "+schema.Suggest("", labels))
	}
	return ""
}
