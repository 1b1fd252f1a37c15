package decort

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// normalize fills the defaults of what cannot change in place itself, and lists
// them, because an adopted cluster is held only to what its spec really says.
func normalize(r *schema.Resource, report schema.Report) {
	fill := func(props schema.Props, at schema.Path, defaults schema.Props) schema.Props {
		for field := range defaults {
			if props[field] == nil {
				r.Defaulted = append(r.Defaulted, append(slices.Clone(at), field).String())
			}
		}
		return schema.Overlay(defaults, props)
	}
	props := fill(r.Props, nil, schema.Props{"networkPlugin": "flannel", "extnetID": 0, "extnetOnly": false, "withLB": true, "haLB": false})
	masters, _ := props["masters"].(schema.Props)
	props["masters"] = fill(masters, schema.Path{"masters"}, schema.Props{"count": 1, "cpu": 2, "ram": 2048, "disk": 10})

	listed, set := props["workers"].([]any)
	if set && len(listed) == 0 {
		report.Error(schema.Path{"workers"}, "a cluster needs at least one worker group", "add one, or leave workers out to keep the groups as they are")
	}
	groups := make([]any, len(listed))
	for i, item := range listed {
		group, _ := item.(schema.Props)
		group = fill(group, schema.Path{"workers", fmt.Sprint(group["name"])}, schema.Props{"count": 1, "cpu": 1, "ram": 1024})
		for _, field := range []string{"labels", "annotations"} {
			if list, ok := group[field].([]any); ok {
				group[field] = pairsToStruct(list, groupPath(i, field), report)
			}
		}
		if text, ok := group["userData"].(string); ok {
			data, err := ParseUserData(text)
			if err != nil {
				report.Error(groupPath(i, "userData"), err.Error(), "write cloud-config keys; put a script under runcmd, and a secret in a value")
			}
			group["userData"] = data
		}
		groups[i] = group
	}
	props["workers"] = groups

	cluster, ok := schema.DecodeOrReport[Cluster](props, report)
	if !ok {
		return
	}
	r.Props, r.Defaulted = schema.PropsOf(cluster), slices.Compact(slices.Sorted(slices.Values(r.Defaulted)))
}

func groupPath(index int, rest ...string) schema.Path {
	return append(schema.Path{"workers", strconv.Itoa(index)}, rest...)
}

func pairsToStruct(list []any, path schema.Path, report schema.Report) schema.Props {
	pairs := schema.Props{}
	for _, item := range list {
		key, value, paired := strings.Cut(fmt.Sprint(item), "=")
		switch {
		case !paired:
			report.Error(path, fmt.Sprintf("%q has no value", item), `write "key=value"`)
		case pairs[key] != nil:
			report.Error(path, fmt.Sprintf("the key %q is repeated", key), "keep one of them")
		default:
			pairs[key] = value
		}
	}
	return pairs
}

// Pairs spells labels or annotations as the platform does.
func Pairs(entries map[string]string) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		pairs = append(pairs, key+"="+entries[key])
	}
	return pairs
}
