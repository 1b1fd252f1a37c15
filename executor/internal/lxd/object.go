package lxd

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

const uuidKey = "volatile.uuid"

// collectionOf returns the part of the API that holds a kind's objects.
func collectionOf(kind string) string { return strings.TrimPrefix(kind, "lxd.") + "s" }

// writable is what a PUT replaces. A profile and a network have only some of it.
type writable api.InstancePut

// An object is an instance, a profile or a network as LXD describes it.
type object struct {
	writable
	Name            string                       `json:"name"`
	Type            string                       `json:"type"`
	Status          string                       `json:"status"`
	Managed         bool                         `json:"managed"`
	UsedBy          []string                     `json:"used_by"`
	Location        string                       `json:"location"`
	LastUsedAt      time.Time                    `json:"last_used_at"`
	ExpandedConfig  map[string]string            `json:"expanded_config"`
	ExpandedDevices map[string]map[string]string `json:"expanded_devices"`
	// State is there only if asked for.
	State *api.InstanceState `json:"state"`

	kind, etag string
}

func (o *object) path() string { return pathOf(collectionOf(o.kind), o.Name) }

// id is "" for a profile or a network: LXD gives them none.
func (o *object) id() string { return o.Config[uuidKey] }

// put returns the body that writes the object back.
func (o *object) put() any {
	switch o.kind {
	case lxd.ProfileKind:
		return api.ProfilePut{Config: o.Config, Description: o.Description, Devices: o.Devices}
	case lxd.NetworkKind:
		return api.NetworkPut{Config: o.Config, Description: o.Description}
	}
	return api.InstancePut(o.writable)
}

// anchor is what a copy of the object does not share with it: its id, or failing that its name. LXD
// copies user keys, so a mark is stored with its anchor and counts only on the object that has that anchor.
func (o *object) anchor() string { return cmp.Or(o.id(), o.Name) }

// hasAnchor reports whether an anchor is the object's. A new instance's may be its name, until LXD has given it an id.
func (o *object) hasAnchor(anchor string) bool { return anchor == o.anchor() || anchor == o.Name }

func (o *object) mark() schema.Mark {
	mark, anchors, _ := strings.Cut(o.Config[lxd.MarkKey], "@")
	if slices.ContainsFunc(strings.Split(anchors, "/"), o.hasAnchor) {
		return schema.Mark(mark)
	}
	return ""
}

// firmlyMarked reports whether the object has a mark, under its own anchor alone.
func (o *object) firmlyMarked(mark schema.Mark) bool {
	return o.Config[lxd.MarkKey] == string(mark)+"@"+o.anchor()
}

// setMark marks the object, or unmarks it if mark is "". The mark also holds under a name that the object is about to take.
func (o *object) setMark(mark schema.Mark, nextName ...string) {
	o.Config = schema.Amend(o.Config, map[string]string{lxd.MarkKey: ""})
	if mark != "" {
		o.Config[lxd.MarkKey] = string(mark) + "@" + strings.Join(append(nextName, o.anchor()), "/")
	}
}

// fetch reads one object, or returns nil if there is none.
func (c *client) fetch(ctx context.Context, kind, name string) (*object, error) {
	return c.read(ctx, kind, name, false)
}

func (c *client) read(ctx context.Context, kind, name string, withState bool) (*object, error) {
	o := &object{kind: kind, Name: name}
	path := o.path()
	if withState {
		path += "?recursion=1"
	}
	var err error
	o.etag, err = c.get(ctx, path, o)
	switch {
	case notFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case o.foreignInterface():
		return nil, nil
	}
	return o, nil
}

// foreignInterface reports whether the object is one of the host's interfaces, which LXD lists among its networks.
func (o *object) foreignInterface() bool { return o.kind == lxd.NetworkKind && !o.Managed }
