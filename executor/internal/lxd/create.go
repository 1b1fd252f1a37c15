package lxd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
	"uuid"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// creatingFact is set while a create of ours has not been seen to end: a daemon that dies then leaves the object half made.
const creatingFact = "creating"

func newUUID() string { return uuid.New().String() }

// A creation is the body of the request that makes an object.
type creation struct {
	writable
	Name   string              `json:"name"`
	Type   string              `json:"type,omitzero"`
	Source *api.InstanceSource `json:"source,omitzero"`
}

func (a *act) create(ctx context.Context) (*object, error) {
	a.spent = []string{creatingFact}
	if a.Found.Exists || a.Found.Unfinished {
		switch o, err := a.salvage(ctx); {
		case err != nil:
			return nil, err
		case o != nil:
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
	o.setMark(a.Mark)
	body := creation{writable: o.writable, Name: want.Name, Type: instance.Type}
	path := pathOf(collectionOf(a.Kind))
	if a.Kind == lxd.InstanceKind {
		source, err := a.sourceOf(ctx, instance)
		if err != nil {
			return nil, err
		}
		body.Source, body.Profiles = &source, append([]string{}, instance.Profiles...)
		path += targetQuery(instance.Target)
	}
	if a.Kind != lxd.ProfileKind {
		if err := a.note(creatingFact, o.anchor()); err != nil {
			return nil, err
		}
	}
	if err := a.do(ctx, request{method: http.MethodPost, path: path, body: body}); err != nil {
		return nil, a.explainCreate(ctx, instance, err)
	}
	o, err := a.need(ctx)
	if err != nil {
		return nil, err
	}
	if otherArchitecture(instance, o.Architecture) {
		// LXD takes the source's architecture, whatever is asked. Kept, the instance would need a replacement once it holds data.
		return nil, errors.Join(wrongArchitecture(instance, o.Architecture), a.remove(ctx, o))
	}
	return a.unsetFilledIn(ctx, o)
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

func targetQuery(target string) string {
	if target == "" {
		return ""
	}
	return "?target=" + url.QueryEscape(target)
}

func (a *act) explainCreate(ctx context.Context, instance lxd.Instance, err error) error {
	if !refused(err) {
		return err
	}
	// The request of a killed exec can reach the server after our look did.
	if o, _ := a.fetch(ctx, a.Kind, a.name); o != nil && o.mark() == a.Mark && strings.Contains(err.Error(), "already exists") {
		return driver.Transient(err)
	}
	if !driver.IsTransient(err) && a.Kind == lxd.InstanceKind {
		v := a.newInventory()
		if lack := errors.Join(v.checkSource(ctx, instance), v.checkPlace(ctx, instance)); lack != nil {
			return lack
		}
	}
	return advise(err)
}

// advise adds the next step to LXD's refusal of a common mistake.
func advise(err error) error {
	if !refused(err) {
		return err
	}
	if _, key, found := strings.Cut(err.Error(), "Unknown configuration key: "); found {
		return fmt.Errorf("%w\n%s", err, lxd.SuggestInstanceKey(key))
	}
	if strings.Contains(err.Error(), "No root device could be found") {
		return fmt.Errorf("%w\n%s", err, `list a profile that has a root disk, or add  devices: root: {type: "disk", path: "/", pool: "default"}`)
	}
	return err
}

// salvage returns the object that an earlier create made, if it is whole. If it is half made, it removes it.
func (a *act) salvage(ctx context.Context) (*object, error) {
	o, err := a.lookOnceMade(ctx)
	if o == nil || err != nil || !o.halfMade(&a.Target) {
		return o, err
	}
	return nil, a.remove(ctx, o)
}

// lookOnceMade is look, after waiting for a network that LXD is still making. That is done within
// the request, with no operation to wait for, and a delete in the meantime leaves the kernel's link behind.
func (a *act) lookOnceMade(ctx context.Context) (o *object, err error) {
	const patience = 30 * time.Second
	giveUp := time.Now().Add(patience)
	err = driver.Poll(ctx, time.Second, func() (bool, error) {
		o, err = a.look(ctx)
		making := o != nil && o.kind == lxd.NetworkKind && o.Status == api.NetworkStatusPending && time.Now().Before(giveUp)
		return err == nil && !making, err
	})
	return o, err
}

// halfMade reports whether the object is what is left of a create of ours that never ended. Such an instance has never run.
func (o *object) halfMade(t *driver.Target) bool {
	if !t.Uncertain || t.Facts[creatingFact] != o.anchor() || o.mark() != t.Mark {
		return false
	}
	if o.kind == lxd.NetworkKind {
		return o.Status != api.NetworkStatusCreated
	}
	// LXD sets this key once the root file system is in place, and unsets it at the first start.
	return o.Config["volatile.apply_template"] == "" && o.LastUsedAt.Unix() <= 0 && o.runState() == lxd.Stopped &&
		schema.Path{"source", "none"}.Lookup(t.Resource().Props) == nil
}

func (s *session) sourceOf(ctx context.Context, instance lxd.Instance) (api.InstanceSource, error) {
	source := instance.Source
	switch {
	case source.None:
		return api.InstanceSource{Type: api.SourceTypeNone}, nil
	case source.Copy != "":
		// The original's snapshots hold its identity, which restoring one would hand to the copy.
		return api.InstanceSource{Type: api.SourceTypeCopy, Source: source.Copy, InstanceOnly: true}, nil
	case source.Alias == "" && source.Fingerprint == "" && len(source.Properties) == 0:
		return api.InstanceSource{}, errNoSource
	}
	image := api.InstanceSource{
		Type: api.SourceTypeImage, Alias: source.Alias, Fingerprint: source.Fingerprint,
		Server: source.Server, Protocol: source.Protocol, Certificate: source.Certificate, //nolint:staticcheck // LXD 5.0 has no image registries
	}
	if source.Server != "" {
		image.Mode = "pull"
	}
	if len(source.Properties) > 0 {
		var err error
		if image.Fingerprint, err = s.newestImage(ctx, instance); err != nil {
			return image, fmt.Errorf("source: %w", err)
		}
	}
	return image, nil
}

var errNoSource = errors.New("there is no such instance to take over, and no source to make it from\ncheck the name, or add a source")
