package lxd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	lxdclient "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
)

// A client is LXD's own, for one project. It keeps to raw queries: the typed methods follow
// operations on an event stream, which a daemon's restart breaks, and take no deadline.
type client struct {
	protocol *lxdclient.ProtocolLXD
	project  string
}

// A request has a path below /1.0, which may end in a query. Its body is one of the API's own types.
type request struct {
	method, path string
	body         any
	etag         string
}

// A refusal is the server's own word that a request or an operation failed.
type refusal struct {
	status  int // 0 for an operation
	message string
}

func (r *refusal) Error() string { return "LXD: " + r.message }

func refused(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}

func refusedForGood(err error) bool { return refused(err) && !driver.IsTransient(err) }

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

func notFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// denied reports whether the server keeps something from this client. LXD says "not found" of what it may not view.
func denied(err error) bool { return notFound(err) || hasStatus(err, http.StatusForbidden) }

// passingFaults are the only sign of a fault that may pass: LXD answers 500 to these and to many a mistake in the request alike.
var passingFaults = []string{
	"database is locked", "is busy running", "is shutting down", "failed to begin transaction", "ready yet",
	"bridge children interfaces", // Incus goes through all links to stop a network, and trips over one that has just gone
}

// refuse returns a refusal, marked as transient if it may pass.
func refuse(status int, message string) error {
	err := &refusal{status, message}
	for _, passing := range passingFaults {
		if strings.Contains(strings.ToLower(message), passing) {
			return driver.Transient(err)
		}
	}
	return err
}

func pathOf(collection string, names ...string) string {
	for _, name := range names {
		collection += "/" + url.PathEscape(name)
	}
	return "/" + collection
}

// withQuery adds a parameter to a path, unless its value is "".
func withQuery(path, name, value string) string {
	switch {
	case value == "":
		return path
	case strings.Contains(path, "?"):
		return path + "&" + name + "=" + url.QueryEscape(value)
	}
	return path + "?" + name + "=" + url.QueryEscape(value)
}

func (c *client) inProject(path string) string {
	if c.project == api.ProjectDefaultName {
		return path
	}
	return withQuery(path, "project", c.project)
}

func (c *client) send(ctx context.Context, r request) (reply *api.Response, etag string, err error) {
	reply, etag, err = c.protocol.WithContext(ctx).RawQuery(r.method, "/1.0"+c.inProject(r.path), r.body, r.etag)
	return reply, etag, classify(err)
}

// classify turns an error of LXD's client into a refusal, or marks it as transient if it may pass.
func classify(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	answer, answered := errors.AsType[api.StatusError](err)
	switch {
	case err == nil, driver.IsTransient(err):
		return err
	case answered:
		return refuse(answer.Status(), answer.Error())
	case errors.Is(err, fs.ErrNotExist), strings.Contains(err.Error(), "server closed idle connection"):
		return driver.Transient(err) // a daemon that restarts takes its socket away for a while
	}
	return driver.FromNetwork(err)
}

func (c *client) get(ctx context.Context, path string, into any) (etag string, err error) {
	reply, etag, err := c.send(ctx, request{method: http.MethodGet, path: path})
	if err != nil {
		return "", err
	}
	if err := reply.MetadataAsStruct(into); err != nil {
		return "", fmt.Errorf("cannot read LXD's answer to GET /1.0%s: %w", path, err)
	}
	return etag, nil
}

// do sends a write and returns when the server has carried it out.
func (c *client) do(ctx context.Context, r request) error {
	operation, err := c.begin(ctx, r)
	if err != nil || operation.ID == "" {
		return err
	}
	return c.await(ctx, operation.ID)
}

// begin sends a write and returns its operation, which has no ID if the write is already done.
func (c *client) begin(ctx context.Context, r request) (operation api.Operation, err error) {
	reply, _, err := c.send(ctx, r)
	if err == nil && reply.Type == api.AsyncResponse {
		err = reply.MetadataAsStruct(&operation)
	}
	return operation, err
}
