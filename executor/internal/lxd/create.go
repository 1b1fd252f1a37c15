package lxd

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// creatingFact is set while a create of ours has not been seen to end: a daemon that dies then leaves the object half made.
const creatingFact = "creating"

func (a *act) create(ctx context.Context) (*object, error) {
	a.spent = []string{creatingFact}
	o, err := a.salvage(ctx)
	if o == nil && err == nil {
		o, err = a.makeAnew(ctx)
	}
	if err != nil {
		return nil, err
	}
	return a.unsetFilledIn(ctx, o)
}

func (a *act) makeAnew(ctx context.Context) (*object, error) {
	want := a.Resource()
	settings, err := schema.DecodeAs[writable](want.Props)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(settings.Config, func(key, _ string) bool { return lxd.Bookkeeping(key) })
	a.name = want.Name
	o := &object{in: a.in, Name: want.Name, writable: settings.withoutBlanks(), others: want.Props}
	o.setMark(a.Mark)
	if want.Adopt && want.Name == a.in.declared.BuiltIn {
		return a.fillBuiltIn(ctx, o)
	}
	return a.in.post(ctx, a, o)
}

// fillBuiltIn stands in for the create of an object that LXD has made since the observation, along with its project.
func (a *act) fillBuiltIn(ctx context.Context, want *object) (*object, error) {
	var project api.Project
	if _, err := a.get(ctx, pathOf("projects", a.project), &project); err != nil {
		return nil, err
	}
	there, err := a.fetch(ctx, a.in, want.Name)
	if err != nil {
		return nil, err
	}
	isOwnAndUnmarked := there != nil && there.mark() == "" && !a.in.borrowedUnder(project.Config)
	if !isOwnAndUnmarked {
		return a.in.post(ctx, a, want)
	}
	return a.made(ctx, a.do(ctx, request{http.MethodPut, want.path(), a.in.put(want), there.etag}))
}

// made returns the object that a request has made, or explains that request's error.
func (a *act) made(ctx context.Context, err error) (*object, error) {
	if err != nil {
		return nil, a.explainCreate(ctx, err)
	}
	return a.needFirmlyMarked(ctx)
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

func (a *act) explainCreate(ctx context.Context, err error) error {
	if !refused(err) {
		return err
	}
	// The request of a killed exec can reach the server after our observation did.
	there, unread := a.fetch(ctx, a.in, a.name)
	if unread != nil {
		return errors.Join(err, unread)
	}
	isOurs := there != nil && there.mark() == a.Mark && there.Status != api.NetworkStatusErrored
	operationFailed := hasStatus(err, 0)
	if isOurs && !operationFailed {
		return driver.Transient(err)
	}
	return a.advise(ctx, err)
}

// salvage returns the object that an earlier create made, if it is whole. If it is half made, it removes it.
func (a *act) salvage(ctx context.Context) (*object, error) {
	if !a.Observed.Exists && !a.Observed.Unfinished {
		return nil, nil
	}
	o, err := a.observeOnceMade(ctx)
	switch {
	case o == nil || err != nil:
		return nil, err
	case o.halfMade(&a.Target):
		return nil, a.remove(ctx, o)
	}
	return a.needFirmlyMarked(ctx)
}

// observeOnceMade is observe, after waiting for an object that LXD is still making.
func (a *act) observeOnceMade(ctx context.Context) (o *object, err error) {
	const patience = 30 * time.Second
	giveUp := time.Now().Add(patience)
	err = driver.Poll(ctx, time.Second, func() (bool, error) {
		o, err = a.observe(ctx)
		making := o != nil && a.in.beingMade(a.session, o) && time.Now().Before(giveUp)
		return err == nil && !making, err
	})
	return o, err
}

// halfMade reports whether the object is what is left of a create of ours that never ended.
func (o *object) halfMade(t *driver.Target) bool {
	return t.Phase.MayBeMissing() && o.hasAnchor(t.Facts[creatingFact]) && o.in.isLeftover(o, t)
}
