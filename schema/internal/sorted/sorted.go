// Package sorted gives the platforms one spelling for a list whose order means nothing.
package sorted

import "slices"

// Set returns the items in order, each once. An empty list stays distinct from none.
func Set(items []string) []string {
	items = slices.Clone(items)
	slices.Sort(items)
	return slices.Compact(items)
}
