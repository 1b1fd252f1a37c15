package lxd

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// Observe implements [driver.Session].
func (s *session) Observe(ctx context.Context, targets []*driver.Target) ([]driver.Sighting, error) {
	// Operations come first: one that ends before the listing then errs on the side of unfinished.
	var busy map[string][]work
	var err error
	if slices.ContainsFunc(targets, interrupted) {
		if busy, err = s.workInProgress(ctx); err != nil {
			return nil, err
		}
	}
	groups, err := s.clusterGroups(ctx, targets...)
	if err != nil {
		return nil, err
	}
	listings := map[string]listing{}
	sightings := make([]driver.Sighting, len(targets))
	for i, t := range targets {
		if _, listed := listings[t.Kind]; !listed {
			withState := t.Kind == lxd.InstanceKind && slices.ContainsFunc(targets, addressed)
			if listings[t.Kind], err = s.list(ctx, t.Kind, withState); err != nil {
				return nil, err
			}
		}
		o, ambiguous := listings[t.Kind].find(t)
		sightings[i] = s.describe(o, t, groups)
		sightings[i].Err = ambiguous
		if interrupted(t) && slices.ContainsFunc(t.Names(), func(name string) bool { return len(busy[name]) > 0 }) {
			sightings[i].Unfinished = true
		}
	}
	return sightings, nil
}

// interrupted reports whether the server may still be working on an earlier request for an instance.
func interrupted(t *driver.Target) bool {
	return t.Kind == lxd.InstanceKind && (t.Uncertain || len(t.Attempts) > 0 || t.Facts[authorityFact] != "")
}

// addressed reports whether anything cares about a target's addresses.
func addressed(t *driver.Target) bool { return t.Facts[addressedFact] != "" }

// clusterGroups returns the members of each cluster group, by "@name", if a target names one.
func (s *session) clusterGroups(ctx context.Context, targets ...*driver.Target) (map[string][]string, error) {
	namesGroup := func(t *driver.Target) bool {
		return slices.ContainsFunc(spellings(t, "target"), func(target string) bool { return strings.HasPrefix(target, "@") })
	}
	if !s.server.ServerClustered || !slices.ContainsFunc(targets, namesGroup) {
		return nil, nil
	}
	var groups []api.ClusterGroup
	_, err := s.get(ctx, "/cluster/groups?recursion=1", &groups)
	members := map[string][]string{}
	for _, group := range groups {
		members["@"+group.Name] = group.Members
	}
	return members, err
}

// spellings returns what a target's resources have at a path, the wanted one first.
func spellings(t *driver.Target, path ...string) []string {
	var values []string
	for _, r := range []*schema.Resource{t.Want, t.Had} {
		if r == nil {
			continue
		}
		if value, ok := schema.Path(path).Lookup(r.Props).(string); ok {
			values = append(values, value)
		}
	}
	return values
}

// describe returns the sighting of an object, which may be nil.
func (s *session) describe(o *object, t *driver.Target, groups map[string][]string) driver.Sighting {
	var seen driver.Sighting
	if o == nil {
		return seen
	}
	seen.Exists, seen.ID, seen.Mark = true, o.id(), o.mark()
	config := respell(o.Config, t, "config")
	delete(config, lxd.MarkKey)
	seen.Fields = schema.Props{"name": o.Name, "config": config, "description": nil}
	if o.Description != "" {
		seen.Fields["description"] = o.Description
	}
	if o.kind != lxd.NetworkKind {
		devices := make(schema.Props, len(o.Devices))
		for name, device := range o.Devices {
			devices[name] = respell(device, t, "devices", name)
		}
		seen.Fields["devices"] = devices
	}
	switch o.kind {
	case lxd.InstanceKind:
		describeInstance(&seen, o, t, groups)
		seen.Unfinished = seen.Unfinished || s.receiving(t)
	case lxd.NetworkKind:
		describeNetwork(&seen, o, t, config)
	case lxd.ProfileKind:
		seen.Outputs = map[string]string{"id": o.Name}
	}
	return seen
}

// respell returns keys as LXD has them in the spelling of the target's struct at a path.
func respell(values map[string]string, t *driver.Target, path ...string) schema.Props {
	spelled := make(schema.Props, len(values))
	for key, value := range values {
		spelled[key] = lxd.Spell(key, value)
	}
	for _, r := range []*schema.Resource{t.Had, t.Want} {
		if r == nil {
			continue
		}
		named, _ := schema.Path(path).Lookup(r.Props).(schema.Props)
		for key, value := range named {
			// This also covers "", which LXD stores by unsetting the key.
			if text, _ := value.(string); lxd.Spell(key, text) == lxd.Spell(key, values[key]) {
				spelled[key] = text
			}
		}
	}
	return spelled
}

func describeNetwork(seen *driver.Sighting, o *object, t *driver.Target, config schema.Props) {
	seen.Fields["type"] = o.Type
	seen.Outputs = lxd.Gateways(o.Config)
	seen.Outputs["id"] = o.Name
	for _, key := range []string{lxd.IPv4Key, lxd.IPv6Key, "fan.underlay_subnet"} {
		// LXD stores its choice in place of "auto", and any subnet will do for that.
		if _, err := netip.ParsePrefix(o.Config[key]); err == nil {
			if asked := spellings(t, "config", key); slices.Contains(asked, "auto") && asked[0] != o.Config[key] {
				config[key] = "auto"
			}
		}
	}
	if o.Status != api.NetworkStatusCreated {
		seen.Unhealthy = "LXD reports it as " + o.Status
		seen.Unfinished = o.halfMade(t)
	}
}

func describeInstance(seen *driver.Sighting, o *object, t *driver.Target, groups map[string][]string) {
	profiles := make([]any, len(o.Profiles))
	for i, profile := range o.Profiles {
		profiles[i] = profile
	}
	maps.Copy(seen.Fields, schema.Props{"type": o.Type, "architecture": o.Architecture, "profiles": profiles, "ephemeral": o.Ephemeral, "target": nil})
	if o.Location != "" && o.Location != "none" {
		seen.Fields["target"] = o.Location
		for _, target := range spellings(t, "target") {
			if target == o.Location || slices.Contains(groups[target], o.Location) {
				seen.Fields["target"] = target
				break
			}
		}
	}
	seen.Inherited = schema.PropsOf(writable{Config: o.ExpandedConfig, Devices: o.ExpandedDevices})
	seen.Facts = map[string]string{lxd.ArchitectureFact: o.Architecture}
	if o.runs() {
		seen.Facts[lxd.StartedFact] = o.started()
	}
	if o.runsPrivilegedStill() {
		seen.Facts[lxd.ChangedFact+schema.Path{"config", lxd.PrivilegedKey}.String()] = o.started()
	}
	seen.Outputs, seen.Unconfined = o.addresses(), o.newWeakenings(t)
	seen.Status = o.runState()
	switch seen.Status {
	case lxd.Running, lxd.Stopped, lxd.Frozen:
	case lxd.Broken:
		seen.Unhealthy = "LXD reports it in the status Error"
	default:
		seen.Unfinished = true
	}
	if o.halfMade(t) {
		seen.Unfinished = true
	}
}

func (o *object) runState() string {
	if o.Status == "Ready" { // running, and the guest has said that it is ready
		return lxd.Running
	}
	return strings.ToLower(o.Status)
}

// addresses returns the first global address of each family on LXD's NICs, eth0 first; where it knows of
// none, on any of the guest's interfaces. A NIC with a static address counts only once it has that one.
func (o *object) addresses() map[string]string {
	outputs := map[string]string{}
	if o.State == nil {
		return outputs
	}
	nics := map[string]map[string]string{}
	var names []string
	for _, name := range schema.SortedKeys(o.State.Network) {
		if nics[name] = o.nic(name); nics[name] != nil {
			names = append(names, name)
		}
	}
	if nics["eth0"] != nil {
		names = slices.Insert(names, 0, "eth0")
	}
	if len(names) == 0 {
		names = schema.SortedKeys(o.State.Network)
	}
	for _, name := range names {
		for _, address := range o.State.Network[name].Addresses {
			ip, err := netip.ParseAddr(address.Address)
			if err != nil || address.Scope != "global" {
				continue
			}
			output, key := "ipv6", lxd.IPv6Key
			if ip.Is4() {
				output, key = "ipv4", lxd.IPv4Key
			}
			if static, err := netip.ParseAddr(nics[name][key]); outputs[output] == "" && (err != nil || static == ip) {
				outputs[output] = ip.String()
			}
		}
	}
	return outputs
}

// nic returns the device behind one of the guest's interfaces, or nil.
func (o *object) nic(guestName string) map[string]string {
	hardware := o.State.Network[guestName].Hwaddr
	for name, device := range o.ExpandedDevices {
		if device["type"] == "nic" && hardware != "" && (strings.EqualFold(device["hwaddr"], hardware) || o.Config["volatile."+name+".hwaddr"] == hardware) {
			return device
		}
	}
	return nil
}
