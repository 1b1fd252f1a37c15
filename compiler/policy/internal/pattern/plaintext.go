package pattern

import (
	"slices"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema/plaintext"
)

// plaintextKey stands, in a pattern, for the secrets that a value spells out at any depth.
const plaintextKey = "$plaintext"

type plaintextSecrets struct{}

func (plaintextSecrets) match(value any, t *trail) Outcome {
	found := plaintext.Find(value)
	if len(found) == 0 {
		return t.note(No, value, "")
	}
	if t != nil {
		for _, path := range found {
			t.found = append(t.found, Evidence{Path: slices.Concat(t.at, path), Value: "(not shown)"})
		}
	}
	return Yes
}

func (plaintextSecrets) check(shape.Set, checker) {}
