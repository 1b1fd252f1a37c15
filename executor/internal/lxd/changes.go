package lxd

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// started returns when an instance was last started, as a text that sorts by time.
func (o *object) started() string { return o.LastUsedAt.UTC().Format("2006-01-02T15:04:05.000000000Z") }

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
	if slices.Equal(o.Profiles, next.Profiles) && !slices.ContainsFunc(paths, answered) {
		return nil, nil
	}
	layers, err := a.profileLayers(ctx, next.Profiles)
	if err != nil {
		return nil, err
	}
	before := lxd.Effective(schema.PropsOf(writable{Config: o.ExpandedConfig}))
	after := lxd.Effective(append(layers, schema.PropsOf(next))...)
	return slices.DeleteFunc(lxd.ChangedSettings(before, after), unanswered), nil
}

// latestStart returns the latest start among the running instances that have a profile, in any project, or "".
func (a *act) latestStart(ctx context.Context, profile *object) (string, error) {
	projects := map[string][]string{}
	for _, user := range profile.UsedBy {
		address, err := url.Parse(user)
		if err != nil {
			return "", err
		}
		project := cmp.Or(address.Query().Get("project"), api.ProjectDefaultName)
		projects[project] = append(projects[project], path.Base(address.Path))
	}
	latest := ""
	for project, names := range projects {
		there := *a.client
		there.project = project
		users, err := there.readInstances(ctx, names, false)
		if err != nil {
			return "", err
		}
		for _, instance := range users.byName {
			if instance.runs() && slices.Contains(instance.Profiles, profile.Name) {
				latest = max(latest, instance.started())
			}
		}
	}
	return latest, nil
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
