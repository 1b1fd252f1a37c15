package lxd

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// Observe implements [driver.Session].
func (s *session) Observe(ctx context.Context, targets []*driver.Target) ([]driver.Observation, error) {
	// Operations come first: one that ends before the listing then errs on the side of unfinished.
	var busy map[string][]work
	var err error
	if slices.ContainsFunc(targets, interrupted) {
		if busy, err = s.workInProgress(ctx); err != nil {
			return nil, err
		}
	}
	byKind := map[string][]*driver.Target{}
	for _, t := range targets {
		byKind[t.Kind] = append(byKind[t.Kind], t)
	}
	members, err := s.cluster(ctx)
	if err != nil {
		return nil, err
	}
	listings, mayView := map[string]*listing{}, map[string]func() error{}
	for _, kind := range schema.SortedKeys(byKind) {
		if listings[kind], err = s.lookUpTargets(ctx, byKind[kind], slices.ContainsFunc(byKind[kind], addressed)); err != nil {
			return nil, err
		}
		mayView[kind] = sync.OnceValue(func() error { return s.checkMayView(ctx, kind) })
	}
	observations := make([]driver.Observation, len(targets))
	for i, t := range targets {
		o, err := listings[t.Kind].find(t)
		if err == nil && t.Kind == lxd.NetworkKind {
			err = s.hiddenNetwork(o, t)
		}
		if err == nil && o == nil && t.Had != nil {
			err = mayView[t.Kind]()
		}
		if err == nil {
			observations[i], err = s.describe(ctx, o, t, members)
		}
		if driver.IsTransient(err) {
			return nil, err
		}
		observations[i].Err = err
		if interrupted(t) && slices.ContainsFunc(t.Names(), func(name string) bool { return len(busy[name]) > 0 }) {
			observations[i].Unfinished = true
		}
	}
	return observations, nil
}

// interrupted reports whether the server may still be working on an earlier request for an instance.
func interrupted(t *driver.Target) bool {
	return t.Kind == lxd.InstanceKind && (t.Phase.MayBeMissing() || len(t.Attempts) > 0 || t.Facts[authorityFact] != "")
}

// addressed reports whether anything cares about a target's addresses.
func addressed(t *driver.Target) bool { return t.Facts[addressedFact] != "" }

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

// describe returns the observation of an object, which may be nil.
func (s *session) describe(ctx context.Context, o *object, t *driver.Target, members cluster) (observed driver.Observation, err error) {
	if o != nil && o.kind == lxd.NetworkKind {
		o, err = s.withMemberKeys(ctx, o, t, members)
	}
	if o == nil {
		return observed, err
	}
	observed.Exists, observed.ID, observed.Mark = true, o.id(), o.mark()
	config := respell(o.Config, t, "config")
	delete(config, lxd.MarkKey)
	observed.Fields = schema.Props{"name": o.Name, "config": config, "description": nil}
	if o.Description != "" {
		observed.Fields["description"] = o.Description
	}
	if o.kind != lxd.NetworkKind {
		devices := make(schema.Props, len(o.Devices))
		for name, device := range o.Devices {
			devices[name] = respell(device, t, "devices", name)
		}
		observed.Fields["devices"] = devices
	}
	switch o.kind {
	case lxd.InstanceKind:
		describeInstance(&observed, o, t)
		members.describePlace(&observed, o, t)
		observed.Unfinished = observed.Unfinished || s.receiving(t)
	case lxd.NetworkKind:
		describeNetwork(&observed, o, t, config)
	case lxd.ProfileKind:
		observed.Outputs = map[string]string{"id": o.Name}
	}
	return observed, nil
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

func describeNetwork(observed *driver.Observation, o *object, t *driver.Target, config schema.Props) {
	observed.Fields["type"] = o.Type
	observed.Outputs = map[string]string{"id": o.Name, "gateway": "", "gateway6": ""}
	maps.Copy(observed.Outputs, lxd.Gateways(o.Config))
	for _, key := range []string{lxd.IPv4Key, lxd.IPv6Key, "fan.underlay_subnet"} {
		// LXD stores its choice in place of "auto", and any subnet will do for that.
		if _, err := netip.ParsePrefix(o.Config[key]); err == nil {
			if asked := spellings(t, "config", key); slices.Contains(asked, "auto") && asked[0] != o.Config[key] {
				config[key] = "auto"
			}
		}
	}
	if o.Status != api.NetworkStatusCreated {
		observed.Unhealthy = "LXD reports it as " + o.Status
		if observed.Unfinished = o.halfMade(t); observed.Unfinished {
			observed.Mark = t.Mark
		}
	}
}

func describeInstance(observed *driver.Observation, o *object, t *driver.Target) {
	profiles := make([]any, len(o.Profiles))
	for i, profile := range o.Profiles {
		profiles[i] = profile
	}
	maps.Copy(observed.Fields, schema.Props{"type": o.Type, "architecture": o.Architecture, "profiles": profiles, "ephemeral": o.Ephemeral, "target": nil})
	observed.Facts = map[string]string{lxd.ArchitectureFact: o.Architecture}
	if o.runs() {
		observed.Facts[lxd.StartedFact] = o.started()
	}
	if o.runsPrivilegedStill() {
		observed.Facts[lxd.ChangedFact+schema.Path{"config", lxd.PrivilegedKey}.String()] = o.started()
	}
	observed.Inherited = schema.PropsOf(writable{Config: o.ExpandedConfig, Devices: o.ExpandedDevices})
	observed.Outputs, observed.Unconfined = o.addresses(), o.newWeakenings(t)
	observed.Status = o.runState()
	switch observed.Status {
	case lxd.Running, lxd.Stopped, lxd.Frozen:
	case lxd.Broken:
		observed.Unhealthy = "LXD reports it in the status Error"
	default:
		observed.Unfinished = true
	}
	if o.halfMade(t) {
		observed.Unfinished = true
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
