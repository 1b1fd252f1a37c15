package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A serverView is one server with what Neutron holds for it. It is never changed once shared.
type serverView struct {
	*server
	// ports are in the order of their age.
	ports []*port
	// floating holds the addresses on those ports.
	floating []*floatingIP
}

func newServerView(s *server, ports []*port, floatingByPort map[string][]*floatingIP) *serverView {
	v := &serverView{server: s, ports: slices.SortedFunc(slices.Values(ports), byAge[port])}
	for _, p := range v.ports {
		v.floating = append(v.floating, floatingByPort[p.ID]...)
	}
	slices.SortFunc(v.floating, func(a, b *floatingIP) int { return cmp.Compare(a.Address, b.Address) })
	return v
}

func byPort(floating *index[floatingIP]) map[string][]*floatingIP {
	return groupBy(floating.all, func(f *floatingIP) string { return f.Port })
}

func (s *session) portsOf(ctx context.Context, id string) ([]*port, error) {
	return s.ports.list(ctx, url.Values{"device_id": {id}})
}

// lastView returns nil for a server that the session has not seen since it last gave it an order.
func (s *session) lastView(id string) *serverView {
	known, _ := s.views.Load(id)
	v, _ := known.(*serverView)
	return v
}

// viewOf reads what Neutron holds for one server.
func (s *session) viewOf(ctx context.Context, found *server) (*serverView, error) {
	ports, err := s.portsOf(ctx, found.ID)
	if err != nil {
		return nil, err
	}
	floating, err := s.floatingIPs.freshIfOffered(ctx)
	if err != nil {
		return nil, err
	}
	return newServerView(found, ports, byPort(floating)), nil
}

// runState returns the state that the server is in, or that the work in hand leads to.
func (s server) runState() string {
	const shutDown = 4 // a power state
	switch s.Task {
	case "powering-off":
		return openstack.Stopped
	case "suspending":
		return openstack.Suspended
	case "pausing":
		return openstack.Paused
	case "powering-on", "resuming", "unpausing":
		return openstack.Running
	}
	switch s.Status {
	case "ACTIVE", "BUILD", "REBOOT", "HARD_REBOOT", "PASSWORD":
		return openstack.Running
	case "SHUTOFF":
		return openstack.Stopped
	case "RESIZE", "VERIFY_RESIZE", "REVERT_RESIZE", "MIGRATING", "REBUILD":
		if s.VMState == openstack.Paused {
			return openstack.Paused
		}
		if s.VMState == openstack.Stopped || s.Power == shutDown {
			return openstack.Stopped
		}
		return openstack.Running
	}
	return strings.ToLower(s.Status)
}

func (s server) busy() bool { return s.Task != "" || s.Status == "BUILD" }

// resizing reports whether a resize or a cold migration has yet to be confirmed.
func (s server) resizing() bool { return s.Status == "RESIZE" || s.Status == "VERIFY_RESIZE" }

func (s server) deleted() bool { return s.Status == "DELETED" }

// softDeleted reports whether the server waits for Nova to reclaim it. Until then it can be restored.
func (s server) softDeleted() bool { return s.Status == "SOFT_DELETED" && s.Task == "" }

func (s server) fault() string {
	if s.softDeleted() {
		return "it was deleted, and `openstack server restore " + s.ID + "` can still bring it back"
	}
	if s.Status != "ERROR" {
		return ""
	}
	return "Nova reports ERROR: " + cmp.Or(strings.TrimSpace(s.Fault.Message), "it gives no reason")
}

// A serverReading compares one server with the versions of its spec.
type serverReading struct {
	*serverView
	target *driver.Target
	driver.Versions[openstack.Server]
	*directory
}

// A directory holds what it takes to tell the meaning of the names in servers' specs.
type directory struct {
	networks *index[network]
	groups   *index[securityGroup]
	volumes  *index[volume]
	flavors  *index[flavor]
	// images holds those that the servers were built from and that still exist, where their names matter.
	images map[string]*image
}

// directoryFor reads, from the session's caches, what the servers need.
func (s *session) directoryFor(ctx context.Context, views []*serverView) (_ *directory, err error) {
	dir := &directory{volumes: indexOf[volume]("volume", nil), images: map[string]*image{}}
	var networks, groups, volumes []string
	for _, v := range views {
		for _, p := range v.ports {
			networks, groups = append(networks, p.Network), append(groups, p.Groups...)
		}
		for _, attached := range v.Volumes {
			volumes = append(volumes, attached.ID)
		}
		if id := v.Image.ID; id != "" {
			if dir.images[id], err = s.imageWithID(ctx, id); err != nil {
				return nil, err
			}
		}
	}
	if dir.networks, err = s.networks.holding(ctx, networks); err != nil {
		return nil, err
	}
	if dir.groups, err = s.groups.holding(ctx, groups); err != nil {
		return nil, err
	}
	if len(volumes) > 0 {
		if dir.volumes, err = s.volumes.holding(ctx, volumes); err != nil {
			return nil, err
		}
	}
	dir.flavors, err = s.flavors.cached(ctx)
	return dir, err
}

func (dir *directory) read(t serverTarget, v *serverView) serverReading {
	return serverReading{v, t.Target, t.Versions, dir}
}

// read returns the reading of one server, and keeps its view for the next step.
func (s *session) read(ctx context.Context, t serverTarget, v *serverView) (serverReading, error) {
	s.views.Store(v.ID, v)
	dir, err := s.directoryFor(ctx, []*serverView{v})
	if err != nil {
		return serverReading{}, err
	}
	return dir.read(t, v), nil
}

// recorded returns the id that a name once resolved to, or "".
func (r serverReading) recorded(kind, name string) string {
	return r.target.Facts[openstack.NameFact(kind, name)]
}

func (r serverReading) observation() driver.Observation {
	typed := openstack.Server{Meta: r.Metadata.with(""), Description: r.Description, KeyName: r.KeyName, Tags: r.observedTags(), Volumes: r.observedVolumes()}
	fields := slices.Concat([]string{"meta", "description", "keyName", "tags", "volumes"}, r.observeFlavor(&typed), r.observeBoot(&typed), r.observeFloating(&typed))
	// A server that is being built, or never was, has not all its ports.
	if r.Launched != "" {
		fields = slices.Concat(fields, r.observeNICs(&typed), r.observeGroups(&typed), r.observeNewVolumes(&typed))
	}
	observed := newObservation(r.server, driver.ObservedFields(r.Name, typed, fields...))
	observed.Status, observed.Unhealthy = r.runState(), r.fault()
	observed.Outputs["status"] = observed.Status
	if r.Launched != "" {
		r.observeBuild(observed.Fields)
		noteActual(&observed, "availabilityZone", r.Zone)
		if attached, _ := r.bootVolume(); r.volumes.withID(attached.ID) != nil {
			noteActual(&observed, "volumeType", r.volumes.withID(attached.ID).Type)
		}
		r.addAddresses(observed.Outputs)
	}
	observed.Facts = schema.Amend(observed.Facts, r.Flavor.size().Fact(typed.FlavorAsked()))
	neverBuilt := r.Launched == "" && r.Status == "ERROR"
	observed.Unfinished = r.busy() || r.resizing() || neverBuilt
	if r.Status == "BUILD" && r.Task != "deleting" {
		observed.Unfinished = r.Current().Wait
	}
	if ip, found := firstThat(r.floating, func(ip *floatingIP) bool { return isAllocatedFor(r.target, ip) }); found {
		observed.Facts = schema.Amend(observed.Facts, map[string]string{openstack.AllocatedFact: ip.ID})
	}
	if r.resizing() {
		observed.Facts = schema.Amend(observed.Facts, map[string]string{openstack.ResizingFact: r.Flavor.Name})
	}
	if r.Status == "UNKNOWN" && r.Name == "" {
		observed.Err = driver.Unreachable(driver.Down(fmt.Errorf("the cell that holds the server %s does not answer\ntry again when it does", r.ID)))
	}
	return observed
}

// orderedPorts returns the ports in the order of the spec's NICs, and then the others.
func (r serverReading) orderedPorts() []*port {
	ports := where(r.matchNICs(r.Current().NICs), func(p *port) bool { return p != nil })
	return append(ports, where(r.ports, func(p *port) bool { return !slices.Contains(ports, p) })...)
}

func (r serverReading) addAddresses(outputs map[string]string) {
	var all []string
	direct := ""
	outputs["ipv4"], outputs["ipv6"] = "", "" // gone, unless a port has one
	for _, p := range r.orderedPorts() {
		for _, ip := range p.FixedIPs {
			family := "ipv6"
			if ip.isIPv4() {
				family = "ipv4"
			}
			all, outputs[family] = append(all, ip.Address), cmp.Or(outputs[family], ip.Address)
			firstIPv4 := ip.isIPv4() && strings.Contains(direct, ":")
			if r.isPublic(p, ip) && (direct == "" || firstIPv4) {
				direct = ip.Address
			}
		}
	}
	for _, f := range r.floating {
		all, outputs["publicIP"] = append(all, f.Address), cmp.Or(outputs["publicIP"], f.Address)
	}
	outputs["publicIP"], outputs["addresses"] = cmp.Or(outputs["publicIP"], direct), strings.Join(all, ",")
}
