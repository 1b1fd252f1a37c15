package schema

import "slices"

// A Use is one object that a resource names, itself or through its connection.
type Use struct {
	Kind string
	Name string
	// Scope is that of the object, if the user gives it.
	Scope string
	Path  Path
	// Loose says that the object need not be there first, so the use makes no edge.
	Loose bool
}

// Uses lists the objects that r names, so that managed ones become edges.
// A name that may be of several kinds has a use for each, one after the other.
func (k *Kind) Uses(r *Resource, connection Connection) []Use {
	uses := k.Platform.Uses(connection)
	for _, site := range k.fromFields().naming {
		if site.namesElsewhere(r.Props) {
			continue
		}
		site.visit(r.Props, func(at Path, value any) {
			for _, use := range site.uses(value, k.writtenAt(at)) {
				if site.Within != "" {
					use.Scope, _ = at[:len(at)-1].below(site.Within).Lookup(r.Props).(string)
				}
				if site.Within == "" || use.Scope != "" {
					uses = append(uses, use)
				}
			}
		})
	}
	// Another platform's objects are those of a host, which has to be known.
	return slices.DeleteFunc(uses, func(use Use) bool {
		return PlatformOf(use.Kind) != k.Platform.Name && !k.Platform.Local(connection) && connection.HostLabel() == ""
	})
}

// Uses lists the objects that a connection names, such as its project.
func (p *Platform) Uses(connection Connection) []Use {
	var uses []Use
	for _, field := range p.Connection.Fields() {
		if field.namesObjects() {
			uses = append(uses, field.uses(connection.Props[field.Name], Path{ConnectionField})...)
		}
	}
	return uses
}

// namesElsewhere reports whether a field beside the site says that what it names is on another server.
func (s site) namesElsewhere(props Props) bool {
	return slices.ContainsFunc(s.Unless, func(field string) bool { return Path(s.keys[:len(s.keys)-1]).below(field).Lookup(props) != nil })
}

func (f *Field) namesObjects() bool { return len(f.Names) > 0 }

func (f *Field) uses(value any, at Path) []Use {
	text, _ := value.(string)
	if text == "" || slices.Contains(f.Words, text) {
		return nil
	}
	names := []string{text}
	if f.NameIn != nil && Known(text) {
		names = nil
		for _, match := range f.NameIn.FindAllStringSubmatch(text, -1) {
			if name := match[len(match)-1]; name != "" {
				names = append(names, name)
			}
		}
	}
	var uses []Use
	for _, name := range names {
		for _, kind := range f.Names {
			uses = append(uses, Use{Kind: kind, Name: name, Path: at, Loose: f.Loose})
		}
	}
	return uses
}

// writtenAt cuts a path short at a list whose elements need not be where the spec has them.
func (k *Kind) writtenAt(path Path) Path {
	field := k.Fields().Get(path[0])
	listsStructs := field.Form.Type == List && field.Form.Element.Type == Struct
	if field.Set || listsStructs {
		return path[:1]
	}
	return path
}
