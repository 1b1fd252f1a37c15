package openstack

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// The facts that keep a flavor's meaning until the spec changes: what was asked for, and what it came to.
const (
	flavorAskedFact = "flavorAsked"
	flavorNameFact  = "flavor"
	// firstDiskFact is the GB of the root disk before the server's first resize.
	firstDiskFact = "firstDisk"
)

// A resolver looks up the names in one step's server, and gathers the facts to record and the errors.
type resolver struct {
	*session
	ctx  context.Context
	step *serverStep
	want openstack.Server
	// plan is set in Prepare, where names that an earlier step makes are passed over.
	plan  *forecast
	facts map[string]string
	findings
}

func (s *session) resolver(ctx context.Context, step *serverStep, plan *forecast) *resolver {
	return &resolver{session: s, ctx: ctx, step: step, want: step.Current(), plan: plan, facts: map[string]string{}}
}

func (r *resolver) pending(kind string, names ...string) bool {
	for _, name := range names {
		if r.plan != nil && r.plan.pending(kind, name) {
			return true
		}
	}
	return false
}

// image returns the id of the wanted image: the one that a live plan shows, if it shows one.
func (r *resolver) image() string {
	if r.want.Image == "" || r.pending("", r.want.Image, r.want.ImageExclude) {
		return ""
	}
	found, err := r.imageFor(r.ctx, r.step.Resource(), cmp.Or(r.step.Action.Details[openstack.ImageFact], r.want.Image), r.want.ImageExclude)
	if !r.ok("image", err) {
		return ""
	}
	r.facts[openstack.ImageFact] = found.ID
	return found.ID
}

// flavor is like [resolver.image].
func (r *resolver) flavor() flavor {
	if r.pending("", r.want.Flavor, r.want.FlavorInclude) {
		return flavor{}
	}
	asked := r.want
	asked.Flavor = cmp.Or(r.step.Action.Details[openstack.FlavorFact], asked.Flavor)
	var source *image
	if asked.Flavor == "" && asked.Image != "" && !r.pending("", asked.Image, asked.ImageExclude) {
		source, _ = r.imageFor(r.ctx, r.step.Resource(), cmp.Or(r.step.Action.Details[openstack.ImageFact], asked.Image), asked.ImageExclude) // whoever needs the image tells of an error
	}
	found, err := r.resolveFlavor(r.ctx, asked, source)
	if !r.ok("flavor", err) {
		return flavor{}
	}
	r.facts[openstack.FlavorFact], r.facts[flavorNameFact], r.facts[flavorAskedFact] = found.ID, found.Name, r.want.FlavorAsked()
	return *found
}

// named returns the object that a name means, or nil. A server that exists keeps what the name meant before.
func named[T object](r *resolver, l *listing[T], kind, field, name string) *T {
	if r.pending(kind, name) {
		return nil
	}
	key := openstack.NameFact(kind, name)
	found, err := l.lookUp(r.ctx, func(x *index[T]) (*T, error) {
		if before := x.withID(r.step.Facts[key]); before != nil && r.step.Action.Verb != schema.Create {
			return before, nil
		}
		return x.resolve(name)
	})
	if !r.ok(field, err) {
		return nil
	}
	id := (*found).identity().id
	if id != name {
		r.facts[key] = id
	}
	if r.plan != nil {
		r.ok(field, r.checkStays(id, l.noun(), name, kind != openstack.KeypairKind))
	}
	return found
}

// checkStays fails if the run deletes what the step needs. That may come after the step, unless the server goes on using it.
func (r *resolver) checkStays(id, noun, name string, staysInUse bool) error {
	deletion := r.plan.ends[existence(id)]
	if deletion == nil || !staysInUse && deletion.Await(r.step.Step) {
		return nil
	}
	return fmt.Errorf("the %s %q is deleted by %s in this plan\nkeep it, or name another", noun, name, deletion.Action.ID)
}

// keypair looks up the server's key, and notes which one it was.
func (r *resolver) keypair() {
	if r.want.KeyName == "" {
		return
	}
	if k := named(r, r.keypairs, openstack.KeypairKind, "keyName", r.want.KeyName); k != nil {
		r.facts[openstack.KeyFact] = k.Keypair.Fingerprint
	}
}

// forgetUnlisted drops the facts of the names of a kind that are no longer given.
func (r *resolver) forgetUnlisted(kind string, kept ...string) {
	for key := range r.step.Facts {
		if _, listed := r.facts[key]; strings.HasPrefix(key, openstack.NameFact(kind, "")) && !listed {
			r.facts[key] = ""
		}
	}
	for _, name := range kept {
		delete(r.facts, openstack.NameFact(kind, name))
	}
}

func (r *resolver) groupIDs() []string {
	ids := []string{}
	for _, name := range r.want.SecurityGroups {
		if g := named(r, r.groups, openstack.SecurityGroupKind, "securityGroups", name); g != nil {
			ids = append(ids, g.ID)
		}
	}
	return sortedOnce(ids)
}

func (r *resolver) volumeID(field, name string) string {
	v := named(r, r.volumes, openstack.VolumeKind, field, name)
	if v == nil {
		return ""
	}
	if r.plan == nil || v.attachedTo(r.step.Observed.ID) {
		return v.ID
	}
	for _, a := range v.Attachments {
		if !v.Multiattach && r.heldByOther(v.ID, a.Server) {
			r.ok(field, fmt.Errorf("the volume %q is attached to %s\ndetach it first", name, r.plan.spellServer(a.Server)))
		}
	}
	if !v.usable() {
		r.ok(field, fmt.Errorf("the volume %q is in the status %s, in which it cannot be attached\n%s", name, v.Status, mendStatus))
	}
	return v.ID
}

// heldByOther reports whether a server is not the step's own, and still has a volume or a port when the step begins.
func (r *resolver) heldByOther(id, server string) bool {
	return server != "" && server != r.step.Observed.ID && !r.plan.endsBefore(r.step.Step, tie{id, server}) && !r.plan.leavesBefore(r.step.Step, server)
}

func (r *resolver) volumeIDs() []string {
	var ids []string
	for _, name := range r.want.Volumes {
		ids = append(ids, r.volumeID("volumes", name))
	}
	return sortedOnce(ids)
}

type nicRequest struct {
	Network string `json:"uuid,omitzero"`
	Port    string `json:"port,omitzero"`
	FixedIP string `json:"fixed_ip,omitzero"`
	Tag     string `json:"tag,omitzero"`
}

func (r *resolver) nics() []nicRequest {
	requests := make([]nicRequest, len(r.want.NICs))
	for i, nic := range r.want.NICs {
		requests[i] = nicRequest{FixedIP: nic.FixedIP, Tag: nic.Tag}
		if nic.Port == "" {
			if n := named(r, r.networks, openstack.NetworkKind, "nics", nic.Network); n != nil {
				requests[i].Network = n.ID
			}
		} else if p := named(r, r.ports, openstack.PortKind, "nics", nic.Port); p != nil {
			requests[i].Port = p.ID
			if r.plan != nil && r.heldByOther(p.ID, p.Device) {
				r.ok("nics", fmt.Errorf("the port %q is in use by %s", nic.Port, p.Device))
			}
		}
	}
	return requests
}
