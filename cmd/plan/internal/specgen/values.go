package specgen

import (
	"slices"
	"strconv"

	"github.com/plan/plan/schema"
)

func below(at schema.Path, key string) schema.Path { return append(slices.Clone(at), key) }

// edit returns a copy of a JSON value with another at a path that exists; nil removes a struct's field.
func edit(value any, path schema.Path, replacement any) any {
	if len(path) == 0 {
		return replacement
	}
	switch v := value.(type) {
	case schema.Props:
		return schema.Overlay(v, schema.Props{path[0]: edit(v[path[0]], path[1:], replacement)})
	case []any:
		i := slices.IndexFunc(v, func(item any) bool { return schema.Path{"name"}.Lookup(item) == any(path[0]) })
		if i < 0 {
			i, _ = strconv.Atoi(path[0])
		}
		edited := slices.Clone(v)
		edited[i] = edit(v[i], path[1:], replacement)
		return edited
	}
	return value
}

// rewrite returns a copy of a JSON value with each string replaced, in a fixed order.
func rewrite(at schema.Path, value any, replace func(schema.Path, string) any) any {
	switch v := value.(type) {
	case schema.Props:
		out := schema.Props{}
		for _, key := range schema.SortedKeys(v) {
			out[key] = rewrite(below(at, key), v[key], replace)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = rewrite(below(at, strconv.Itoa(i)), item, replace)
		}
		return out
	case string:
		return replace(at, v)
	}
	return value
}
