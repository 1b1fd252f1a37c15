package compiler

import "github.com/plan/plan/schema"

// A keyChecker finds the misspelt keys of structs that take any key. It remembers
// what each key was meant for, since a large spec repeats a few keys many times.
type keyChecker map[freeKey]string

type freeKey struct{ kind, field, key string }

// check only warns: a newer server may know a key that [schema.Field.Keys] does not.
func (k keyChecker) check(kind *schema.Kind, props schema.Props, report schema.Report) {
	for _, declared := range kind.Fields() {
		if len(declared.Keys) == 0 {
			continue
		}
		field := declared.Name
		given, _ := props[field].(schema.Props)
		for key := range given {
			meant, checked := k[freeKey{kind.Name, field, key}]
			if !checked && declared.Keys.Get(key) == nil {
				meant = schema.NearMissWithin(min(2, len(key)/4), key, declared.Keys.Names())
				k[freeKey{kind.Name, field, key}] = meant
			}
			if meant != "" {
				report.Warn(schema.Path{field, key}, "not a known key", schema.DidYouMean(meant))
			}
		}
	}
}
