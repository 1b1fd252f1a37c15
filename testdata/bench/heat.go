package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

type heatRequest struct {
	Name     string            `json:"stack_name,omitempty"`
	Template heatTemplate      `json:"template"`
	Files    map[string]string `json:"files"`
}

type heatTemplate struct {
	Version   string                  `json:"heat_template_version"`
	Resources map[string]heatResource `json:"resources"`
}

type heatResource struct {
	Type       string            `json:"type"`
	Properties map[string]string `json:"properties"`
}

type heatReply struct {
	Stack struct {
		ID     string `json:"id"`
		Status string `json:"stack_status"`
		Reason string `json:"stack_status_reason"`
	} `json:"stack"`
}

// heat calls Heat's API directly, which spares it the start of its Python client.
func (b *bench) heat(c *cloud, n int) (contestant, error) {
	const nested = "site.yaml"
	site, err := os.ReadFile(b.path("openstack/" + nested))
	update := heatRequest{Template: heatTemplate{"2018-08-31", map[string]heatResource{}}, Files: map[string]string{nested: string(site)}}
	for i, name := range machineNames(n) {
		update.Template.Resources[fmt.Sprint("site", i)] = heatResource{nested, map[string]string{"name": name}}
	}
	create := update
	create.Name = fmt.Sprint(prefix, time.Now().Unix())

	url := c.orchestration.ServiceURL("stacks")
	call := func(method, url string, body any, reply *heatReply) error {
		options := &gophercloud.RequestOpts{JSONBody: body, OkCodes: []int{200, 201, 202, 204}}
		if reply != nil {
			options.JSONResponse = reply
		}
		_, err := c.orchestration.Request(c.ctx, method, url, options) //nolint:bodyclose // gophercloud closes it
		return err
	}
	stage := func(status string, request func() error) job {
		reached := func() (bool, error) {
			var reply heatReply
			err := call(http.MethodGet, url+"?resolve_outputs=false", nil, &reply)
			if strings.HasSuffix(reply.Stack.Status, "FAILED") {
				err = fmt.Errorf("the stack is %s: %s", reply.Stack.Status, reply.Stack.Reason)
			}
			return reply.Stack.Status == status, err
		}
		return func() (sample, error) {
			return timed(func() error {
				if err := request(); err != nil {
					return err
				}
				return poll(reached)
			})
		}
	}
	return contestant{
		name: "Heat",
		create: stage("CREATE_COMPLETE", func() error {
			var reply heatReply
			err := call(http.MethodPost, url, create, &reply)
			url += "/" + create.Name + "/" + reply.Stack.ID
			return err
		}),
		noChange: stage("UPDATE_COMPLETE", func() error { return call(http.MethodPut, url, update, nil) }),
		delete:   stage("DELETE_COMPLETE", func() error { return call(http.MethodDelete, url, nil, nil) }),
	}, err
}
