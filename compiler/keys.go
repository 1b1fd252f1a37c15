package compiler

import (
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/plan/plan/schema"
)

// A keyChecker finds the misspelt keys of structs that take any key. It remembers
// what each key was meant for, since a large spec repeats a few keys many times.
type keyChecker map[freeKey]string

type freeKey struct{ kind, field, key string }

// check only warns: a newer server may know a key that [schema.Kind.Keys] does not.
func (k keyChecker) check(kind *schema.Kind, props schema.Props, report schema.Report) {
	for field, known := range kind.Keys {
		given, _ := props[field].(schema.Props)
		for key := range given {
			meant, seen := k[freeKey{kind.Name, field, key}]
			if !seen {
				meant = nearMiss(key, known)
				k[freeKey{kind.Name, field, key}] = meant
			}
			if meant != "" {
				report.Warn(schema.Path{field, key}, "not a known key", fmt.Sprintf("did you mean %q?", meant))
			}
		}
	}
}

// nearMiss returns the known key that an unknown one is a slip of the finger away from, or "".
func nearMiss(key string, known []string) (meant string) {
	if slices.Contains(known, key) {
		return ""
	}
	most := min(2, len(key)/4)
	for _, other := range known {
		if len(other) < len(key)-most || len(other) > len(key)+most {
			continue
		}
		if distance := levenshtein.ComputeDistance(key, other); distance <= most {
			meant, most = other, distance-1
		}
	}
	return meant
}
