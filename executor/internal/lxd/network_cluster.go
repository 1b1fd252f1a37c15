package lxd

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// memberKeys are the keys of a network that a cluster keeps for each member. A spec gives every member the same value.
var memberKeys = []string{"parent", "acceleration.parent", "bridge.external_interfaces", "bgp.ipv4.nexthop", "bgp.ipv6.nexthop"}

func splitByMember(config map[string]string) (common, own map[string]string) {
	common, own = map[string]string{}, map[string]string{}
	for key, value := range config {
		if slices.Contains(memberKeys, key) {
			own[key] = value
		} else {
			common[key] = value
		}
	}
	return common, own
}

// everyMember returns the members of a cluster if all are up, as a change to a network needs.
func (s *session) everyMember(ctx context.Context) (cluster, error) {
	members, err := s.cluster(ctx)
	for _, member := range members {
		if member.Status != online && member.Status != evacuated {
			return nil, fmt.Errorf("the cluster member %s is %s, and a network needs every member\nbring it back, or remove it from the cluster", member.ServerName, strings.ToLower(member.Status))
		}
	}
	return members, err
}

// createNetwork makes a network. In a cluster it is first defined on each member, but for OVN, which has nothing of theirs.
func (s *session) createNetwork(ctx context.Context, body api.NetworksPost) error {
	members, err := s.everyMember(ctx)
	if err != nil {
		return err
	}
	if len(members) > 0 && body.Type != "ovn" {
		definition := api.NetworksPost{Name: body.Name, Type: body.Type}
		body.Config, definition.Config = splitByMember(body.Config)
		for _, member := range members {
			if err := s.do(ctx, request{method: http.MethodPost, path: withQuery("/networks", "target", member.ServerName), body: definition}); err != nil {
				return err
			}
		}
	}
	return s.do(ctx, request{method: http.MethodPost, path: "/networks", body: body})
}

// onMembers reads a network as each member has it. A member that is down cannot say.
func (s *session) onMembers(ctx context.Context, o *object, members cluster) ([]*object, error) {
	views := make([]*object, len(members))
	for i, member := range members {
		view, err := s.read(ctx, o.in, o.Name, withQuery("", "target", member.ServerName))
		if view == nil && err == nil {
			return nil, driver.Unreachable(fmt.Errorf("the cluster member %s does not have it", member.ServerName))
		} else if refused(err) {
			return nil, driver.Unreachable(fmt.Errorf("the cluster member %s does not give its settings: %w", member.ServerName, err))
		} else if err != nil {
			return nil, err
		}
		views[i] = view
	}
	return views, nil
}

// withMemberKeys returns a network with the members' own keys, if the target has any or is an import.
// Where members disagree, it has a value that is not the wanted one.
func (s *session) withMemberKeys(ctx context.Context, o *object, t *driver.Target, members cluster) (*object, error) {
	named := func(key string) bool { return len(spellings(t, "config", key)) > 0 }
	isImport := t.Resource() == nil
	matters := isImport || slices.ContainsFunc(memberKeys, named)
	if len(members) == 0 || o.Status != api.NetworkStatusCreated || !matters {
		return o, nil
	}
	views, err := s.onMembers(ctx, o, members)
	if err != nil {
		return nil, err
	}
	whole := *o
	whole.Config = maps.Clone(o.Config)
	for _, key := range memberKeys {
		var values []string
		for _, view := range views {
			values = append(values, view.Config[key])
		}
		values = slices.Compact(slices.Sorted(slices.Values(values)))
		if len(values) > 1 && isImport {
			continue // no spec can say that
		}
		if value := strings.Join(values, " or "); value != "" {
			whole.Config[key] = value
		}
	}
	return &whole, nil
}

func (a *act) updateInCluster(ctx context.Context) (driver.Observation, error) {
	common := slices.DeleteFunc(slices.Clone(a.Action.Changes), isMemberKey)
	own := slices.DeleteFunc(slices.Clone(a.Action.Changes), func(change schema.Change) bool { return !isMemberKey(change) })
	o, err := a.update(ctx, common)
	if err == nil && len(own) > 0 {
		err = a.updateMembers(ctx, o, own)
	}
	if err != nil {
		return driver.Observation{}, err
	}
	return a.conclude(ctx, o)
}

// updateMembers makes, on each member, the changes to the keys that are the members' own.
func (s *session) updateMembers(ctx context.Context, o *object, changes []schema.Change) error {
	members, err := s.everyMember(ctx)
	if err != nil {
		return err
	}
	views, err := s.onMembers(ctx, o, members)
	if err != nil {
		return err
	}
	for i, view := range views {
		if view.writable, err = view.with(changes); err != nil {
			return err
		}
		if err := s.do(ctx, request{http.MethodPut, withQuery(o.path(), "target", members[i].ServerName), o.in.put(view), view.etag}); err != nil {
			return err
		}
	}
	return nil
}

func isMemberKey(change schema.Change) bool {
	return change.Field() == "config" && slices.Contains(memberKeys, change.Path[len(change.Path)-1])
}
