package openstack

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
)

// A collection is the objects of one type that a service holds.
type collection[T any] struct {
	*service
	// path leads to the objects, and listPath to their detailed listing.
	path, listPath string
	// one and many are the keys of their envelopes.
	one, many string
}

func (c collection[T]) noun() string { return strings.ReplaceAll(c.one, "_", " ") }

func (c collection[T]) at(id string, below ...string) string {
	path := c.path + "/" + url.PathEscape(id)
	for _, part := range below {
		path += "/" + url.PathEscape(part)
	}
	return path
}

func (c collection[T]) exchange(ctx context.Context, r request) (*T, error) {
	body, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	return unwrap[*T](c.service, body, c.one)
}

// get returns nil if there is no such object.
func (c collection[T]) get(ctx context.Context, id string) (*T, error) {
	object, err := c.exchange(ctx, request{method: http.MethodGet, path: c.at(id)})
	return object, ignoreMissing(err)
}

func (c collection[T]) create(ctx context.Context, fields any) (*T, error) {
	return c.exchange(ctx, request{method: http.MethodPost, path: c.path, body: wrap(c.one, fields)})
}

func (c collection[T]) update(ctx context.Context, id string, fields any) (*T, error) {
	return c.exchange(ctx, request{method: http.MethodPut, path: c.at(id), body: wrap(c.one, fields)})
}

func (c collection[T]) delete(ctx context.Context, id string) error { return c.remove(ctx, c.at(id)) }

// list reads every page. It takes only the marker from a link to the next one,
// since a service behind a load balancer often does not know its own address.
func (c collection[T]) list(ctx context.Context, filter url.Values) ([]*T, error) {
	query := url.Values{}
	maps.Copy(query, filter)
	var all []*T
	for seen := map[string]bool{}; ; {
		path := c.listPath
		if len(query) > 0 {
			path += "?" + query.Encode()
		}
		body, err := c.send(ctx, request{method: http.MethodGet, path: path})
		if err != nil {
			err = fmt.Errorf("cannot list %s: %w", c.many, err)
			if query.Has("marker") && refusedWith(err, http.StatusBadRequest, http.StatusNotFound) {
				// The last object of the previous page was deleted meanwhile.
				return nil, driver.Transient(err)
			}
			return nil, err
		}
		page, err := unwrap[[]*T](c.service, body, c.many)
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		marker, more, err := c.nextMarker(body)
		if err != nil {
			return nil, fmt.Errorf("cannot list %s: cannot read %s's link to the next page: %w", c.many, c.name, err)
		}
		if !more || len(page) == 0 {
			return all, nil
		}
		if marker == "" || seen[marker] {
			return nil, fmt.Errorf("cannot list %s: %s's pages do not advance past the marker %q", c.many, c.name, marker)
		}
		seen[marker] = true
		query.Set("marker", marker)
	}
}

func (c collection[T]) nextMarker(body []byte) (marker string, more bool, err error) {
	// Glance has "next" where the others have links. The last page has neither.
	var page struct {
		Next   string                    `json:"next"`
		Others map[string]jsontext.Value `json:",embed"`
	}
	var links []struct {
		Rel  string `json:"rel"`
		Href string `json:"href"`
	}
	if err := json.Unmarshal(body, &page); err != nil {
		return "", false, err
	}
	if listed := page.Others[c.many+"_links"]; listed != nil {
		if err := json.Unmarshal(listed, &links); err != nil {
			return "", false, err
		}
	}
	for _, link := range links {
		if link.Rel == "next" {
			page.Next = link.Href
		}
	}
	next, err := url.Parse(page.Next)
	if err != nil {
		return "", false, err
	}
	return next.Query().Get("marker"), page.Next != "", nil
}

// must returns the object with that id, or an error if it is gone.
func (c collection[T]) must(ctx context.Context, id string) (*T, error) {
	object, err := c.get(ctx, id)
	if err == nil && object == nil {
		err = c.vanished(id)
	}
	return object, err
}

func (c collection[T]) vanished(id string) error {
	return fmt.Errorf("the %s %s was deleted meanwhile\ncompile again with --live", c.noun(), id)
}
