package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// labelOf returns the plan's label for a recorded connection, and adds it if need be.
func (p *planning) labelOf(connection schema.Connection, preferred string) string {
	if known, ok := p.plan.Connections[preferred]; ok && known.Equal(connection) {
		return preferred
	}
	if schema.Empty(connection.Props) {
		return ""
	}
	equal := slices.DeleteFunc(slices.Clone(p.labels[indexKey(connection)]), func(label string) bool { return !p.plan.Connections[label].Equal(connection) })
	if len(equal) > 0 {
		return slices.Min(equal)
	}
	preferred = cmp.Or(preferred, connection.Kind)
	label := preferred
	for n := 1; p.plan.Connections[label].Kind != ""; n++ {
		label = fmt.Sprintf("%s~%d", preferred, n)
	}
	connection.Source = ""
	p.addConnection(label, connection)
	return label
}

func (p *planning) addConnection(label string, connection schema.Connection) {
	key := indexKey(connection)
	p.plan.Connections[label], p.labels[key] = connection, append(p.labels[key], label)
}

// indexKey joins the texts of a connection. Equal connections have the same, and few others do.
func indexKey(connection schema.Connection) string {
	var texts []string
	for _, name := range schema.SortedKeys(connection.Props) {
		if text, isText := connection.Props[name].(string); isText {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " ")
}
