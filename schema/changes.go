package schema

import (
	"maps"
	"slices"
)

// Diff lists what differs, in path order. Lists are compared whole, as is a
// struct below the top level that only one side has.
func Diff(from, to Props) []Change { return appendDiff(nil, nil, from, to) }

func appendDiff(changes []Change, at Path, from, to Props) []Change {
	for _, key := range SortedKeys(from, to) {
		a, b := from[key], to[key]
		if Equal(a, b) {
			continue
		}
		path := append(slices.Clip(at), key)
		innerA, structA := a.(Props)
		innerB, structB := b.(Props)
		bothStructs := structA && structB
		added, removed := a == nil && structB, structA && b == nil
		wholeField := len(at) == 0 && (added || removed)
		if bothStructs || wholeField {
			changes = appendDiff(changes, path, innerA, innerB)
		} else {
			changes = append(changes, Change{Path: path, From: a, To: b})
		}
	}
	return changes
}

// Apply returns a copy of fields with the changes made in order, as [Path.With] makes one.
// It copies each struct once, however many of its keys change.
func Apply(fields Props, changes []Change) Props {
	changed := make(Props, len(fields))
	maps.Copy(changed, fields)
	below := map[string][]Change{}
	for _, change := range changes {
		key := change.Path[0]
		if len(change.Path) > 1 {
			below[key] = append(below[key], Change{Path: change.Path[1:], To: change.To})
			continue
		}
		delete(below, key)
		if change.To == nil {
			delete(changed, key)
		} else {
			changed[key] = change.To
		}
	}
	for key, innerChanges := range below {
		inner, _ := changed[key].(Props)
		changed[key] = Apply(inner, innerChanges)
	}
	return changed
}

// Revert returns fields as they were before the changes.
func Revert(fields Props, changes []Change) Props {
	reversed := make([]Change, len(changes))
	for i, change := range changes {
		reversed[i] = Change{Path: change.Path, To: change.From}
	}
	return Apply(fields, reversed)
}

// Overlaps reports whether one of the changes is at the path, above it or below it.
// To ask that of many paths, use [ChangedPaths].
func (p Path) Overlaps(changes []Change) bool {
	return slices.ContainsFunc(changes, func(change Change) bool {
		shared := min(len(p), len(change.Path))
		return slices.Equal(p[:shared], change.Path[:shared])
	})
}

// A PathSet answers [Path.Overlaps] in a time that does not depend on the number of changes. The zero value is empty.
type PathSet struct {
	// whole says that a path of the set ends here.
	whole bool
	below map[string]*PathSet
}

// ChangedPaths returns the set of the paths of the changes.
func ChangedPaths(changes []Change) *PathSet {
	set := &PathSet{}
	set.Add(changes...)
	return set
}

// Add puts the paths of the changes into the set.
func (s *PathSet) Add(changes ...Change) {
	for _, change := range changes {
		node := s
		for _, key := range change.Path {
			if node.below == nil {
				node.below = map[string]*PathSet{}
			}
			if node.below[key] == nil {
				node.below[key] = &PathSet{}
			}
			node = node.below[key]
		}
		node.whole = true
	}
}

// Overlaps reports whether the set has the path, one above it or one below it. A nil set is empty.
func (s *PathSet) Overlaps(path Path) bool {
	switch {
	case s == nil:
		return false
	case s.whole:
		return true
	case len(path) == 0:
		return len(s.below) > 0
	}
	return s.below[path[0]].Overlaps(path[1:])
}
