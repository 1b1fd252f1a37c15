package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/plan/plan/schema/openstack"
)

func (d serverDriver) settledReading(ctx context.Context, step *serverStep) (serverReading, error) {
	v, err := d.settled(ctx, step)
	if err != nil {
		return serverReading{}, err
	}
	return d.read(ctx, step.target(), v)
}

func (d serverDriver) update(ctx context.Context, step *serverStep) (*serverView, error) {
	r, err := d.settledReading(ctx, step)
	if err != nil {
		return nil, err
	}
	want := r.Current()
	if n := renaming(step.Step, want.Description); n != (naming{}) {
		if _, err := d.servers.update(ctx, r.ID, n); err != nil {
			return nil, err
		}
	}
	if err := editMetadata(ctx, d.servers.collection, r.ID, step.Step); err != nil {
		return nil, err
	}
	if changes(step.Step, "tags") {
		if err := d.setTags(ctx, r); err != nil {
			return nil, err
		}
	}
	if boot, found := r.bootVolume(); found && changes(step.Step, "terminateVolume") && boot.Doomed != want.TerminateVolume {
		if err := d.setDoomed(ctx, r.ID, boot.ID, want.TerminateVolume); err != nil {
			return nil, err
		}
	}
	if changes(step.Step, "newVolumes") {
		if err := d.setFates(ctx, r); err != nil {
			return nil, err
		}
	}
	v := r.serverView
	if changes(step.Step, "securityGroups") && want.SecurityGroups != nil {
		if v, err = d.setGroups(ctx, step, r); err != nil {
			return nil, err
		}
	}
	return d.reread(ctx, v)
}

func (d serverDriver) setTags(ctx context.Context, r serverReading) (err error) {
	wanted := r.Current().Tags
	for _, tag := range sortedOnce(r.everListed(func(v openstack.Server) []string { return v.Tags })) {
		if keep, has := slices.Contains(wanted, tag), slices.Contains(r.Tags, tag); keep && !has {
			err = errors.Join(err, d.servers.put(ctx, d.servers.at(r.ID, "tags", tag), nil))
		} else if has && !keep {
			err = errors.Join(err, d.servers.remove(ctx, d.servers.at(r.ID, "tags", tag)))
		}
	}
	return err
}

// setGroups gives each port its whole list in one request, so that none is ever without a group that it keeps.
func (d serverDriver) setGroups(ctx context.Context, step *serverStep, r serverReading) (*serverView, error) {
	names := d.resolver(ctx, step, nil)
	ids := names.groupIDs()
	if err := names.err(); err != nil {
		return nil, err
	}
	ports, guarded := slices.Clone(r.ports), r.guardedPorts(r.Current())
	if err := checkFiltered(guarded); err != nil {
		return nil, err
	}
	for _, p := range where(guarded, func(p *port) bool { return !openstack.SameElements(p.Groups, ids) }) {
		updated, err := d.ports.update(ctx, p.ID, wrap("security_groups", ids))
		if err != nil {
			return nil, err
		}
		ports[slices.Index(ports, p)] = updated
	}
	names.forgetUnlisted(openstack.SecurityGroupKind)
	return &serverView{r.server, ports, r.floating}, step.Note(names.facts)
}

func checkFiltered(ports []*port) error {
	if open, found := firstThat(ports, func(p *port) bool { return !p.filtered() }); found {
		return fmt.Errorf("the port %s has port security turned off, so no group can guard it\nturn that on, or name the port in nics, beside a network, to leave it alone", open.ID)
	}
	return nil
}

func (s *session) canEditAttachments(ctx context.Context) error {
	return s.needsNova(ctx, novaEditsAttachments, "change whether a volume goes with the server")
}

// setDoomed says whether a volume goes with its server.
func (d serverDriver) setDoomed(ctx context.Context, server, volume string, doomed bool) error {
	if err := d.canEditAttachments(ctx); err != nil {
		return err
	}
	change := wrap("volumeAttachment", map[string]any{"volumeId": volume, "delete_on_termination": doomed})
	if err := d.servers.put(ctx, d.servers.at(server, "os-volume_attachments", volume), change); err != nil {
		return err
	}
	// The server may be deleted next, and then it is too late to look.
	s, err := d.servers.must(ctx, server)
	if err == nil && slices.Contains(s.Volumes, attachedVolume{volume, !doomed}) {
		err = fmt.Errorf("the request was accepted, but delete_on_termination of the volume %s is still %t", volume, !doomed)
	}
	return err
}

func (d serverDriver) setVolumes(ctx context.Context, step *serverStep) (*serverView, error) {
	r, err := d.settledReading(ctx, step)
	if err != nil {
		return nil, err
	}
	names := d.resolver(ctx, step, nil)
	wanted := names.volumeIDs()
	if err := names.err(); err != nil {
		return nil, err
	}
	defer d.volumes.outdate()
	for _, id := range r.managedVolumes() {
		if !slices.Contains(wanted, id) {
			if err := d.detachVolume(ctx, r.ID, id); err != nil {
				return nil, fmt.Errorf("cannot detach the volume %s: %w", r.volumes.spell(id), err)
			}
		}
	}
	for _, id := range wanted {
		if err := d.attachVolume(ctx, r.ID, id); err != nil {
			return nil, fmt.Errorf("cannot attach the volume %s: %w", id, err)
		}
	}
	names.forgetUnlisted(openstack.VolumeKind, names.want.BootVolume)
	if err := step.Note(names.facts); err != nil {
		return nil, err
	}
	return d.reread(ctx, r.serverView)
}

func (d serverDriver) attachVolume(ctx context.Context, server, id string) error {
	v, err := d.awaitUsable(ctx, id)
	if err != nil || v.attachedTo(server) {
		return err
	}
	if err := d.servers.post(ctx, d.servers.at(server, "os-volume_attachments"), wrap("volumeAttachment", wrap("volumeId", id))); err != nil {
		return err
	}
	v, err = d.awaitUsable(ctx, id)
	if err == nil && !v.attachedTo(server) {
		err = fmt.Errorf("the request was accepted, but the volume is %s\n`openstack server event list %s` may tell why", v.Status, server)
	}
	return err
}

func (d serverDriver) detachVolume(ctx context.Context, serverID, id string) error {
	v, err := d.awaitVolume(ctx, id)
	if err == nil && v != nil && v.attachedTo(serverID) {
		err = d.servers.remove(ctx, d.servers.at(serverID, "os-volume_attachments", id))
		if err == nil {
			v, err = d.awaitVolume(ctx, id)
		}
	}
	if err != nil {
		return err
	}
	if v != nil && v.attachedTo(serverID) {
		return errors.New("the server did not let go of it\nunmount it first")
	}
	// Nova drops its own record of the attachment after Cinder has.
	_, err = d.servers.await(ctx, serverID, func(s *server) (bool, error) {
		return s == nil || !slices.ContainsFunc(s.Volumes, func(a attachedVolume) bool { return a.ID == id }), nil
	})
	return err
}

// remark takes over or gives up a server, with the address and the boot volume that were made for it.
func (d serverDriver) remark(ctx context.Context, step *serverStep) (*serverView, error) {
	mark := markAfter(step.Step)
	r, err := d.settledReading(ctx, step)
	if err != nil && mark == "" && step.Observed.Unhealthy != "" {
		step.Warn("the server keeps its ownership mark, since Nova lets no metadata change in ERROR")
		if v := d.lastView(step.Observed.ID); v != nil {
			return v, nil
		}
	}
	if err != nil {
		return nil, err
	}
	pieces := step.Target
	pieces.Mark = r.Metadata.mark()
	floating, err := d.floatingIPs.freshIfOffered(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range allocatedFor(&pieces, floating) {
		if err := d.remarkAddress(ctx, f, mark); err != nil {
			return nil, err
		}
	}
	isPiece := func(v *volume) bool {
		return pieces.Mark != "" && !v.identity().restored && strings.HasPrefix(string(v.Metadata.mark())+"/", string(pieces.Mark)+"/")
	}
	for _, v := range where(r.volumes.all, isPiece) {
		if err := markMetadata(ctx, d.volumes.collection, v.ID, ""); err != nil {
			return nil, err
		}
	}
	if mark != "" {
		if err := step.Note(r.adoptionFacts()); err != nil {
			return nil, err
		}
	}
	err = markMetadata(ctx, d.servers.collection, r.ID, mark)
	if mark == "" && refusedWith(err, http.StatusConflict) {
		step.Warn("the server keeps its ownership mark: " + err.Error())
	} else if err != nil {
		return nil, err
	}
	s, err := d.servers.must(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	return d.viewOf(ctx, s)
}

// adoptionFacts records what the spec's names mean for a server that was built without them.
func (r serverReading) adoptionFacts() map[string]string {
	want, facts := r.Current(), map[string]string{}
	if id := r.Image.ID; id != "" && r.hasImage(want, id) {
		facts[openstack.ImageFact] = id
	}
	userData, readable := r.userData()
	if isStranger := r.target.Facts[flavorNameFact] == ""; isStranger && want.UserData == "" && (!readable || userData != "") {
		facts[openstack.UnreadFact] = "userData"
	}
	for _, v := range want.NewVolumes {
		if attached, found := r.newVolume(v.Name); found {
			facts[idFact(openstack.NewVolumeKey(v.Name))] = attached.ID
		}
	}
	facts[flavorNameFact] = r.Flavor.Name
	if r.hasFlavor(want) {
		facts[flavorAskedFact] = want.FlavorAsked()
	}
	if boot, found := r.bootVolume(); found {
		facts[openstack.BootVolumeFact] = boot.ID
	}
	for i, p := range r.matchNICs(want.NICs) {
		if name := want.NICs[i].Network; p != nil && name != "" && name != p.Network {
			facts[openstack.NameFact(openstack.NetworkKind, name)] = p.Network
		}
	}
	for _, name := range append(want.Volumes, want.BootVolume) {
		if a, found := firstThat(r.Volumes, func(a attachedVolume) bool { return r.denotesVolume(name, a.ID) }); found && a.ID != name {
			facts[openstack.NameFact(openstack.VolumeKind, name)] = a.ID
		}
	}
	return facts
}
