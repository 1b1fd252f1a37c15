package lxd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// A preparation looks for the failures that would come only after an instance has been stopped or deleted.
// A step that fails with nothing lost is left to do so in its turn, while the rest of the plan goes on.
type preparation struct {
	*session
	listings map[string]listing
	images   []api.Image
	// coming holds the kind and name of what earlier steps make, and leaving the addresses of what they delete.
	coming  map[[2]string]bool
	leaving map[string]bool
	// edited holds the addresses of the instances that earlier steps update, and "" if one updates a profile.
	edited map[string]bool
}

// Prepare implements [driver.Preparer].
func (s *session) Prepare(ctx context.Context, steps []*driver.Step) []error {
	p := preparation{session: s, listings: map[string]listing{}, coming: map[[2]string]bool{}, leaving: map[string]bool{}, edited: map[string]bool{}}
	errs := make([]error, len(steps))
	for i, step := range steps {
		if step.Kind == lxd.InstanceKind {
			errs[i] = p.check(ctx, step)
		}
		switch verb := step.Action.Verb; {
		case verb == schema.Create || verb == lxd.Rename || verb == schema.Migrate:
			p.coming[[2]string{step.Kind, step.Resource().Name}] = true
		case verb == schema.Delete:
			p.leaving[step.Action.Resource] = true
		case verb == schema.Update && step.Kind == lxd.ProfileKind:
			p.edited[""] = true
		case verb == schema.Update:
			p.edited[step.Action.Resource] = true
		}
	}
	return errs
}

func (p *preparation) check(ctx context.Context, step *driver.Step) error {
	a := p.newAct(step, step.Found)
	switch step.Action.Verb {
	case schema.Stop:
		if step.Found.Exists && step.Found.Status != lxd.Stopped && !p.edited[step.Action.Resource] {
			return a.checkStop(step.Found.Fields["ephemeral"] == true)
		}
	case schema.Delete:
		if step.Found.Exists && !p.edited[""] {
			instances, err := p.listing(ctx, lxd.InstanceKind)
			return errors.Join(err, checkDeletable(instances.byName[a.name]))
		}
	case schema.Create:
		instance := schema.As[lxd.Instance](step.Resource().Props)
		if p.leaving[step.Action.Resource] {
			return errors.Join(p.checkSource(ctx, step, instance.Source), p.checkPlace(ctx, instance))
		}
		if step.Resource().Props["source"] == nil && !step.Found.Exists {
			return errNoSource
		}
	case lxd.Rename:
		instances, err := p.listing(ctx, lxd.InstanceKind)
		if name := step.Resource().Name; name != a.name && instances.byName[name] != nil && len(p.leaving)+len(p.coming) == 0 {
			return fmt.Errorf("another instance is named %q\nchoose another name", name)
		}
		return err
	case schema.Migrate:
		return p.checkMigration(ctx, step)
	}
	return nil
}

func (p *preparation) listing(ctx context.Context, kind string) (listing, error) {
	if l, listed := p.listings[kind]; listed {
		return l, nil
	}
	l, err := p.list(ctx, kind, false)
	if err == nil {
		p.listings[kind] = l
	}
	return l, err
}

func checkDeletable(o *object) error {
	const key = "security.protection.delete"
	if o != nil && lxd.IsTrue(o.ExpandedConfig[key]) {
		return fmt.Errorf("LXD protects %s from deletion\nturn %s off first", o.Name, key)
	}
	return nil
}

func (p *preparation) checkSource(ctx context.Context, step *driver.Step, source lxd.Source) (err error) {
	switch {
	case step.Resource().Props["source"] == nil:
		return errors.New("it has no source to be made anew from\nadd one")
	case source.None || source.Server != "" || !schema.Known(step.Resource().Props["source"]):
		return nil
	case source.Copy != "":
		original, _, _ := strings.Cut(source.Copy, "/")
		return p.checkExists(ctx, lxd.InstanceKind, original)
	case p.images == nil:
		if p.images, err = p.session.images(ctx, source); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(p.images, func(image api.Image) bool { return matches(image, source) }) {
		return missingImage(source)
	}
	return nil
}

// checkPlace checks that the server has the profiles, networks and cluster that an instance names.
func (p *preparation) checkPlace(ctx context.Context, instance lxd.Instance) error {
	var errs []error
	if instance.Target != "" && !p.server.ServerClustered {
		errs = append(errs, fmt.Errorf("LXD at %s is not a cluster\nremove target", p.where))
	}
	for _, profile := range instance.Profiles {
		errs = append(errs, p.checkExists(ctx, lxd.ProfileKind, profile))
	}
	for _, name := range schema.SortedKeys(instance.Devices) {
		if device := instance.Devices[name]; device["type"] == "nic" && device["network"] != "" {
			errs = append(errs, p.checkExists(ctx, lxd.NetworkKind, device["network"]))
		}
	}
	return errors.Join(errs...)
}

func (p *preparation) checkExists(ctx context.Context, kind, name string) error {
	if !schema.Known(name) || p.coming[[2]string{kind, name}] {
		return nil
	}
	l, err := p.listing(ctx, kind)
	if err == nil && l.byName[name] == nil {
		err = fmt.Errorf("LXD at %s has no %s named %q\n%s", p.where, kind, name, schema.Suggest(name, schema.SortedKeys(l.byName)))
	}
	return err
}

func (p *preparation) checkMigration(ctx context.Context, step *driver.Step) error {
	instance := schema.As[lxd.Instance](step.Resource().Props)
	source, between := step.Source.(*session)
	if !between {
		return p.checkPlace(ctx, lxd.Instance{Target: instance.Target})
	}
	if source.Server() == p.Server() || !step.SourceFound.Exists || step.Facts[authorityFact] == p.Server() {
		return nil
	}
	original, err := source.fetch(ctx, step.Kind, source.newAct(step, step.SourceFound).name)
	if original == nil {
		return err
	}
	var backups []string
	if _, err = source.get(ctx, original.path()+"/backups", &backups); len(backups) > 0 {
		err = errors.New("LXD holds backups of it, which cannot move and would be deleted\nexport and delete them first")
	}
	return errors.Join(err, checkDeletable(original), p.checkPlace(ctx, instance))
}
