package schema

import (
	"slices"
	"strconv"
)

// A default says what a new object gets. An object that was adopted keeps the value that it has instead.
// A kept path is a field, or leads through one element of a list, by its key, to a field of that.

// Unwritten lists the paths where a resource, as its author wrote it, leaves a default to be filled in.
// A list that it leaves out has none. Call the result with the normalised props, which give the keys of lists.
func (fs Fields) Unwritten(written Props) func(normalised Props) []Path {
	var paths []Path
	writtenInLists := map[string]bool{}
	for _, field := range fs {
		given := slices.ContainsFunc(field.KeepUnless, func(other string) bool { return written[other] != nil })
		if field.keepable() && written[field.Name] == nil && !given {
			paths = append(paths, Path{field.Name})
		}
		elements, _ := written[field.Name].([]any)
		for i, element := range elements {
			given, _ := element.(Props)
			for name := range given {
				writtenInLists[Path{field.Name, strconv.Itoa(i), name}.String()] = true
			}
		}
	}
	return func(normalised Props) []Path {
		paths = slices.DeleteFunc(paths, func(path Path) bool { return path[0] != StateField && normalised[path[0]] == nil })
		for _, list := range fs {
			elements, _ := normalised[list.Name].([]any)
			for i, element := range elements {
				key, keyed := Path{list.Key}.Lookup(element).(string)
				for _, field := range list.Fields {
					if keyed && field.keepable() && !writtenInLists[Path{list.Name, strconv.Itoa(i), field.Name}.String()] {
						paths = append(paths, Path{list.Name, key, field.Name})
					}
				}
			}
		}
		return paths
	}
}

func (f *Field) keepable() bool {
	hasDefault := f.Default != nil && (f.Name != StateField || f.Default != Present)
	defaultReachesObject := hasDefault && f.Change != RecordOnly
	return f.Keep || defaultReachesObject
}

// Keeps reports whether the value at a path is the object's own and not the spec's.
func (r *Resource) Keeps(path Path) bool {
	return slices.ContainsFunc(r.Kept, path.HasPrefix)
}

// Keeping returns a copy of r that has an object's own values at the paths. found holds all the object's fields.
func (r *Resource) Keeping(paths []Path, actual Props) *Resource {
	kept := *r
	kept.Kept = nil
	for _, path := range paths {
		switch {
		case path[0] == StateField:
			kept.State = Present
		case len(path) == 1:
			kept.Props = path.With(kept.Props, actual[path[0]])
		default:
			ours, _ := kept.Props[path[0]].([]any)
			theirs, _ := actual[path[0]].([]any)
			at, from := indexByKey(ours, path[1]), indexByKey(theirs, path[1])
			if at < 0 || from < 0 {
				continue // the element is new, and gets the default
			}
			ours = slices.Clone(ours)
			ours[at] = path[2:].With(ours[at].(Props), path[2:].Lookup(theirs[from]))
			kept.Props = path[:1].With(kept.Props, ours)
		}
		kept.Kept = append(kept.Kept, path)
	}
	return &kept
}

// indexByKey returns the position of the struct in a list that has the key as one of its values, or -1.
func indexByKey(list []any, key string) int {
	return slices.IndexFunc(list, func(item any) bool {
		element, _ := item.(Props)
		for _, value := range element {
			if value == key {
				return true
			}
		}
		return false
	})
}
