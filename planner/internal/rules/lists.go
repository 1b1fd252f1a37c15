package rules

import (
	"slices"

	"github.com/plan/plan/schema"
)

// Drops reports whether a change takes an element out of a list of strings.
func Drops(change schema.Change) bool { return exceeds(change.From, change.To) }

// Adds reports whether a change puts a new element in a list of strings.
func Adds(change schema.Change) bool { return exceeds(change.To, change.From) }

func exceeds(list, other any) bool {
	others := schema.Texts(other)
	return slices.ContainsFunc(schema.Texts(list), func(item string) bool { return !slices.Contains(others, item) })
}
