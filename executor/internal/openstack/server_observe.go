package openstack

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A fleet is all the project's servers, with what Neutron holds for them.
type fleet struct {
	servers        *index[server]
	ports          *index[port]
	floating       *index[floatingIP]
	portsByServer  map[string][]*port
	floatingByPort map[string][]*floatingIP
}

func (d serverDriver) readFleet(ctx context.Context) (*fleet, error) {
	var f fleet
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { f.servers, err = d.servers.fresh(ctx); return err })
	group.Go(func() (err error) { f.ports, err = d.ports.fresh(ctx); return err })
	group.Go(func() (err error) { f.floating, err = d.floatingIPs.freshIfOffered(ctx); return err })
	// The directory is read meanwhile, since nearly every observation needs it.
	group.Go(func() error { _, err := d.networks.cached(ctx); return err })
	group.Go(func() error { _, err := d.groups.cached(ctx); return err })
	group.Go(func() error { _, err := d.flavors.cached(ctx); return err })
	group.Go(func() error { _, _ = d.images.cached(ctx); return nil }) // who needs it gets the error
	if err := group.Wait(); err != nil {
		return nil, err
	}
	f.portsByServer, f.floatingByPort = groupBy(f.ports.all, func(p *port) string { return p.Device }), byPort(f.floating)
	return &f, nil
}

func (f *fleet) view(s *server) *serverView {
	return newServerView(s, f.portsByServer[s.ID], f.floatingByPort)
}

// withUnlisted adds the recorded servers that exist but are not listed, as those of a cell that is down.
func (d serverDriver) withUnlisted(ctx context.Context, listed *index[server], targets []*driver.Target) (*index[server], error) {
	unlisted := make([]*server, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, t := range targets {
		if id := recordedID(t); id != "" && listed.withID(id) == nil {
			group.Go(func() (err error) { unlisted[i], err = d.servers.get(ctx, id); return err })
		}
	}
	err := group.Wait()
	all := indexOf(listed.noun, where(slices.Concat(listed.all, unlisted), func(s *server) bool { return s != nil && !s.deleted() }))
	all.lineage = listed.lineage
	return all, err
}

func (d serverDriver) names() namer { return d.servers }

func (d serverDriver) observe(ctx context.Context, targets []serverTarget) ([]driver.Observation, error) {
	f, err := d.readFleet(ctx)
	if err != nil {
		return nil, err
	}
	servers, err := d.withUnlisted(ctx, f.servers, untyped(targets))
	if err != nil {
		return nil, err
	}
	views := map[string]*serverView{}
	for _, t := range targets {
		if found, _ := servers.find(t.Target); found != nil {
			views[found.ID] = f.view(found)
			d.views.Store(found.ID, views[found.ID])
		}
	}
	dir, err := d.directoryFor(ctx, slices.Collect(maps.Values(views)))
	if err != nil {
		return nil, err
	}
	observations, err := servers.observeEach(untyped(targets), func(i int, s *server) (driver.Observation, error) {
		return dir.read(targets[i], views[s.ID]).observation(), nil
	})
	if err != nil {
		return nil, err
	}
	for i, t := range targets {
		observed := &observations[i]
		if err := d.observeServerGroup(ctx, t.Target, observed); err != nil {
			return nil, err
		}
		if !observed.Exists {
			left, err := d.leftBehind(ctx, t, f.floating)
			if err != nil {
				return nil, err
			}
			observed.Unfinished = observed.Unfinished || left
		}
		if t.Want != nil && t.Want.State != schema.Absent {
			if observed.Facts == nil {
				observed.Facts = map[string]string{}
			}
			if err := d.preview(ctx, t, observed.Facts); err != nil {
				return nil, err
			}
		}
	}
	return observations, nil
}

// leftBehind reports whether a server that is not there still has an address or a boot volume.
func (d serverDriver) leftBehind(ctx context.Context, t serverTarget, floating *index[floatingIP]) (bool, error) {
	if len(allocatedFor(t.Target, floating)) > 0 {
		return true, nil
	}
	if left, err := d.hasNewVolumesLeft(ctx, t.Target); left || err != nil {
		return left, err
	}
	if t.Mark == "" || !hasOwnVolume(t.Target) {
		return false, nil
	}
	volumes, err := d.volumes.cached(ctx)
	return err == nil && len(ownVolumes(t.Target, volumes)) > 0, err
}

// preview sets the facts from which a live plan shows what the wanted names resolve to.
func (d serverDriver) preview(ctx context.Context, t serverTarget, facts map[string]string) error {
	want := t.Current()
	note := func(field string, found object, err error) error {
		if driver.IsTransient(err) || ctx.Err() != nil {
			return err
		} else if err != nil {
			facts[openstack.UnresolvedPrefix+field] = err.Error()
		} else {
			facts[openstack.ResolvedPrefix+field], facts[openstack.ResolvedPrefix+field+"ID"] = found.identity().name, found.identity().id
		}
		return nil
	}
	var source *image
	imageKnown := schema.Known(want.Image) && schema.Known(want.ImageExclude)
	if want.Image != "" && imageKnown {
		var err error
		source, err = d.imageFor(ctx, t.Want, want.Image, want.ImageExclude)
		if err := note("image", source, err); err != nil {
			return err
		}
	}
	if schema.Known(want.Flavor) && schema.Known(want.FlavorInclude) && (imageKnown || want.FlavorRAM == 0) {
		found, err := d.resolveFlavor(ctx, want, source)
		if err := note("flavor", found, err); err != nil {
			return err
		}
		if found != nil {
			maps.Copy(facts, found.size().Fact(want.FlavorAsked()))
		}
	}
	var networks []string
	for _, nic := range want.NICs {
		networks = append(networks, nic.Network)
	}
	if err := previewNames(ctx, d.networks, openstack.NetworkKind, networks, facts); err != nil {
		return err
	}
	if err := previewNames(ctx, d.groups, openstack.SecurityGroupKind, want.SecurityGroups, facts); err != nil {
		return err
	}
	return previewNames(ctx, d.volumes, openstack.VolumeKind, append(want.Volumes, want.BootVolume), facts)
}

// previewNames passes over what is missing, since the plan may make it.
func previewNames[T object](ctx context.Context, l *listing[T], kind string, names []string, facts map[string]string) error {
	for _, name := range where(names, func(name string) bool { return name != "" && !isUUID(name) }) {
		x, err := l.cached(ctx)
		if err != nil {
			return err
		}
		if len(x.byName[name]) == 0 {
			continue
		}
		if found, err := x.resolve(name); err == nil {
			facts[openstack.ResolvedPrefix+openstack.NameFact(kind, name)] = (*found).identity().id
		}
	}
	return nil
}

func (d serverDriver) list(ctx context.Context) ([]driver.Listed, error) {
	f, err := d.readFleet(ctx)
	if err != nil {
		return nil, err
	}
	var views []*serverView
	for _, s := range where(f.servers.all, func(s *server) bool { return !s.deleted() }) {
		views = append(views, f.view(s))
	}
	dir, err := d.directoryFor(ctx, views)
	if err != nil {
		return nil, err
	}
	listed := make([]driver.Listed, len(views))
	for i, v := range views {
		r := dir.read(undescribed[openstack.Server](), v)
		listed[i].Observation = r.observation()
		r.addBuild(listed[i].Fields)
		if err := d.observeServerGroup(ctx, &driver.Target{}, &listed[i].Observation); err != nil {
			return nil, err
		}
		if !slices.Contains([]string{openstack.Running, openstack.Stopped, openstack.Suspended, openstack.Paused}, listed[i].Status) {
			listed[i].Status = schema.Present
		}
		if v.Launched != "" {
			dir.read(undescribed[openstack.Server](), v).importNICs(f, listed[i].Fields)
		}
	}
	return listed, nil
}
