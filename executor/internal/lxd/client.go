package lxd

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
)

// A client speaks LXD's REST API in the types of LXD's api package. LXD's own client
// drops Retry-After, and follows operations on an event stream that a daemon restart breaks.
type client struct {
	transport *http.Transport
	base      string
	project   string
}

// A request has a path below /1.0, which may end in a query.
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

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

func notFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// refuse returns a refusal, marked as transient if it may pass. LXD answers 500
// to many a mistake in the request, so that status alone does not tell.
func refuse(status int, message string, header http.Header) error {
	err := &refusal{status, message}
	for _, passing := range []string{"database is locked", "is busy running", "is shutting down", "failed to begin transaction", "not ready yet"} {
		if strings.Contains(strings.ToLower(message), passing) {
			return driver.Transient(err)
		}
	}
	if status == http.StatusInternalServerError {
		return err
	}
	return driver.FromHTTP(err, status, header)
}

func pathOf(collection string, names ...string) string {
	for _, name := range names {
		collection += "/" + url.PathEscape(name)
	}
	return "/" + collection
}

func (c *client) url(path string) string {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	if c.project != api.ProjectDefaultName {
		path += separator + "project=" + url.QueryEscape(c.project)
	}
	return c.base + "/1.0" + path
}

func (c *client) send(ctx context.Context, r request) (reply api.Response, etag string, err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body, json.Deterministic(true)); err != nil {
			return reply, "", err
		}
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.url(r.path), bytes.NewReader(body))
	if err != nil {
		return reply, "", err
	}
	outgoing.Header.Set("User-Agent", "plan")
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if r.etag != "" {
		outgoing.Header.Set("If-Match", r.etag)
	}
	response, err := c.transport.RoundTrip(outgoing)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return reply, "", lostContact(err)
	}
	if json.Unmarshal(body, &reply) != nil || reply.Type == "" {
		err := fmt.Errorf("the answer to %s /1.0%s is not LXD's (HTTP %s)", r.method, r.path, response.Status)
		return reply, "", driver.FromHTTP(err, response.StatusCode, response.Header)
	}
	if reply.Type == api.ErrorResponse {
		return reply, "", refuse(response.StatusCode, reply.Error, response.Header)
	}
	return reply, response.Header.Get("ETag"), nil
}

// lostContact marks the faults of a connection that may pass. A daemon that restarts takes its socket away for a while.
func lostContact(err error) error {
	if errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "server closed idle connection") {
		return driver.Transient(err)
	}
	return driver.FromNetwork(err)
}

func (c *client) get(ctx context.Context, path string, into any) (etag string, err error) {
	reply, etag, err := c.send(ctx, request{method: http.MethodGet, path: path})
	if err != nil {
		return "", err
	}
	if err := json.Unmarshal(reply.Metadata, into); err != nil {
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
		err = json.Unmarshal(reply.Metadata, &operation)
	}
	return operation, err
}
