package lxd

import (
	"context"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// Survey implements [driver.Surveyor].
func (s *session) Survey(ctx context.Context, kind, name string) (schema.Props, error) {
	if !slices.Contains([]string{lxd.ProfileKind, lxd.NetworkKind, lxd.ACLKind}, kind) {
		return nil, nil
	}
	o, err := s.fetch(ctx, collectionOf(kind), name)
	if o == nil || err != nil {
		return nil, ignoreDenied(err)
	}
	target := &driver.Target{Kind: kind}
	isOurKind, err := o.in.classify(o)
	if !isOurKind || err != nil {
		return nil, err
	}
	return o.observation(target).Fields, o.in.hidden(s, o, target)
}

// ignoreDenied is for what may be missing. LXD answers alike for what it hides.
func ignoreDenied(err error) error {
	if denied(err) {
		return nil
	}
	return err
}

// measured holds, by the name of a project's limit, what it counts and how many of its units make one of those.
var measured = map[string]struct {
	what schema.Measure
	unit int64
}{"cpu": {schema.CPUs, 1}, "memory": {schema.Memory, 1 << 20}, "disk": {schema.Disk, 1 << 30}, "instances": {schema.Machines, 1}}

// Quotas implements [driver.Surveyor].
func (s *session) Quotas(ctx context.Context) (map[schema.Measure]schema.Quota, error) {
	if !slices.ContainsFunc(schema.SortedKeys(s.features), func(key string) bool { return strings.HasPrefix(key, "limits.") }) {
		return nil, nil
	}
	var state api.ProjectState
	if _, err := s.onServer().get(ctx, pathOf("projects", s.project, "state"), &state); err != nil {
		return nil, ignoreDenied(err)
	}
	quotas := map[schema.Measure]schema.Quota{}
	for limit, m := range measured {
		if resource, counted := state.Resources[limit]; counted && resource.Limit >= 0 {
			quotas[m.what] = schema.Quota{Limit: resource.Limit / m.unit, Used: (resource.Usage + m.unit - 1) / m.unit}
		}
	}
	return quotas, nil
}
