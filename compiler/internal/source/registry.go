package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cuelabs.dev/go/oci/ociregistry"
	"cuelabs.dev/go/oci/ociregistry/ociauth"
	"cuelabs.dev/go/oci/ociregistry/ociclient"
	"cuelang.org/go/mod/modcache"
	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modregistry"

	"github.com/plan/plan/schema"
)

// registryTimeout bounds one request to a registry, with the whole of its reply.
var registryTimeout = 30 * time.Second

// openRegistry shares the cue command's settings and cache, but not its client, which runs
// credential helpers, rewrites the file of logins and has no time limit.
func openRegistry() (modconfig.CachedRegistry, error) {
	locations, err := modconfig.NewResolver(nil)
	if err != nil {
		return nil, err
	}
	cache, err := cueFolder("CUE_CACHE_DIR", os.UserCacheDir)
	if err != nil {
		return nil, err
	}
	return modcache.New(modregistry.NewClientWithResolver(&resolver{locations: locations}), cache)
}

func cueFolder(variable string, parent func() (string, error)) (string, error) {
	if folder := os.Getenv(variable); folder != "" {
		return folder, nil
	}
	folder, err := parent()
	if err != nil {
		return "", fmt.Errorf("%w: set %s", err, variable)
	}
	return filepath.Join(folder, "cue"), nil
}

// A resolver has one client for each registry, so that its tokens are reused.
type resolver struct {
	locations *modconfig.Resolver
	clients   sync.Map // of ociregistry.Interface, by host
}

// ResolveToRegistry implements [modregistry.Resolver].
func (r *resolver) ResolveToRegistry(path, version string) (modregistry.RegistryLocation, error) {
	location, found := r.locations.ResolveToLocation(path, version)
	if !found {
		return modregistry.RegistryLocation{}, fmt.Errorf("CUE_REGISTRY has no registry for %s: %w", path, modregistry.ErrRegistryNotFound)
	}
	signedIn := ociauth.NewStdTransport(ociauth.StdTransportParams{Config: storedLogins{}, Transport: guardedTransport{location.Insecure}})
	client, err := ociclient.New(location.Host, &ociclient.Options{Insecure: location.Insecure, Transport: explainingTransport{signedIn}})
	if err != nil {
		return modregistry.RegistryLocation{}, err
	}
	first, _ := r.clients.LoadOrStore(location.Host, client)
	return modregistry.RegistryLocation{Registry: first.(ociregistry.Interface), Repository: location.Repository, Tag: location.Tag}, nil
}

// A guardedTransport limits the time of a request, and keeps its credential from going astray.
type guardedTransport struct{ allowsHTTP bool }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case request.URL.Scheme != "https" && !t.allowsHTTP:
		return nil, fmt.Errorf("the registry leads on to http://%s, which is not encrypted", request.URL.Host)
	case takesCredentialElsewhere(request):
		return nil, fmt.Errorf("the registry redirects a login to %s, for which it was not written", request.URL.Host)
	}
	// Only a client's time limit covers the reply's body.
	client := http.Client{Timeout: registryTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, schema.Problem{Message: fmt.Sprintf("%s did not answer within %s", request.URL.Host, registryTimeout), Hint: "check CUE_REGISTRY and the network"}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the caller's client adds the URL
	}
	return response, err
}

// takesCredentialElsewhere reports whether a redirect repeats a login on another host. Only a login has a body.
func takesCredentialElsewhere(request *http.Request) bool {
	if request.Response == nil {
		return false
	}
	previous, authorization := request.Response.Request, request.Header.Get("Authorization")
	repeatsLogin := request.ContentLength > 0 || authorization != "" && authorization == previous.Header.Get("Authorization")
	return repeatsLogin && request.URL.Host != previous.URL.Host
}

// An explainingTransport says how to log in when a registry wants a login.
type explainingTransport struct{ http.RoundTripper }

func (t explainingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	status := 0
	if refusal, ok := errors.AsType[ociregistry.HTTPError](err); ok {
		status = refusal.StatusCode()
	} else if err == nil {
		status = response.StatusCode
	}
	if status != http.StatusUnauthorized && status != http.StatusForbidden {
		return response, err
	}
	if response != nil {
		_ = response.Body.Close() // it was not read
	}
	return nil, schema.Problem{
		Message: fmt.Sprintf("%s answered %d %s", request.URL.Host, status, http.StatusText(status)),
		Hint:    fmt.Sprintf("plan runs no credential helper and renews no login: run  cue login %s  or put a token in DOCKER_AUTH_CONFIG", request.URL.Host),
	}
}
