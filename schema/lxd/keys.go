package lxd

import (
	"slices"
	"strings"
	"sync"

	"github.com/plan/plan/schema"
)

// booleans holds the keys that LXD reads as booleans. No key is one for some objects and not for others.
var booleans = sync.OnceValue(func() map[string]bool {
	keys := map[string]bool{}
	for _, kind := range (schema.Platform{}).Load(files).Kinds { // not Platform's, whose hooks ask for these
		for _, field := range kind.Fields() {
			known := field.Keys
			if field.Values != nil {
				known = slices.Concat(known, field.Values.Keys)
			}
			for _, key := range known {
				keys[key.Name] = keys[key.Name] || key.Form.Type == schema.Bool
			}
		}
	}
	return keys
})

func boolean(key string) bool { return booleans()[key] }

// FreeKey reports whether a configuration key is in one of the groups of an instance's keys that take any name.
func FreeKey(key string) bool {
	return HasAnyPrefix(key, []string{"user.", "environment.", "limits.kernel.", "linux.sysctl.", "nvidia.", "cloud-init."})
}

// HasAnyPrefix reports whether a key starts with one of the prefixes.
func HasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Items splits one of LXD's lists.
func Items(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' })
}
