package openstack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// Each see method sets fields as the first version that the server follows spells
// them, or else as they are, and returns the names of those that it could see.

func (r serverReading) observedTags() []string {
	tags := where(r.Tags, func(tag string) bool {
		return len(r.All) == 0 || slices.ContainsFunc(r.All, func(v openstack.Server) bool { return slices.Contains(v.Tags, tag) })
	})
	if v, found := firstThat(r.All, func(v openstack.Server) bool {
		return coverEachOther(v.Tags, tags, func(a, b string) bool { return a == b })
	}); found {
		return v.Tags
	}
	return slices.Sorted(slices.Values(tags))
}

// coverEachOther reports whether each name denotes one of the ids, and each id has a name.
func coverEachOther(names, ids []string, denotes func(name, id string) bool) bool {
	for _, name := range names {
		if !slices.ContainsFunc(ids, func(id string) bool { return denotes(name, id) }) {
			return false
		}
	}
	return !slices.ContainsFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return denotes(name, id) })
	})
}

// spellAll returns, sorted, a known name for each id, or else what fallback gives.
func spellAll(ids, known []string, denotes func(name, id string) bool, fallback func(string) string) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		name, _ := firstThat(known, func(name string) bool { return denotes(name, id) })
		names[i] = cmp.Or(name, fallback(id))
	}
	slices.Sort(names)
	return names
}

func (r serverReading) everListed(field func(openstack.Server) []string) []string {
	var names []string
	for _, v := range r.All {
		names = append(names, field(v)...)
	}
	return names
}

// hasFlavor reports whether the server's flavor is the one that a version asks for.
func (r serverReading) hasFlavor(v openstack.Server) bool {
	if v.Flavor == r.Flavor.Name {
		return true
	}
	recorded, asked := r.target.Facts[flavorNameFact], r.target.Facts[flavorAskedFact]
	if r.target.Had != nil && len(r.target.Attempts) == 0 && asked != "" {
		asked = r.Recorded.FlavorAsked()
	}
	if recorded == r.Flavor.Name && asked == v.FlavorAsked() {
		return true
	}
	if recorded == "" && v.FlavorRAM > 0 && r.Flavor.RAM >= v.FlavorRAM && strings.Contains(r.Flavor.Name, v.FlavorInclude) {
		// A server that is being adopted is not resized for being larger than it must be.
		return true
	}
	f, err := pickFlavor(r.flavors, v, r.images[r.Image.ID])
	return err == nil && f.Name == r.Flavor.Name
}

func (r serverReading) observeFlavor(fields *openstack.Server) []string {
	v, found := firstThat(r.All, r.hasFlavor)
	switch {
	case found:
		fields.Flavor, fields.FlavorRAM, fields.FlavorInclude = v.Flavor, v.FlavorRAM, v.FlavorInclude
	case r.Current().FlavorRAM > 0:
		fields.FlavorRAM = r.Flavor.RAM
		fallthrough
	default:
		fields.Flavor = r.Flavor.Name
	}
	return []string{"flavor", "flavorRAM", "flavorInclude"}
}

// hasImage reports whether a version's image is the one with that id.
func (r serverReading) hasImage(v openstack.Server, id string) bool {
	facts, built := r.target.Facts, r.images[id]
	switch {
	case v.Image == "":
		return false
	case v.Image == id, facts[openstack.ImageFact] == id && r.target.Had != nil && r.target.Had.Props["image"] == v.Image:
		return true
	case facts[openstack.ImageFact] != "":
		return built != nil && built.Name == v.Image
	}
	if built == nil {
		return !isUUID(v.Image) // the name of an image that is gone cannot speak against an adoption
	}
	return r.namesImage(v.Image, built.Name)
}

func (r serverReading) namesImage(text, name string) bool {
	return text == name || openstack.MatchesImageByPart(r.target.Resource()) && strings.Contains(name, text)
}

// observeBuild adds what Nova and Cinder show of the fields that count only as a server is built.
func (r serverReading) observeBuild(fields schema.Props) {
	if r.Zone != "" {
		observeWritten(fields, r.target, "availabilityZone", r.Zone, func(text string) bool {
			zone, _, _ := strings.Cut(text, ":") // an administrator may add a host
			return zone == r.Zone || zone == ""
		})
	}
	if r.Current().ConfigDrive { // a cloud may give one to a server that does not ask for it
		fields["configDrive"] = r.ConfigDrive != ""
	}
	attached, _ := r.bootVolume()
	boot := r.volumes.withID(attached.ID)
	if boot == nil || r.Recorded != nil {
		return
	}
	// The server is being adopted, so no record says what its boot volume was made from.
	if !r.Current().BootFromVolume {
		observeWritten(fields, r.target, "image", "", func(string) bool { return false })
		return
	}
	fields["volumeSize"] = float64(boot.Size)
	if boot.knowsSource(r.target) {
		observeWritten(fields, r.target, "image", cmp.Or(boot.Source.Name, boot.Source.Image), func(text string) bool {
			return text == boot.Source.Image || r.namesImage(text, boot.Source.Name)
		})
	}
}

// bootVolume returns the attachment of the volume that the server boots from.
func (r serverReading) bootVolume() (boot attachedVolume, found bool) {
	if r.Image.ID != "" || len(r.Volumes) == 0 {
		return boot, false
	}
	boot, found = firstThat(r.Volumes, func(a attachedVolume) bool { return a.ID == r.target.Facts[openstack.BootVolumeFact] })
	if found {
		return boot, true
	}
	// Nova shows the root device only to administrators. It is the first disk.
	device := func(a attachedVolume) string {
		if v := r.volumes.withID(a.ID); v != nil {
			if at, ok := firstThat(v.Attachments, func(at attachment) bool { return at.Server == r.ID }); ok && at.Device != "" {
				return at.Device
			}
		}
		return "unknown" // after every "/dev/…"
	}
	return slices.MinFunc(r.Volumes, func(a, b attachedVolume) int { return cmp.Compare(device(a), device(b)) }), true
}

func (r serverReading) observeBoot(fields *openstack.Server) []string {
	if id := r.Image.ID; id != "" {
		v, found := firstThat(r.All, func(v openstack.Server) bool { return r.hasImage(v, id) })
		fields.Image = v.Image
		if !found {
			fields.Image = id
			if built := r.images[id]; built != nil && built.Name != "" && !slices.ContainsFunc(r.All, func(v openstack.Server) bool { return v.Image == built.Name }) {
				fields.Image = built.Name
			}
		}
		return []string{"image", "bootFromVolume", "bootVolume", "terminateVolume"}
	}
	boot, found := r.bootVolume()
	if !found {
		return nil
	}
	fields.TerminateVolume = boot.Doomed
	v, found := firstThat(r.All, func(v openstack.Server) bool { return v.BootFromVolume || r.denotesVolume(v.BootVolume, boot.ID) })
	fields.BootFromVolume, fields.BootVolume = v.BootFromVolume, v.BootVolume
	if !found {
		fields.BootVolume = r.volumes.spell(boot.ID)
	}
	return []string{"bootFromVolume", "bootVolume", "terminateVolume"}
}

func (r serverReading) denotesVolume(name, id string) bool {
	return name != "" && r.volumes.denotes(name, r.recorded(openstack.VolumeKind, name), id)
}

// managedVolumes returns the ids of the attached volumes that any version lists; with no version, of all but the boot volume.
func (r serverReading) managedVolumes() []string {
	boot, _ := r.bootVolume()
	listed := r.everListed(func(v openstack.Server) []string { return v.Volumes })
	var ids []string
	for _, a := range r.Volumes {
		managed := len(r.All) == 0 || slices.ContainsFunc(listed, func(name string) bool { return r.denotesVolume(name, a.ID) })
		if a != boot && managed {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

func (r serverReading) observedVolumes() []string {
	ids := r.managedVolumes()
	// Nova lists a server's volumes only once it has placed the server.
	if v, found := firstThat(r.All, func(v openstack.Server) bool {
		return r.Launched == "" || coverEachOther(v.Volumes, ids, r.denotesVolume)
	}); found {
		return v.Volumes
	}
	return spellAll(ids, r.everListed(func(v openstack.Server) []string { return v.Volumes }), r.denotesVolume, r.volumes.spell)
}

// matchNICs returns the port of each NIC, or nil. Neutron keeps no order, so the NICs that say most choose first.
// One that names only a network never has a port that some version names, and has last one whose address some version gives.
func (r serverReading) matchNICs(nics []openstack.NIC) []*port {
	matched := make([]*port, len(nics))
	choose := func(chooses func(openstack.NIC) bool, ports []*port) {
		for i, nic := range nics {
			if matched[i] == nil && chooses(nic) {
				matched[i], _ = firstThat(ports, func(p *port) bool { return !slices.Contains(matched, p) && r.isNIC(nic, p) })
			}
		}
	}
	apartFrom := func(claims func(openstack.NIC) bool) []*port {
		return where(r.ports, func(p *port) bool {
			return !slices.ContainsFunc(r.All, func(v openstack.Server) bool {
				return slices.ContainsFunc(v.NICs, func(nic openstack.NIC) bool { return claims(nic) && r.isNIC(nic, p) })
			})
		})
	}
	namesPort := func(nic openstack.NIC) bool { return nic.Port != "" }
	isExact := func(nic openstack.NIC) bool { return nic.Port != "" || nic.FixedIP != "" }
	isBare := func(nic openstack.NIC) bool { return !isExact(nic) }
	choose(isExact, r.ports)
	choose(isBare, apartFrom(isExact))
	choose(isBare, apartFrom(namesPort))
	return matched
}

func (r serverReading) isNIC(nic openstack.NIC, p *port) bool {
	if nic.Port != "" {
		return nic.Port == p.ID || nic.Port == p.Name || r.recorded(openstack.PortKind, nic.Port) == p.ID
	}
	return r.networks.denotes(nic.Network, r.recorded(openstack.NetworkKind, nic.Network), p.Network) &&
		(nic.FixedIP == "" || slices.ContainsFunc(p.FixedIPs, func(ip fixedIP) bool { return ip.Address == nic.FixedIP }))
}

// guardedPorts returns the ports that a version's security groups apply to.
func (r serverReading) guardedPorts(v openstack.Server) []*port {
	ports := r.ports
	if len(v.NICs) > 0 {
		ports = nil
		for i, p := range r.matchNICs(v.NICs) {
			if p != nil && (v.NICs[i].Port == "" || v.OnlyPorts()) {
				ports = append(ports, p)
			}
		}
	}
	if namesGroups(v) {
		return ports // one without port security can have none of them, which has to show
	}
	return where(ports, (*port).filtered)
}

// namesGroups reports whether a server asks for more than what Nova gives it where it can.
func namesGroups(v openstack.Server) bool {
	return len(v.SecurityGroups) > 0 && !slices.Equal(v.SecurityGroups, []string{"default"})
}

func (p *port) filtered() bool { return p.Filtered == nil || *p.Filtered }

func (r serverReading) denotesGroup(name, id string) bool {
	return r.groups.denotes(name, r.recorded(openstack.SecurityGroupKind, name), id)
}

// builtGuardedPorts is [serverReading.guardedPorts] for the first version that has any.
func (r serverReading) builtGuardedPorts() []*port {
	built, _ := firstThat(r.All, func(v openstack.Server) bool { return len(r.guardedPorts(v)) > 0 })
	return r.guardedPorts(built)
}

func (r serverReading) observeGroups(fields *openstack.Server) []string {
	ports := r.builtGuardedPorts()
	leftAlone := len(r.All) > 0 && r.Current().SecurityGroups == nil
	if len(ports) == 0 || leftAlone || len(r.groups.all) == 0 {
		return nil
	}
	differs := func(v openstack.Server) func(*port) bool {
		return func(p *port) bool { return !coverEachOther(v.SecurityGroups, p.Groups, r.denotesGroup) }
	}
	if v, found := firstThat(r.All, func(v openstack.Server) bool { return !slices.ContainsFunc(ports, differs(v)) }); found {
		fields.SecurityGroups = v.SecurityGroups
		return []string{"securityGroups"}
	}
	odd, found := firstThat(ports, differs(r.Current()))
	if !found {
		odd = ports[0]
	}
	fields.SecurityGroups = spellAll(odd.Groups, r.everListed(func(v openstack.Server) []string { return v.SecurityGroups }), r.denotesGroup, r.groups.spell)
	return []string{"securityGroups"}
}
