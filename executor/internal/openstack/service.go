package openstack

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/utils"

	"github.com/plan/plan/executor/internal/driver"
)

// An api describes one of OpenStack's services.
type api struct {
	name  string
	types []string // in the catalog, the preferred one first
	// prefix is the version's part of each path, where the catalog leaves it out.
	prefix string
	// family is the service's name in the microversion header; "" if it has no microversions.
	family string
	// Microversions major.oldest to major.newest are understood.
	major, oldest, newest int
}

var (
	novaAPI    = api{name: "Nova", types: []string{"compute"}, family: "compute", major: 2, oldest: 52, newest: 93}
	cinderAPI  = api{name: "Cinder", types: []string{"volumev3", "block-storage"}, family: "volume", major: 3, newest: cinderGrowsAttached}
	neutronAPI = api{name: "Neutron", types: []string{"network"}, prefix: "v2.0/"}
	glanceAPI  = api{name: "Glance", types: []string{"image"}, prefix: "v2/"}
)

// The microversions that features need.
const (
	novaEditsAttachments = 85
	novaTakesDottedKeys  = 92
	cinderGrowsAttached  = 42
)

// A service is the client of one API.
type service struct {
	api
	client *gophercloud.ServiceClient

	negotiating sync.Mutex
	negotiated  bool
	minor       int
}

func newService(provider *gophercloud.ProviderClient, api api, endpoint string) *service {
	if endpoint != "" && !strings.HasSuffix(endpoint, "/"+api.prefix) {
		endpoint += api.prefix
	}
	return &service{api: api, client: &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: endpoint}}
}

func (s *service) offered() bool { return s.client.Endpoint != "" }

func (s *service) notOffered() error {
	return fmt.Errorf("the cloud's catalog has no %s endpoint for this region and interface", s.name)
}

// microversion returns the minor number of the newest version that both sides know.
func (s *service) microversion(ctx context.Context) (int, error) {
	s.negotiating.Lock()
	defer s.negotiating.Unlock()
	if s.negotiated {
		return s.minor, nil
	}
	oldest, newest, err := s.discover(ctx)
	if err != nil {
		return 0, fmt.Errorf("cannot learn %s's versions: %w", s.name, err)
	}
	minor := min(newest, s.newest)
	if minor < s.oldest || minor < oldest {
		return 0, fmt.Errorf("%s speaks microversions %[2]d.%[3]d to %[2]d.%[4]d, and one from %[2]d.%[5]d to %[2]d.%[6]d is needed",
			s.name, s.major, oldest, newest, s.oldest, s.newest)
	}
	s.minor, s.negotiated = minor, true
	return minor, nil
}

// discover reads the service's range of microversions. The library's own
// discovery takes any failure, a passing one too, for a service that has none.
func (s *service) discover(ctx context.Context) (oldest, newest int, err error) {
	type version struct {
		Oldest string `json:"min_version"`
		Newest string `json:"version"`
	}
	var document struct {
		One  version   `json:"version"`
		Many []version `json:"versions"`
	}
	root, err := utils.BaseVersionedEndpoint(s.client.Endpoint)
	if err != nil {
		return 0, 0, err
	}
	options := &gophercloud.RequestOpts{JSONResponse: &document, OkCodes: []int{http.StatusOK, http.StatusMultipleChoices}}
	if _, err := s.client.Request(ctx, http.MethodGet, root, options); err != nil { //nolint:bodyclose // the library has closed it
		return 0, 0, explain(s.name, err)
	}
	for _, v := range append(document.Many, document.One) {
		if !strings.HasPrefix(v.Newest, fmt.Sprint(s.major, ".")) {
			continue
		}
		_, oldest, errOldest := utils.ParseMicroversion(v.Oldest)
		_, newest, errNewest := utils.ParseMicroversion(v.Newest)
		return oldest, newest, errors.Join(errOldest, errNewest)
	}
	return 0, 0, fmt.Errorf("it offers no microversion of version %d", s.major)
}

// A request is one call.
type request struct {
	method, path string
	header       map[string]string
	body         any
}

// wrap puts a value in the envelope that OpenStack expects.
func wrap(key string, value any) map[string]any { return map[string]any{key: value} }

// send returns the body of a successful reply.
func (s *service) send(ctx context.Context, r request) ([]byte, error) {
	if !s.offered() {
		return nil, s.notOffered()
	}
	options := &gophercloud.RequestOpts{
		OkCodes:          []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent},
		MoreHeaders:      map[string]string{},
		KeepResponseBody: true,
	}
	maps.Copy(options.MoreHeaders, r.header)
	if s.family != "" {
		minor, err := s.microversion(ctx)
		if err != nil {
			return nil, err
		}
		options.MoreHeaders["OpenStack-API-Version"] = fmt.Sprintf("%s %d.%d", s.family, s.major, minor)
	}
	if r.body != nil {
		body, err := json.Marshal(r.body, json.Deterministic(true))
		if err != nil {
			return nil, fmt.Errorf("cannot encode a request to %s: %w", s.name, err)
		}
		options.JSONBody = jsontext.Value(body)
	}
	response, err := s.client.Request(ctx, r.method, s.client.Endpoint+r.path, options)
	if err != nil {
		return nil, explain(s.name, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return body, explain(s.name, err)
}

func (s *service) post(ctx context.Context, path string, body any) error {
	_, err := s.send(ctx, request{method: http.MethodPost, path: path, body: body})
	return err
}

func (s *service) put(ctx context.Context, path string, body any) error {
	_, err := s.send(ctx, request{method: http.MethodPut, path: path, body: body})
	return err
}

// remove deletes what is at the path; that it is gone already is no error.
func (s *service) remove(ctx context.Context, path string) error {
	_, err := s.send(ctx, request{method: http.MethodDelete, path: path})
	return ignoreMissing(err)
}

// unwrap decodes the field key of a reply. A reply without it is never taken for an empty one.
func unwrap[T any](s *service, body []byte, key string) (T, error) {
	var envelope map[string]jsontext.Value
	var value T
	err := json.Unmarshal(body, &envelope)
	if err == nil && (envelope[key] == nil || envelope[key].Kind() == 'n') {
		err = fmt.Errorf("it has no %q", key)
	}
	if err == nil {
		err = json.Unmarshal(envelope[key], &value)
	}
	if err != nil {
		return value, driver.FromNetwork(fmt.Errorf("cannot read %s's reply: %w", s.name, err))
	}
	return value, nil
}
