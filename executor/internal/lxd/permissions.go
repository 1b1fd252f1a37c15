package lxd

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/lxd"
)

// borrows reports whether the project has the default project's objects of a kind in place of its own.
func (s *session) borrows(kind string) bool {
	return kind != lxd.InstanceKind && s.features != nil && !lxd.IsTrue(s.features["features."+collectionOf(kind)])
}

// checkMayView returns an unreachable error unless this client may view all objects of a kind:
// LXD leaves those that it may not out of listings, and answers "not found" for each.
func (s *session) checkMayView(ctx context.Context, kind string) error {
	name, entitlement := s.project, "can_view_"+collectionOf(kind)
	if s.borrows(kind) {
		name = api.ProjectDefaultName
	}
	var project api.Project
	var err error
	fineGrained := s.protocol.HasExtension("entities_with_entitlements")
	if fineGrained {
		_, err = s.get(ctx, withQuery(pathOf("projects", name), "with-access-entitlements", entitlement), &project)
		fineGrained = !hasStatus(err, http.StatusBadRequest) // only an identity in groups has entitlements
	}
	if !fineGrained {
		// Any other client sees all of its own project, with what that borrows.
		name = s.project
		_, err = s.get(ctx, pathOf("projects", name), &project)
	}
	lacks := err == nil && fineGrained && !slices.Contains(project.AccessEntitlements, entitlement)
	if lacks || denied(err) {
		return driver.Unreachable(fmt.Errorf("LXD at %s does not show it, and may be hiding it\ngive this client the permission %s on the project %s", s.where, entitlement, name))
	}
	return err
}

// hiddenNetwork returns an unreachable error for a target's network if LXD hides that or its settings. o may be nil.
func (s *session) hiddenNetwork(o *object, t *driver.Target) error {
	allowed := s.features["restricted.networks.access"]
	restricted := lxd.IsTrue(s.features["restricted"]) && allowed != ""
	switch {
	case o == nil && restricted && t.Had != nil && !slices.Contains(lxd.Items(allowed), t.Had.Name):
		return driver.Unreachable(fmt.Errorf("the project %s hides it\nadd it to restricted.networks.access", s.project))
	case o != nil && o.Status == api.NetworkStatusCreated && len(o.Config) == 0 && (o.Type == "bridge" || t.Had != nil):
		return driver.Unreachable(fmt.Errorf("LXD at %s hides its settings\ngive this client the permission can_edit on the network", s.where))
	}
	return nil
}

// projectLimits remembers whether a project has limits or restrictions, under which LXD lets no client set an instance's uuid.
type projectLimits struct {
	once    sync.Once
	limited bool
}

func (s *session) mayChooseUUID(ctx context.Context) bool {
	s.limits.once.Do(func() {
		project := api.Project{Config: s.features}
		if s.features == nil {
			_, err := s.get(ctx, pathOf("projects", s.project), &project)
			s.limits.limited = err != nil // leaving the choice to LXD always works
		}
		for key := range project.Config {
			s.limits.limited = s.limits.limited || strings.HasPrefix(key, "limits.") || key == "restricted"
		}
	})
	return !s.limits.limited
}
