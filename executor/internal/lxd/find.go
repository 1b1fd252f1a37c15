package lxd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// A listing holds objects of one kind.
type listing struct {
	byName map[string]*object
	byMark map[schema.Mark][]*object
	byID   map[string][]*object
	// unreadable holds, by name, why an object that is there could not be read.
	unreadable map[string]error
	// whole says that no object is left out.
	whole bool
}

func newListing() *listing {
	return &listing{byName: map[string]*object{}, byMark: map[schema.Mark][]*object{}, byID: map[string][]*object{}, unreadable: map[string]error{}}
}

func (l *listing) add(o *object) {
	l.byName[o.Name] = o
	if mark := o.mark(); mark != "" {
		l.byMark[mark] = append(l.byMark[mark], o)
	}
	if o.id() != "" {
		l.byID[o.id()] = append(l.byID[o.id()], o)
	}
}

// list reads all objects of a kind in one request. The state of instances costs the server far more than the rest.
func (c *client) list(ctx context.Context, kind string, withState bool) (*listing, error) {
	query := "?recursion=1"
	if withState {
		query = "?recursion=2"
	}
	var objects []*object
	if _, err := c.get(ctx, pathOf(collectionOf(kind))+query, &objects); err != nil {
		return nil, err
	}
	l := newListing()
	l.whole = true
	for _, o := range objects {
		if o == nil {
			continue
		}
		switch o.kind = kind; {
		case o.isStub():
			l.unreadable[o.Name] = stubError(o)
		case !o.foreignInterface():
			l.add(o)
		}
	}
	return l, nil
}

// isStub reports whether the object is what LXD lists for an instance that it cannot read, as on a member that is down.
func (o *object) isStub() bool {
	return o.kind == lxd.InstanceKind && o.runState() == lxd.Broken && len(o.Config) == 0
}

func stubError(o *object) error {
	if o.member() == "" {
		return errors.New("LXD lists it and cannot read it\nsee the server's log")
	}
	return fmt.Errorf("its cluster member, %s, does not answer\nsee lxc cluster list", o.member())
}

// readByName reads the objects of those names that are there.
func (c *client) readByName(ctx context.Context, kind string, names []string, withState bool) (*listing, error) {
	const atOnce = 8
	l := newListing()
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		group.Go(func() error {
			o, err := c.read(ctx, kind, name, withState)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case refused(err) && (kind == lxd.InstanceKind || !driver.IsTransient(err)):
				l.unreadable[name] = err
			case err != nil:
				return err
			case o != nil:
				l.add(o)
			}
			return nil
		})
	}
	return l, group.Wait()
}

// lookUp reads at least the objects of those names, at a cost that follows their number and not the server's.
// Instances are listed where they are much of what the server has. Listing profiles or networks is slow even for their names.
func (c *client) lookUp(ctx context.Context, kind string, names []string, withState bool) (*listing, error) {
	const few, share = 32, 4
	if kind != lxd.InstanceKind {
		return c.readByName(ctx, kind, names, false)
	}
	var all []string
	if _, err := c.get(ctx, pathOf(collectionOf(kind)), &all); err != nil {
		return nil, err
	}
	if len(all) <= max(few, share*len(names)) {
		return c.list(ctx, kind, withState)
	}
	l, err := c.readByName(ctx, kind, names, withState)
	if err == nil && len(l.unreadable) > 0 {
		return c.list(ctx, kind, withState) // it tells which member is down
	}
	return l, err
}

// lookUpTargets reads the objects that targets of one kind may mean.
func (c *client) lookUpTargets(ctx context.Context, targets []*driver.Target, withState bool) (*listing, error) {
	var names []string
	for _, t := range targets {
		names = append(names, t.Names()...)
	}
	kind := targets[0].Kind
	l, err := c.lookUp(ctx, kind, names, withState)
	if err != nil || l.whole || kind != lxd.InstanceKind {
		return l, err
	}
	mayBeRenamed := func(t *driver.Target) bool { return t.ID != "" && len(l.byMark[t.Mark])+len(l.byID[t.ID]) == 0 }
	if slices.ContainsFunc(targets, mayBeRenamed) {
		return c.list(ctx, kind, withState)
	}
	return l, nil
}

// find returns a target's object, or nil.
func (l *listing) find(t *driver.Target) (*object, error) {
	names := t.Names()
	candidates := l.byMark[t.Mark]
	if len(candidates) == 0 {
		candidates = l.byID[t.ID]
	}
	switch len(candidates) {
	case 0:
		return l.findByName(t)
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

func (l *listing) findByName(t *driver.Target) (*object, error) {
	for _, name := range t.Names() {
		if err := l.unreadable[name]; err != nil {
			return nil, driver.Unreachable(err)
		}
		if o := l.byName[name]; o != nil {
			return o, nil
		}
	}
	if others := schema.SortedKeys(l.unreadable); t.ID != "" && !t.Phase.MayBeMissing() && len(others) > 0 {
		return nil, driver.Unreachable(fmt.Errorf("it may have been renamed to %s, which cannot be read: %w", others[0], l.unreadable[others[0]]))
	}
	return nil, nil
}
