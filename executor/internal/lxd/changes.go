package lxd

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// started returns when an instance was last started, as a text that sorts by time.
func (o *object) started() string { return o.LastUsedAt.UTC().Format(schema.SortableTime) }

func (o *object) runs() bool { return o.runState() == lxd.Running || o.runState() == lxd.Frozen }

// runsPrivilegedStill reports whether a container keeps privileges that its settings no longer give it.
func (o *object) runsPrivilegedStill() bool {
	return o.runs() && o.Config["volatile.idmap.current"] == "[]" && !lxd.IsTrue(o.ExpandedConfig[lxd.PrivilegedKey])
}

func (instances) changeFacts(ctx context.Context, a *act, o *object, next writable, changes []schema.Change) (map[string]string, error) {
	if !o.runs() {
		return nil, nil
	}
	paths, err := a.changedSettings(ctx, o, next, changes)
	return changedSince(o.started(), paths), err
}

// changedSince returns the facts that say that the settings have changed since a start; none if there was no start.
func changedSince(started string, settings []schema.Path) map[string]string {
	facts := map[string]string{}
	if started != "" {
		for _, path := range settings {
			facts[lxd.ChangedFact+path.String()] = started
		}
	}
	return facts
}

// changedSettings lists what an update changes of a running instance that calls for a restart.
func (a *act) changedSettings(ctx context.Context, o *object, next writable, changes []schema.Change) ([]schema.Path, error) {
	var paths []schema.Path
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	answered := func(path schema.Path) bool { return lxd.CallsForRestart(a.Resource(), path) }
	unanswered := func(path schema.Path) bool { return !answered(path) }
	if a.flag("restartOnChange") {
		return slices.DeleteFunc(paths, unanswered), nil
	}
	if slices.Equal(o.Profiles, next.Profiles) && !slices.ContainsFunc(paths, answered) && !(schema.Path{"devices"}).Overlaps(changes) {
		return nil, nil
	}
	layers, err := a.profileLayers(ctx, next.Profiles)
	if err != nil {
		return nil, err
	}
	before := lxd.Effective(schema.PropsOf(writable{Config: o.ExpandedConfig, Devices: o.ExpandedDevices}))
	after := lxd.Effective(append(layers, schema.PropsOf(next))...)
	return slices.DeleteFunc(lxd.ChangedForGuest(before, after), unanswered), nil
}

// awaitedAddresses lists the facts that say that a NIC has a new fixed address.
func awaitedAddresses(facts map[string]string) map[string]schema.Path {
	paths := map[string]schema.Path{}
	for fact := range facts {
		setting, isChange := strings.CutPrefix(fact, lxd.ChangedFact)
		path, err := schema.ParsePath(setting)
		if isChange && err == nil && len(path) == 3 && (path[2] == lxd.IPv4Key || path[2] == lxd.IPv6Key) {
			paths[fact] = path
		}
	}
	return paths
}

// holdsFixed reports whether the guest is seen to have the address at a path of its devices, as it does once it renews its lease.
func (o *object) holdsFixed(path schema.Path) bool {
	fixed, err := netip.ParseAddr(o.ExpandedDevices[path[1]][path[2]])
	if o.State == nil || err != nil {
		return false
	}
	for _, network := range o.State.Network {
		if slices.ContainsFunc(network.Addresses, func(held api.InstanceStateNetworkAddress) bool { return held.Address == fixed.String() }) {
			return true
		}
	}
	return false
}

// latestStart returns the latest start among the running instances that have a profile, in any project, or "".
func (a *act) latestStart(ctx context.Context, profile *object) (string, error) {
	users, err := a.instancesWith(ctx, profile)
	latest := ""
	for _, user := range users {
		if user.runs() {
			latest = max(latest, user.started())
		}
	}
	return latest, err
}

// A profileUser is an instance that has a profile.
type profileUser struct {
	*object
	project string
}

// instancesWith reads the instances that have a profile, in any project.
func (c *client) instancesWith(ctx context.Context, profile *object) ([]profileUser, error) {
	projects := map[string][]string{}
	for _, user := range profile.UsedBy {
		address, err := url.Parse(user)
		if err != nil {
			return nil, err
		}
		project := cmp.Or(address.Query().Get("project"), api.ProjectDefaultName)
		projects[project] = append(projects[project], path.Base(address.Path))
	}
	var users []profileUser
	for _, project := range schema.SortedKeys(projects) {
		there := *c
		there.project = project
		found, err := there.readInstances(ctx, projects[project], false)
		if err != nil {
			return nil, err
		}
		for _, name := range schema.SortedKeys(found.byName) {
			if instance := found.byName[name]; slices.Contains(instance.Profiles, profile.Name) {
				users = append(users, profileUser{instance, project})
			}
		}
	}
	return users, nil
}

// ownChangeFacts lists the facts that a start or a stop of the instance settles.
func (a *act) ownChangeFacts() []string {
	facts := []string{lxd.RestartOwedFact}
	for fact := range a.Facts {
		if strings.HasPrefix(fact, lxd.ChangedFact) {
			facts = append(facts, fact)
		}
	}
	return facts
}
