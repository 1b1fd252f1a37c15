package decort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// A view is one observation of a target. cluster is nil if there is none, not even on its way out.
type view struct {
	driver.Observation
	cluster *cluster
	// groups are the workers of the observation's fields.
	groups decort.Groups
}

func (c cloud) clusters(ctx context.Context) ([]*cluster, error) {
	items, err := list[cluster](ctx, c, api("k8s/list", map[string]any{"includedeleted": true}))
	all := make([]*cluster, len(items))
	for i := range items {
		all[i] = &items[i]
		if items[i].ID == 0 && err == nil {
			err = errors.New("DECORT's answer to k8s/list is not of the expected shape: a cluster has no id")
		}
	}
	return all, err
}

// Observe implements [driver.Session]. One list finds every cluster, but only k8s/get shows its machines.
func (s *session) Observe(ctx context.Context, targets []*driver.Target) ([]driver.Observation, error) {
	c := cloud{session: s}
	for _, target := range targets {
		c.timeout = max(c.timeout, target.Resource().Deadline())
	}
	c.timeout = cmp.Or(c.timeout, defaultTimeout())
	all, err := c.clusters(ctx)
	if err != nil {
		return nil, err
	}
	observations := make([]driver.Observation, len(targets))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelReads)
	for i, target := range targets {
		readers.Go(func() error {
			v, err := c.observeAmong(ctx, target, all)
			cutShort := err != nil && ctx.Err() != nil
			if driver.IsTransient(err) || cutShort {
				return err
			}
			observations[i], observations[i].Err = v.Observation, err
			return nil
		})
	}
	return observations, readers.Wait()
}

func (c cloud) observeAmong(ctx context.Context, target *driver.Target, all []*cluster) (view, error) {
	decoded, err := decodeTarget(target)
	if err != nil {
		return view{}, err
	}
	v, err := c.view(ctx, decoded, all)
	if err == nil {
		err = c.qualify(ctx, decoded.pending, &v)
	}
	if p := placeOf(decoded.Current()); err == nil && !v.Exists && target.Want != nil && p.known() {
		_, err = c.resourceGroup(ctx, p)
	}
	return v, err
}

func (c cloud) observe(ctx context.Context, target *driver.Target) (view, error) {
	decoded, err := decodeTarget(target)
	if err != nil {
		return view{}, err
	}
	all, err := c.clusters(ctx)
	if err != nil {
		return view{}, err
	}
	return c.view(ctx, decoded, all)
}

func (c cloud) view(ctx context.Context, target clusterTarget, all []*cluster) (view, error) {
	s := search{target, c.lineage, all}
	older := target.pending.Older
	s.clusters = s.where(func(c *cluster) bool { return !slices.Contains(older, c.ID) })
	found, err := s.find()
	if found == nil {
		return view{}, err
	}
	if !counts(target.Target, found) {
		return view{Observation: driver.Observation{Observation: schema.Observation{Unfinished: true}}, cluster: found}, nil
	}
	spelling := newSpelling(target, found, c.lineage)
	if found, err = c.detail(ctx, *found, spelling.namesUserData); err != nil {
		return view{}, err
	}
	v := view{spelling.observation(found), found, spelling.workers(found)}
	// A spec that names a cluster again, but built otherwise, does not mean the one that it once threw away.
	discarded := !found.live() && !recorded(target.Target, found) && !leaving(target.Target)
	if discarded && !target.Want.Adopt && len(driver.Misfits(target.Want, v.Fields)) > 0 {
		return view{}, nil
	}
	return v, nil
}

func recorded(target *driver.Target, c *cluster) bool {
	return c.key() == target.ID || target.Mark != "" && c.description().Mark == target.Mark
}

// detail adds what the list does not show. A cluster that is not in service may show no more.
func (c cloud) detail(ctx context.Context, found cluster, readsUserData func(group string) bool) (*cluster, error) {
	record, err := get[struct {
		Groups *struct {
			Masters group   `json:"masters"`
			Workers []group `json:"workers"`
		} `json:"k8sGroups"`
	}](ctx, c, api("k8s/get", map[string]any{"k8sId": found.ID}))
	inService := found.live() && !found.passing()
	switch {
	case err != nil && !unreachable(err):
		return nil, err
	case record.Groups == nil && inService && err != nil:
		return nil, driver.Unreachable(fmt.Errorf("cluster %d is listed and cannot be read: %w", found.ID, err))
	case record.Groups == nil && inService:
		return nil, driver.Transient(fmt.Errorf("cluster %d is listed and DECORT shows nothing of it", found.ID))
	case record.Groups != nil:
		found.masters, found.Workers = &record.Groups.Masters, record.Groups.Workers
	}
	found.Workers = slices.SortedFunc(slices.Values(found.Workers), func(a, b group) int { return cmp.Compare(a.ID, b.ID) })
	if !inService {
		return &found, nil
	}
	if found.LBID != 0 {
		balancer, err := get[struct {
			HA *bool `json:"HAmode"`
		}](ctx, c, api("lb/get", map[string]any{"lbId": found.LBID}))
		if unreachable(err) {
			found.unread = append(found.unread, fmt.Sprintf("haLB is not checked: %v", err))
		} else if err != nil {
			return nil, err
		}
		found.haLB = balancer.HA
	}
	for i, g := range found.Workers {
		if !readsUserData(g.Name) {
			continue
		}
		text, err := c.text(ctx, api("k8s/getWorkerNodesMetaData", map[string]any{"k8sId": found.ID, "workersGroupId": g.ID}))
		if err != nil && !unreachable(err) {
			return nil, err
		}
		data, misread := decort.ParseUserData(text)
		switch {
		case err != nil:
			found.unread = append(found.unread, fmt.Sprintf("the userData of %s is not checked: %v", g.Name, err))
		case misread != nil: // its message may quote the reply
			found.unread = append(found.unread, fmt.Sprintf("the userData of %s is not checked: DECORT does not show it as a YAML mapping", g.Name))
		default:
			found.Workers[i].userData = &data
		}
	}
	return &found, nil
}

// List implements [driver.Lister].
func (s *session) List(ctx context.Context) ([]driver.Listed, error) {
	c := cloud{s, defaultTimeout()}
	all, err := c.clusters(ctx)
	if err != nil {
		return nil, err
	}
	var listed []driver.Listed
	for _, found := range all {
		if !found.live() {
			continue
		}
		// User data often holds secrets, and what is listed is written into a spec.
		if found, err = c.detail(ctx, *found, func(string) bool { return false }); err != nil {
			return nil, err
		}
		observed := spelling{}.observation(found)
		observed.Fields = schema.Overlay(nil, schema.Overlay(observed.Fields, schema.Props{"id": nil, "rgName": nil, "accountID": nil, "accountName": nil}))
		listed = append(listed, driver.Listed{Kind: decort.ClusterKind, Observation: observed})
	}
	return listed, nil
}

// Reveal implements [driver.Revealer].
func (s *session) Reveal(ctx context.Context, target *driver.Target) (map[string]string, error) {
	c := s.cloudFor(target)
	v, err := c.observe(ctx, target)
	switch {
	case err != nil:
		return nil, err
	case !v.Exists || !recorded(target, v.cluster):
		return nil, errors.New("the cluster is gone, so it has no kubeconfig")
	case v.Status != decort.Running || v.Unfinished:
		return nil, fmt.Errorf("%s, and only a started one gives its kubeconfig", v.cluster)
	}
	config, err := c.text(ctx, api("k8s/getConfig", map[string]any{"k8sId": v.cluster.ID}))
	if err != nil {
		return nil, err
	}
	return map[string]string{"kubeconfig": config}, nil
}
