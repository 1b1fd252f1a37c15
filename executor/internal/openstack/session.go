package openstack

import (
	"context"
	"fmt"
	"net/url"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// A session is the client of one project in one region.
type session struct {
	identity, project string
	cancel            context.CancelFunc
	// user is the id of who is signed in. An admin passes locks, and sees more than the project.
	user  string
	admin bool

	servers     *listing[server]
	flavors     *listing[flavor]
	keypairs    *listing[keypairEntry]
	images      *listing[image]
	volumes     *listing[volume]
	networks    *listing[network]
	subnets     *listing[subnet]
	routers     *listing[router]
	ports       *listing[port]
	groups      *listing[securityGroup]
	floatingIPs *listing[floatingIP]

	serverGroups *listing[serverGroup]
	volumeTypes  *listing[volumeType]
	octavia      octavia
	snapshots    *listing[snapshot]

	// views holds the latest *serverView of each server, by id.
	views sync.Map
	// imagesByID holds each *image that was asked for by its id.
	imagesByID sync.Map
	// reserved holds the floating addresses that the plan lists or a worker is taking, which reuseIPs passes over.
	reserved sync.Map
}

func newListing[T object](ctx context.Context, s *service, path, listPath, one string, filter url.Values) *listing[T] {
	return &listing[T]{collection: collection[T]{s, path, path + listPath, one, one + "s"}, ctx: ctx, filter: filter}
}

func newSession(identity, project, lineage string, open func(api) *service) *session {
	ctx, cancel := context.WithCancel(context.Background())
	nova, cinder, neutron, glance := open(novaAPI), open(cinderAPI), open(neutronAPI), open(glanceAPI)
	// Neutron would list every project's objects to an administrator.
	own := url.Values{"project_id": {project}}
	s := &session{
		identity: identity, project: project, cancel: cancel,
		servers:     newListing[server](ctx, nova, "servers", "/detail", "server", nil),
		flavors:     newListing[flavor](ctx, nova, "flavors", "/detail", "flavor", nil),
		keypairs:    newListing[keypairEntry](ctx, nova, "os-keypairs", "", "keypair", nil),
		images:      newListing[image](ctx, glance, "images", "", "image", url.Values{"status": {"active"}, "limit": {"1000"}}),
		volumes:     newListing[volume](ctx, cinder, "volumes", "/detail", "volume", nil),
		networks:    newListing[network](ctx, neutron, "networks", "", "network", nil),
		subnets:     newListing[subnet](ctx, neutron, "subnets", "", "subnet", own),
		routers:     newListing[router](ctx, neutron, "routers", "", "router", own),
		ports:       newListing[port](ctx, neutron, "ports", "", "port", own),
		groups:      newListing[securityGroup](ctx, neutron, "security-groups", "", "security_group", own),
		floatingIPs: newListing[floatingIP](ctx, neutron, "floatingips", "", "floatingip", own),

		serverGroups: newListing[serverGroup](ctx, nova, "os-server-groups", "", "server_group", nil),
		// Without the filter, an administrator gets only the public types.
		volumeTypes: newListing[volumeType](ctx, cinder, "types", "", "volume_type", url.Values{"is_public": {"None"}}),
		snapshots:   newListing[snapshot](ctx, cinder, "snapshots", "", "snapshot", nil),
	}
	s.networks.lineage, s.groups.lineage, s.volumes.lineage = lineage, lineage, lineage
	s.routers.lineage, s.ports.lineage, s.servers.lineage = lineage, lineage, lineage
	s.octavia = newOctavia(ctx, open(octaviaAPI), own)
	s.octavia.balancers.lineage = lineage
	s.groups.readAll = s.listGroups
	s.servers.paced, s.volumes.paced = true, true
	return s
}

func (s *session) Server() string { return s.identity }

func (s *session) Close() {
	s.cancel()
	s.servers.client.HTTPClient.CloseIdleConnections()
}

func (s *session) Observe(ctx context.Context, targets []*driver.Target) ([]driver.Observation, error) {
	if err := awaitDeletions(ctx, targets); err != nil {
		return nil, err
	}
	observations := make([]driver.Observation, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	for name, kind := range s.kinds() {
		var own []*driver.Target
		var places []int
		for i, target := range targets {
			if target.Kind == name {
				own, places = append(own, target), append(places, i)
			}
		}
		if len(own) == 0 {
			continue
		}
		group.Go(func() error {
			observed, err := kind.observe(ctx, own)
			for i := range observed {
				observations[places[i]] = observed[i]
			}
			return err
		})
	}
	return observations, group.Wait()
}

func (s *session) Act(ctx context.Context, step *driver.Step) (driver.Observation, error) {
	if step.Action.Verb == schema.Delete {
		if err := step.Note(map[string]string{deletingFact: timeFact()}); err != nil {
			return driver.Observation{}, err
		}
	}
	return s.kinds()[step.Kind].act(ctx, step)
}

func (s *session) List(ctx context.Context) ([]driver.Listed, error) {
	var all []driver.Listed
	kinds := s.kinds()
	for _, name := range schema.SortedKeys(kinds) {
		listed, err := kinds[name].list(ctx)
		if err != nil {
			return nil, err
		}
		for _, found := range listed {
			found.Kind = name
			all = append(all, found)
		}
	}
	return all, nil
}

func unknownVerb(step *driver.Step) error {
	return fmt.Errorf("%s has no action %q", step.Kind, step.Action.Verb)
}
