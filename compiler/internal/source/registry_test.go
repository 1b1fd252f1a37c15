package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"cuelang.org/go/mod/modcache"
	"cuelang.org/go/mod/modregistrytest"
)

// A moduleUser has a home folder, and a spec that imports a module from a registry on loopback.
type moduleUser struct {
	t          *testing.T
	home, host string
}

// newModuleUser puts front before the registry.
func newModuleUser(t *testing.T, front func(w http.ResponseWriter, r *http.Request, registry http.Handler)) moduleUser {
	const module = "example.com_templates_v0.1.0/"
	registry, err := modregistrytest.New(fstest.MapFS{
		module + "cue.mod/module.cue": {Data: []byte(`module: "example.com/templates@v0", language: version: "v0.16.0"`)},
		module + "name.cue":           {Data: []byte("package templates\nname: \"shop\"")},
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(registry.Close)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry.Host()})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front(w, r, proxy) }))
	t.Cleanup(server.Close)

	u := moduleUser{t, t.TempDir(), server.Listener.Addr().String()}
	t.Cleanup(func() { _ = modcache.RemoveAll(u.path("cache")) }) // its folders are read-only
	for name, value := range map[string]string{
		"CUE_REGISTRY": u.host + "+insecure", "CUE_CACHE_DIR": u.path("cache"), "CUE_CONFIG_DIR": u.home,
		"DOCKER_CONFIG": u.home, "DOCKER_AUTH_CONFIG": "", "XDG_RUNTIME_DIR": "", "PATH": u.home,
	} {
		t.Setenv(name, value)
	}
	u.write("infra/cue.mod/module.cue", `module: "example.com/infra", language: version: "v0.16.0", deps: "example.com/templates@v0": v: "v0.1.0"`)
	u.write("infra/spec.cue", "import \"example.com/templates\"\nstack: templates.name")
	u.write("docker-credential-test", "#!/bin/sh\n: >\"$0.ran\"\necho '{}'")
	return u
}

func (u moduleUser) path(name string) string { return filepath.Join(u.home, name) }

func (u moduleUser) write(name, text string) {
	if err := os.MkdirAll(filepath.Dir(u.path(name)), 0o700); err != nil {
		u.t.Fatal(err)
	}
	if err := os.WriteFile(u.path(name), []byte(strings.ReplaceAll(text, "HOST", u.host)), 0o700); err != nil {
		u.t.Fatal(err)
	}
}

// load loads the spec. want is a part of the error, or "" for none.
func (u moduleUser) load(want string) {
	u.t.Helper()
	_, err := Load([]string{"spec.cue"}, Options{Noun: "spec", Dir: u.path("infra"), Belongs: func([]string) bool { return true }})
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		u.t.Errorf("got the error %v, want %q", err, want)
	}
	if _, err := os.Stat(u.path("docker-credential-test.ran")); err == nil {
		u.t.Error("the credential helper was run")
	}
}

func TestRegistryLoginsAreOnlyRead(t *testing.T) {
	const (
		store   = `{"credsStore": "test"}`
		helper  = `{"credHelpers": {"HOST": "test"}}`
		token   = `{"credsStore": "test", "auths": {"HOST": {"registrytoken": "good"}}}`
		current = `{"registries": {"HOST": {"access_token": "good", "expiry": "2999-01-01T00:00:00Z"}}}`
		expired = `{"registries": {"HOST": {"access_token": "old", "refresh_token": "once", "expiry": "2001-01-01T00:00:00Z"}}}`
		refused = "answered 401 Unauthorized\n    plan runs no credential helper and renews no login: run  cue login 127.0.0.1:"
	)
	for name, test := range map[string]struct {
		public                         bool
		docker, variable, logins, want string
	}{
		"a public module and a store":        {public: true, docker: store},
		"a public module and a helper":       {public: true, docker: helper},
		"a public module and an old login":   {public: true, logins: expired},
		"a token in Docker's file":           {docker: token},
		"a token in the variable":            {docker: helper, variable: token, logins: expired},
		"a token of cue login":               {docker: helper, logins: current},
		"a private module and only a helper": {docker: helper, want: refused},
		"a private module and an old login":  {logins: expired, want: refused},
		"a damaged file of logins":           {logins: `{"registries": good}`, want: "logins.json is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newModuleUser(t, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
				switch {
				case r.Method == http.MethodPost:
					t.Error("a login was renewed")
				case test.public || r.Header.Get("Authorization") == "Bearer good":
					registry.ServeHTTP(w, r)
				default:
					w.WriteHeader(http.StatusUnauthorized)
				}
			})
			t.Setenv("DOCKER_AUTH_CONFIG", strings.ReplaceAll(test.variable, "HOST", u.host))
			u.write("config.json", test.docker)
			if test.logins != "" {
				u.write("logins.json", test.logins)
			}
			u.load(test.want)
			if after, _ := os.ReadFile(u.path("logins.json")); string(after) != strings.ReplaceAll(test.logins, "HOST", u.host) {
				t.Errorf("the logins are now %s", after)
			}
		})
	}
}

func TestASilentRegistryIsGivenUp(t *testing.T) {
	defer func(usual time.Duration) { registryTimeout = usual }(registryTimeout)
	registryTimeout = 200 * time.Millisecond
	newModuleUser(t, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		<-r.Context().Done()
	}).load("did not answer within 200ms")
	newModuleUser(t, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		reply := httptest.NewRecorder()
		registry.ServeHTTP(reply, r)
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}).load("Client.Timeout")
}

func TestARegistrysRedirectCarriesNoLogin(t *testing.T) {
	var files atomic.Value
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.ContentLength > 0 {
			t.Errorf("another host got a login with %s %s", r.Method, r.URL)
		}
		files.Load().(http.Handler).ServeHTTP(w, r)
	}))
	defer elsewhere.Close()
	front := func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		files.Store(registry)
		if r.URL.Path != "/token" && r.Header.Get("Authorization") != "Bearer good" {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}
	for login, want := range map[string]string{
		`"registrytoken": "good"`:           "",
		`"identitytoken": "secret"`:         "redirects a login",
		`"username": "u", "password": "pw"`: "redirects a login",
	} {
		u := newModuleUser(t, front)
		u.write("config.json", `{"auths": {"HOST": {`+login+`}}}`)
		u.load(want)
	}

	response, err := (&http.Client{Transport: guardedTransport{allowsHTTP: false}}).Get(elsewhere.URL)
	if err == nil {
		response.Body.Close()
		t.Error("a registry with TLS led on to plain HTTP")
	}
}
