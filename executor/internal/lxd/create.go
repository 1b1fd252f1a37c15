package lxd

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"
	"uuid"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// creatingFact is set while a create of ours has not been seen to end: a daemon that dies then leaves the object half made.
const creatingFact = "creating"

func (a *act) create(ctx context.Context) (*object, error) {
	a.spent = []string{creatingFact}
	if a.Observed.Exists || a.Observed.Unfinished {
		switch o, err := a.salvage(ctx); {
		case err != nil:
			return nil, err
		case o != nil:
			if o, err = a.needFirmlyMarked(ctx); err != nil {
				return nil, err
			}
			return a.unsetFilledIn(ctx, o)
		}
	}
	want := a.Resource()
	a.name = want.Name
	settings, errSettings := schema.DecodeAs[writable](want.Props)
	instance, errInstance := schema.DecodeAs[lxd.Instance](want.Props)
	if err := errors.Join(errSettings, errInstance); err != nil {
		return nil, err
	}
	maps.DeleteFunc(settings.Config, func(key, _ string) bool { return lxd.Bookkeeping(key) })
	o := &object{kind: a.Kind, Name: want.Name, writable: settings.withoutBlanks()}
	if a.Kind == lxd.InstanceKind && a.mayChooseUUID(ctx) { // it spares a second write for the mark
		o.Config = schema.Amend(o.Config, map[string]string{uuidKey: uuid.New().String()})
	}
	o.setMark(a.Mark)
	if err := a.post(ctx, o, instance); err != nil {
		return nil, a.explainCreate(ctx, instance, err)
	}
	o, err := a.needFirmlyMarked(ctx)
	if err != nil {
		return nil, err
	}
	if otherArchitecture(instance, o.Architecture) {
		// LXD takes the source's architecture, whatever is asked. Kept, the instance would need a replacement once it holds data.
		return nil, errors.Join(wrongArchitecture(instance, o.Architecture), a.remove(ctx, o))
	}
	return a.unsetFilledIn(ctx, o)
}

// post asks the server to make an object. Of a network, instance holds only the type.
func (a *act) post(ctx context.Context, o *object, instance lxd.Instance) error {
	switch body := o.put().(type) {
	case api.ProfilePut:
		return a.do(ctx, request{method: http.MethodPost, path: "/profiles", body: api.ProfilesPost{Name: o.Name, ProfilePut: body}})
	case api.NetworkPut:
		if err := a.note(creatingFact, o.anchor()); err != nil {
			return err
		}
		return a.createNetwork(ctx, api.NetworksPost{Name: o.Name, Type: instance.Type, NetworkPut: body})
	}
	source, err := a.sourceOf(ctx, instance)
	if err != nil {
		return err
	}
	if err := a.note(creatingFact, o.anchor()); err != nil {
		return err
	}
	body := api.InstancesPost{InstancePut: api.InstancePut(o.writable), Name: o.Name, Type: api.InstanceType(instance.Type), Source: source}
	body.Profiles = append([]string{}, instance.Profiles...)
	return a.do(ctx, request{method: http.MethodPost, path: withQuery("/instances", "target", instance.Target), body: body})
}

// unsetFilledIn removes what LXD has put, by default or from the original of a copy, in the keys that the spec unsets.
func (a *act) unsetFilledIn(ctx context.Context, made *object) (*object, error) {
	config, _ := a.Resource().Props["config"].(schema.Props)
	filledIn := func(key, value string) bool { return config[key] == "" && value != "" && !lxd.Bookkeeping(key) }
	for key, value := range made.Config {
		if filledIn(key, value) {
			return a.edit(ctx, func(o *object) error {
				maps.DeleteFunc(o.Config, filledIn)
				return nil
			})
		}
	}
	return made, nil
}

func (a *act) explainCreate(ctx context.Context, instance lxd.Instance, err error) error {
	if !refused(err) {
		return err
	}
	// The request of a killed exec can reach the server after our observation did.
	there, unread := a.fetch(ctx, a.Kind, a.name)
	if unread != nil {
		return errors.Join(err, unread)
	}
	if there != nil && there.mark() == a.Mark && there.Status != api.NetworkStatusErrored && !hasStatus(err, 0) {
		return driver.Transient(err)
	}
	if !driver.IsTransient(err) && a.Kind == lxd.InstanceKind {
		v := a.newInventory()
		if lack := errors.Join(v.checkSource(ctx, instance), v.checkPlace(ctx, instance)); lack != nil {
			return lack
		}
	}
	return a.advise(ctx, err)
}

// salvage returns the object that an earlier create made, if it is whole. If it is half made, it removes it.
func (a *act) salvage(ctx context.Context) (*object, error) {
	o, err := a.observeOnceMade(ctx)
	if o == nil || err != nil || !o.halfMade(&a.Target) {
		return o, err
	}
	return nil, a.remove(ctx, o)
}

// observeOnceMade is observe, after waiting for a network that LXD is still making. That is done within
// the request, with no operation to wait for, and a delete in the meantime leaves the kernel's link behind.
func (a *act) observeOnceMade(ctx context.Context) (o *object, err error) {
	const patience = 30 * time.Second
	giveUp := time.Now().Add(patience)
	err = driver.Poll(ctx, time.Second, func() (bool, error) {
		o, err = a.observe(ctx)
		making := o != nil && o.kind == lxd.NetworkKind && o.Status == api.NetworkStatusPending && !a.server.ServerClustered && time.Now().Before(giveUp)
		return err == nil && !making, err
	})
	return o, err
}

// halfMade reports whether the object is what is left of a create of ours that never ended. Such an instance has never run.
func (o *object) halfMade(t *driver.Target) bool {
	if !t.Phase.MayBeMissing() || !o.hasAnchor(t.Facts[creatingFact]) {
		return false
	}
	if o.kind == lxd.NetworkKind {
		// One that is only defined on the members of a cluster has no settings yet, and so no mark.
		onlyDefined := o.Status == api.NetworkStatusPending && o.Config[lxd.MarkKey] == ""
		return onlyDefined || o.mark() == t.Mark && o.Status != api.NetworkStatusCreated
	}
	if o.mark() != t.Mark {
		return false
	}
	// LXD sets this key once the root file system is in place, and unsets it at the first start.
	return o.Config["volatile.apply_template"] == "" && o.LastUsedAt.Unix() <= 0 && o.runState() == lxd.Stopped &&
		schema.Path{"source", "none"}.Lookup(t.Resource().Props) == nil
}
