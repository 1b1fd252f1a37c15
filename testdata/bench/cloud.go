package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
)

// A cloud makes the fewest requests that do the work: it has signed in and looked up its ids beforehand.
type cloud struct {
	ctx                    context.Context
	compute, orchestration *gophercloud.ServiceClient
	image, flavor, network string
}

func signIn(ctx context.Context) (*cloud, error) {
	auth, endpoints, _, err := clouds.Parse()
	if err != nil {
		return nil, err
	}
	provider, err := openstack.AuthenticatedClient(ctx, auth)
	if err != nil {
		return nil, err
	}
	// Cleaning up has to outlast Ctrl-C.
	c := &cloud{ctx: context.WithoutCancel(ctx)}
	provider.HTTPClient.Timeout = 5 * time.Minute
	images, noImages := openstack.NewImageV2(provider, endpoints)
	networks, noNetworks := openstack.NewNetworkV2(provider, endpoints)
	compute, noCompute := openstack.NewComputeV2(provider, endpoints)
	orchestration, noHeat := openstack.NewOrchestrationV1(provider, endpoints)
	if err := errors.Join(noImages, noNetworks, noCompute, noHeat); err != nil {
		return nil, err
	}
	c.compute, c.orchestration = compute, orchestration
	return c, errors.Join(c.lookUp(images, "images", "lab-image", &c.image),
		c.lookUp(compute, "flavors", "m1.tiny", &c.flavor), c.lookUp(networks, "networks", "private", &c.network))
}

type named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (c *cloud) list(service *gophercloud.ServiceClient, path string) ([]named, error) {
	var reply struct{ Images, Flavors, Networks, Servers []named }
	_, err := service.Get(c.ctx, service.ServiceURL(path), &reply, nil) //nolint:bodyclose // gophercloud closes it
	return slices.Concat(reply.Images, reply.Flavors, reply.Networks, reply.Servers), err
}

func (c *cloud) lookUp(service *gophercloud.ServiceClient, collection, name string, id *string) error {
	all, err := c.list(service, collection)
	for _, object := range all {
		if object.Name == name {
			*id = object.ID
			return nil
		}
	}
	return errors.Join(err, fmt.Errorf("no %s among the lab's %s", name, collection))
}

// servers lists only names and ids, which costs Nova little while it builds.
func (c *cloud) servers(filter string) ([]named, error) {
	return c.list(c.compute, "servers?name=%5E"+prefix+filter)
}

const active = "&status=ACTIVE"

func (c *cloud) awaitServers(filter string, count int) error {
	return poll(func() (bool, error) {
		found, err := c.servers(filter)
		return len(found) == count, err
	})
}

func poll(done func() (bool, error)) error {
	const pause, patience = 500 * time.Millisecond, 10 * time.Minute
	for started := time.Now(); time.Since(started) < patience; time.Sleep(pause) {
		if finished, err := done(); finished || err != nil {
			return err
		}
	}
	return fmt.Errorf("the lab did not finish within %s", patience)
}

func (c *cloud) boot(names []string) error {
	err := inParallel(names, len(names), func(name string) error {
		options := servers.CreateOpts{Name: name, ImageRef: c.image, FlavorRef: c.flavor, Networks: []servers.Network{{UUID: c.network}}}
		return servers.Create(c.ctx, c.compute, options, nil).Err
	})
	if err != nil {
		return err
	}
	return c.awaitServers(active, len(names))
}

func (c *cloud) census() (identities []string, running int, err error) {
	found, listErr := c.servers("")
	for _, server := range found {
		identities = append(identities, server.ID)
	}
	ready, err := c.servers(active)
	return identities, len(ready), errors.Join(listErr, err)
}

func (c *cloud) disturb() error {
	found, err := c.servers("")
	if err != nil || len(found) == 0 {
		return errors.Join(err, errors.New("no server to disturb"))
	}
	return servers.Update(c.ctx, c.compute, found[0].ID, servers.UpdateOpts{Name: prefix + "renamed"}).Err
}

func (c *cloud) clear() error {
	found, err := c.servers("")
	if err != nil || len(found) == 0 {
		return err
	}
	err = inParallel(found, len(found), func(server named) error {
		if err := servers.Delete(c.ctx, c.compute, server.ID).Err; !gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.awaitServers("", 0)
}

// untilUnlisted gives a contestant the bare API's finishing line: Nova lists a server for a moment after it is DELETED.
func (c *cloud) untilUnlisted(who contestant) contestant {
	remove := who.delete
	who.delete = func() (sample, error) {
		cost, err := remove()
		if err != nil {
			return cost, err
		}
		rest, err := timed(func() error { return c.awaitServers("", 0) })
		cost.wall += rest.wall
		return cost, err
	}
	return who
}
