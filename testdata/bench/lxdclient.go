package main

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/canonical/lxd/shared/api"
)

// An lxdClient makes the fewest requests that do the work.
type lxdClient struct {
	http.Client
	socket string
}

func newLXDClient(socket string) *lxdClient {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	transport := &http.Transport{DialContext: dial, MaxIdleConnsPerHost: lxdParallel}
	return &lxdClient{http.Client{Transport: transport, Timeout: 5 * time.Minute}, socket}
}

func (c *lxdClient) send(method, path string, body any) (reply api.Response, err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return reply, err
		}
	}
	request, err := http.NewRequest(method, "http://lxd"+path, bytes.NewReader(data))
	if err != nil {
		return reply, err
	}
	response, err := c.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if err = json.UnmarshalRead(response.Body, &reply); err == nil && reply.Error != "" {
		err = fmt.Errorf("%s %s: %s", method, path, reply.Error)
	}
	return reply, err
}

// operate sends a request and waits for its operation.
func (c *lxdClient) operate(method, path string, body any) error {
	reply, err := c.send(method, path, body)
	if err != nil {
		return err
	}
	if reply, err = c.send(http.MethodGet, reply.Operation+"/wait", nil); err != nil {
		return err
	}
	var operation api.Operation
	if err = json.Unmarshal(reply.Metadata, &operation); err == nil && operation.Err != "" {
		err = errors.New(operation.Err)
	}
	return err
}

func (c *lxdClient) instances() ([]api.Instance, error) {
	reply, err := c.send(http.MethodGet, "/1.0/instances?recursion=1", nil)
	if err != nil {
		return nil, err
	}
	var all []api.Instance
	err = json.Unmarshal(reply.Metadata, &all)
	return slices.DeleteFunc(all, func(i api.Instance) bool { return !strings.HasPrefix(i.Name, prefix) }), err
}

func (c *lxdClient) launch(names []string) error {
	type creation struct {
		Name   string             `json:"name"`
		Source api.InstanceSource `json:"source"`
		Config map[string]string  `json:"config"`
	}
	return inParallel(names, lxdParallel, func(name string) error {
		body := creation{name, api.InstanceSource{Type: api.SourceTypeImage, Alias: "busybox"}, map[string]string{"user.team": "shop"}}
		if err := c.operate(http.MethodPost, "/1.0/instances", body); err != nil {
			return err
		}
		return c.operate(http.MethodPut, "/1.0/instances/"+name+"/state", api.InstanceStatePut{Action: "start", Timeout: -1})
	})
}

func (c *lxdClient) census() (identities []string, running int, err error) {
	instances, err := c.instances()
	for _, instance := range instances {
		if identities = append(identities, instance.Config["volatile.uuid"]); instance.StatusCode == api.Running {
			running++
		}
	}
	return identities, running, err
}

func (c *lxdClient) disturb() error {
	_, err := c.send(http.MethodPatch, "/1.0/instances/"+machineNames(1)[0], map[string]map[string]string{"config": {"user.team": "other"}})
	return err
}

func (c *lxdClient) clear() error {
	instances, err := c.instances()
	if err != nil {
		return err
	}
	return inParallel(instances, lxdParallel, func(instance api.Instance) error {
		path := "/1.0/instances/" + instance.Name
		if instance.StatusCode != api.Stopped {
			if err := c.operate(http.MethodPut, path+"/state", api.InstanceStatePut{Action: "stop", Timeout: -1, Force: true}); err != nil {
				return err
			}
		}
		return c.operate(http.MethodDelete, path, nil)
	})
}
