package lxd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// List implements [driver.Lister]. It leaves out the profiles and networks that a project only borrows from the default one.
func (s *session) List(ctx context.Context) ([]driver.Listed, error) {
	members, err := s.cluster(ctx)
	if err != nil {
		return nil, err
	}
	var found []driver.Listed
	for _, kind := range []string{lxd.NetworkKind, lxd.ProfileKind, lxd.InstanceKind} {
		if s.borrows(kind) {
			continue
		}
		l, err := s.list(ctx, kind, false)
		if err != nil {
			return nil, err
		}
		if names := schema.SortedKeys(l.unreadable); len(names) > 0 {
			return nil, fmt.Errorf("%s %s: %w", kind, names[0], l.unreadable[names[0]])
		}
		for _, name := range schema.SortedKeys(l.byName) {
			o := l.byName[name]
			observed, err := s.asSpec(ctx, o, members)
			if err != nil {
				return nil, fmt.Errorf("%s %s: %w", kind, name, err)
			}
			listed := driver.Listed{Kind: kind, Observation: observed, Shared: s.shared(o)}
			if kind == lxd.ProfileKind && name == lxd.DefaultProfile {
				listed.Obstacle = "LXD made it: to manage it, declare it by hand with adopt: true"
			}
			found = append(found, listed)
		}
	}
	return found, nil
}

// shared reports whether a network is the one that lxd init makes, or whether
// something that no import takes uses the object: a default profile, or another project.
func (s *session) shared(o *object) bool {
	madeByInit := o.kind == lxd.NetworkKind && slices.ContainsFunc([]string{"lxdbr", "lxdfan", "incusbr"}, func(prefix string) bool {
		return strings.HasPrefix(o.Name, prefix)
	})
	return madeByInit || slices.ContainsFunc(o.UsedBy, func(user string) bool {
		address, err := url.Parse(user)
		if err != nil {
			return true
		}
		project := cmp.Or(address.Query().Get("project"), api.ProjectDefaultName)
		return project != s.project || strings.HasSuffix(address.Path, "/profiles/"+lxd.DefaultProfile)
	})
}

// asSpec describes an object without what the server chose or keeps for itself.
func (s *session) asSpec(ctx context.Context, o *object, members cluster) (driver.Observation, error) {
	target := &driver.Target{Kind: o.kind}
	observed, err := s.describe(ctx, o, target, members)
	if err == nil && o.kind == lxd.NetworkKind {
		err = s.hiddenNetwork(o, target)
	}
	if err != nil {
		return observed, err
	}
	config, _ := observed.Fields["config"].(schema.Props)
	maps.DeleteFunc(config, func(key string, _ any) bool { return lxd.Bookkeeping(key) })
	delete(observed.Fields, "target")
	if len(s.server.Architectures) > 0 && o.Architecture == s.server.Architectures[0] {
		delete(observed.Fields, "architecture")
	}
	if image := o.Config["volatile.base_image"]; image != "" {
		observed.Fields["source"] = schema.Props{"fingerprint": image}
	}
	return observed, nil
}
