package policy

import (
	"slices"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

func (s *subjects) declaredConnections() (list []subject) {
	for _, label := range schema.SortedKeys(s.plan.Connections) {
		connection := s.plan.Connections[label]
		value := shape.View(connection)
		value[shape.Label], value[shape.Implied] = label, false
		list = append(list, subject{
			address: connectionAddress(label), source: connection.Source, value: value, hiddenServer: hidesItsServer(connection),
		})
	}
	return list
}

func hidesItsServer(connection schema.Connection) bool {
	definition := kinds.Platform(connection.Kind).Connection
	return definition != nil && slices.ContainsFunc(locatingPaths(definition.Fields()), func(path schema.Path) bool {
		return !schema.Known(path.Lookup(connection.Props))
	})
}

// impliedConnections returns one subject for each platform that exec reaches by its defaults.
func (s *subjects) impliedConnections() (list []subject) {
	sources := map[string]string{} // of the first user, by platform
	imply := func(kind, source string) {
		if _, known := sources[schema.PlatformOf(kind)]; !known {
			sources[schema.PlatformOf(kind)] = source
		}
	}
	for _, address := range schema.SortedKeys(s.plan.Resources) {
		if resource := s.plan.Resources[address]; resource.Connection == "" {
			imply(resource.Kind, resource.Source)
		}
	}
	for _, action := range slices.Concat(s.plan.Actions, s.plan.Undo) {
		actsThere := action.Connection == "" && !action.RecordOnly && action.Kind != schema.StackKind
		comesFromThere := action.Crosses() && action.From == ""
		if actsThere || comesFromThere {
			imply(action.Kind, action.Source)
		}
	}
	for _, platform := range schema.SortedKeys(sources) {
		list = append(list, subject{
			address: connectionAddress(schema.ConnectionName("", platform)), source: sources[platform],
			value: schema.Props{"kind": platform, shape.Implied: true},
		})
	}
	return list
}

// imageServers returns one subject for each address that a resource's own fields give.
func (s *subjects) imageServers() (list []subject) {
	paths := map[string][]schema.Path{}
	for _, name := range kinds.Names() {
		paths[name] = locatingPaths(kinds.Get(name).Fields())
	}
	users := map[string][]string{}
	for _, address := range schema.SortedKeys(s.plan.Resources) {
		resource := s.plan.Resources[address]
		for _, path := range paths[resource.Kind] {
			if server, _ := path.Lookup(resource.Props).(string); server != "" && resource.State != schema.Absent {
				users[server] = append(users[server], address)
			}
		}
	}
	for _, server := range schema.SortedKeys(users) {
		list = append(list, subject{
			address: connectionAddress(server), source: s.plan.Resources[users[server][0]].Source, hiddenServer: !schema.Known(server),
			value: shape.View(shape.ImageServer{Kind: shape.ImageKind, Address: server, Implied: true, UsedBy: users[server]}),
		})
	}
	return list
}

// locatingPaths returns the paths of the fields that say which server is meant.
func locatingPaths(fields schema.Fields) (paths []schema.Path) {
	for _, field := range fields {
		if field.Locates {
			paths = append(paths, schema.Path{field.Name})
		}
		for _, inner := range locatingPaths(field.Fields) {
			paths = append(paths, append(schema.Path{field.Name}, inner...))
		}
	}
	return paths
}
