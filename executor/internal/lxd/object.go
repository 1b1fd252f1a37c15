package lxd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

const uuidKey = "volatile.uuid"

// collectionOf returns the part of the API that holds a kind's objects.
func collectionOf(kind string) string { return strings.TrimPrefix(kind, "lxd.") + "s" }

// writable is what a PUT replaces. A profile and a network have only some of it.
type writable struct {
	Config       map[string]string            `json:"config"`
	Description  string                       `json:"description"`
	Devices      map[string]map[string]string `json:"devices,omitzero"`
	Profiles     []string                     `json:"profiles,omitzero"`
	Ephemeral    bool                         `json:"ephemeral,omitzero"`
	Stateful     bool                         `json:"stateful,omitzero"`
	Architecture string                       `json:"architecture,omitzero"`
}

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

// anchor is what a copy of the object does not share with it. LXD copies user keys,
// so a mark is stored with its anchor and counts only on the object that has that anchor.
func (o *object) anchor() string {
	if o.kind == lxd.InstanceKind {
		return o.id()
	}
	return o.Name
}

func (o *object) mark() schema.Mark {
	mark, anchors, _ := strings.Cut(o.Config[lxd.MarkKey], "@")
	if slices.Contains(strings.Split(anchors, "/"), o.anchor()) {
		return schema.Mark(mark)
	}
	return ""
}

// setMark marks the object, or unmarks it if mark is "". The mark also holds under a name that the object is about to take.
func (o *object) setMark(mark schema.Mark, nextName ...string) {
	config := make(map[string]string, len(o.Config)+2)
	maps.Copy(config, o.Config)
	o.Config = config
	if mark == "" {
		delete(config, lxd.MarkKey)
		return
	}
	if o.anchor() == "" {
		config[uuidKey] = newUUID()
	}
	config[lxd.MarkKey] = string(mark) + "@" + strings.Join(append(nextName, o.anchor()), "/")
}

// fetch reads one object, or returns nil if there is none.
func (c *client) fetch(ctx context.Context, kind, name string) (*object, error) {
	o := &object{kind: kind, Name: name}
	var err error
	if o.etag, err = c.get(ctx, o.path(), o); notFound(err) || err == nil && o.foreignInterface() {
		return nil, nil
	}
	return o, err
}

// foreignInterface reports whether the object is one of the host's interfaces, which LXD lists among its networks.
func (o *object) foreignInterface() bool { return o.kind == lxd.NetworkKind && !o.Managed }

// A listing holds all the objects of one kind.
type listing struct {
	byName map[string]*object
	byMark map[schema.Mark][]*object
	byID   map[string][]*object
}

// list reads all objects of a kind in one request. The state of instances costs the server far more than the rest.
func (c *client) list(ctx context.Context, kind string, withState bool) (listing, error) {
	query := "?recursion=1"
	if withState {
		query = "?recursion=2"
	}
	var objects []*object
	if _, err := c.get(ctx, pathOf(collectionOf(kind))+query, &objects); err != nil {
		return listing{}, err
	}
	l := listing{map[string]*object{}, map[schema.Mark][]*object{}, map[string][]*object{}}
	for _, o := range objects {
		if o == nil {
			continue
		}
		if o.kind = kind; o.foreignInterface() {
			continue
		}
		l.byName[o.Name] = o
		if mark := o.mark(); mark != "" {
			l.byMark[mark] = append(l.byMark[mark], o)
		}
		if o.id() != "" {
			l.byID[o.id()] = append(l.byID[o.id()], o)
		}
	}
	return l, nil
}

// find returns a target's object, or nil.
func (l listing) find(t *driver.Target) (*object, error) {
	names := t.Names()
	candidates := l.byMark[t.Mark]
	if len(candidates) == 0 {
		candidates = l.byID[t.ID]
	}
	switch len(candidates) {
	case 0:
		for _, name := range names {
			if o := l.byName[name]; o != nil {
				return o, nil
			}
		}
		return nil, nil
	case 1:
		return candidates[0], nil
	}
	// An instance restored from a backup has all that the original has, but for the name.
	for _, name := range names {
		if o := l.byName[name]; slices.Contains(candidates, o) {
			return o, nil
		}
	}
	twins := make([]string, len(candidates))
	for i, o := range candidates {
		twins[i] = o.Name
	}
	slices.Sort(twins)
	return nil, fmt.Errorf("%s all have the identity of %s\nrename the right one to that", strings.Join(twins, ", "), names[0])
}
