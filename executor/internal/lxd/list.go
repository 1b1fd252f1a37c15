package lxd

import (
	"cmp"
	"context"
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
	var found []driver.Listed
	for _, kind := range []string{lxd.NetworkKind, lxd.ProfileKind, lxd.InstanceKind} {
		if kind != lxd.InstanceKind && s.features != nil && !lxd.IsTrue(s.features["features."+collectionOf(kind)]) {
			continue
		}
		l, err := s.list(ctx, kind, false)
		if err != nil {
			return nil, err
		}
		for _, name := range schema.SortedKeys(l.byName) {
			listed := driver.Listed{Kind: kind, Sighting: s.asSpec(l.byName[name]), Shared: s.shared(l.byName[name])}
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
	madeByInit := o.kind == lxd.NetworkKind && (strings.HasPrefix(o.Name, "lxdbr") || strings.HasPrefix(o.Name, "lxdfan"))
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
func (s *session) asSpec(o *object) driver.Sighting {
	seen := s.describe(o, &driver.Target{Kind: o.kind}, nil)
	config, _ := seen.Fields["config"].(schema.Props)
	maps.DeleteFunc(config, func(key string, _ any) bool {
		return strings.HasPrefix(key, "volatile.") || strings.HasPrefix(key, "image.")
	})
	delete(seen.Fields, "target")
	if len(s.server.Architectures) > 0 && o.Architecture == s.server.Architectures[0] {
		delete(seen.Fields, "architecture")
	}
	if image := o.Config["volatile.base_image"]; image != "" {
		seen.Fields["source"] = schema.Props{"fingerprint": image}
	}
	return seen
}
