package openstack

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A scriptedCloud shows what the lab cannot: TLS, short-lived tokens, other versions and broken paging.
type scriptedCloud struct {
	*httptest.Server
	*http.ServeMux
	lifetime time.Duration
	newest   string
	signIns  atomic.Int32
}

func newScriptedCloud(t *testing.T) *scriptedCloud {
	t.Helper()
	for _, name := range []string{"OS_CACERT", "OS_CERT", "OS_KEY", "OS_INTERFACE"} {
		t.Setenv(name, "")
	}
	c := &scriptedCloud{ServeMux: http.NewServeMux(), lifetime: time.Hour, newest: "2.100"}
	c.Server = httptest.NewUnstartedServer(c.ServeMux)
	c.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(c.Close)
	c.HandleFunc("POST /v3/auth/tokens", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Subject-Token", fmt.Sprint("token-", c.signIns.Add(1)))
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": {"expires_at": %q, "project": {"id": "p", "name": "p"}, "catalog": [
			{"type": "compute", "endpoints": [{"interface": "public", "region": "r", "url": "%s/v2.1/p"}]}]}}`,
			time.Now().Add(c.lifetime).UTC().Format(time.RFC3339Nano), c.URL)
	})
	c.HandleFunc("GET /v2.1/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"version": {"min_version": "2.1", "version": %q}}`, c.newest)
	})
	return c
}

func (c *scriptedCloud) connect(t *testing.T, fields openstack.Connection) (*session, error) {
	t.Helper()
	fields.AuthURL, fields.Username, fields.Password, fields.Project = c.URL, "u", "secret", "p"
	opened, err := Connect(t.Context(), schema.Connection{Kind: "openstack", Props: schema.PropsOf(fields)}, driver.Env{Conceal: func(string) {}})
	if err != nil {
		return nil, err
	}
	t.Cleanup(opened.Close)
	return opened.(*session), nil
}

func (c *scriptedCloud) start(t *testing.T) *session {
	t.Helper()
	c.Start()
	s, err := c.connect(t, openstack.Connection{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestTLS(t *testing.T) {
	c := newScriptedCloud(t)
	c.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	c.StartTLS()
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	der, err := x509.MarshalPKCS8PrivateKey(c.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert, key := write("CERTIFICATE", c.Certificate().Raw), write("PRIVATE KEY", der)
	for _, test := range []struct {
		fields openstack.Connection
		want   string
	}{
		{openstack.Connection{CACert: cert, Cert: cert, Key: key}, ""},
		{openstack.Connection{VerifyCert: new(false), Cert: cert, Key: key}, ""},
		{openstack.Connection{Cert: cert, Key: key}, "failed to verify certificate"},
		{openstack.Connection{CACert: cert}, "cannot sign in"},
		{openstack.Connection{CACert: key}, "caCert holds no PEM certificate"},
	} {
		_, err := c.connect(t, test.fields)
		wantError(t, err, test.want)
	}
}

func TestAnAuthURLGetsNoAmbientCredentials(t *testing.T) {
	t.Setenv("OS_CLOUD", "prod")
	t.Setenv("OS_PASSWORD", "ambient")
	t.Setenv("OS_APPLICATION_CREDENTIAL_SECRET", "ambient")
	a, err := readAccess(openstack.Connection{AuthURL: "http://127.0.0.1:1", Token: "given"}, driver.Env{})
	if text := fmt.Sprintf("%+v", a.auth); err != nil || strings.Contains(text, "ambient") || a.auth.TokenID != "given" {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestATokenIsRenewedOnceAheadOfItsExpiry(t *testing.T) {
	c := newScriptedCloud(t)
	c.lifetime = time.Second
	c.HandleFunc("GET /v2.1/p/flavors/detail", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"flavors": [{"name": %q}]}`, r.Header.Get("X-Auth-Token"))
	})
	s := c.start(t)
	c.lifetime = time.Hour
	time.Sleep(time.Until(s.flavors.client.TokenExpiry().Add(-s.flavors.client.ReauthBeforeTokenExpiration)))
	var workers sync.WaitGroup
	for range 10 {
		workers.Go(func() {
			if flavors, err := s.flavors.list(t.Context(), nil); err != nil || flavors[0].Name != "token-2" {
				t.Errorf("a worker did not use the second token: %v", err)
			}
		})
	}
	workers.Wait()
}

func TestMicroversions(t *testing.T) {
	for newest, want := range map[string]string{"2.100": "compute 2.93", "2.60": "compute 2.60", "2.38": ""} {
		c := newScriptedCloud(t)
		c.newest = newest
		c.HandleFunc("GET /v2.1/p/flavors/detail", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"flavors": [{"name": %q}]}`, r.Header.Get("OpenStack-API-Version"))
		})
		flavors, err := c.start(t).flavors.list(t.Context(), nil)
		if want == "" {
			wantError(t, err, "Nova speaks microversions 2.1 to 2.38, and one from 2.52 to 2.93 is needed")
		} else if err != nil || flavors[0].Name != want {
			t.Errorf("a cloud with %s was not asked for %s: %v", newest, want, err)
		}
	}
}

func TestBrokenPagingIsNeverTheEnd(t *testing.T) {
	const first = `{"servers": [{"id": "a"}], "servers_links": [{"rel": "next", "href": "http://127.0.0.1:1/servers?marker=a"}]}`
	for _, test := range []struct {
		status     int
		body, want string
		transient  bool
	}{
		{http.StatusOK, first, `pages do not advance past the marker "a"`, false},
		{http.StatusOK, `{}`, `it has no "servers"`, false},
		{http.StatusOK, `{"servers": [{"id"`, "cannot read Nova's reply", true},
		{http.StatusBadRequest, `{"badRequest": {"message": "marker [a] not found"}}`, "Nova answered 400: marker [a] not found", true},
		{http.StatusBadGateway, `<h1>Bad</h1> <p>gateway</p>`, "Nova answered 502: Bad gateway", true},
	} {
		c := newScriptedCloud(t)
		c.HandleFunc("GET /v2.1/p/servers/detail", func(w http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("marker") {
				fmt.Fprint(w, first)
				return
			}
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})
		_, err := c.start(t).servers.fresh(t.Context())
		if wantError(t, err, test.want); driver.IsTransient(err) != test.transient {
			t.Errorf("%v: transient is %t", err, !test.transient)
		}
	}
}

func TestWaitersShareAListing(t *testing.T) {
	c := newScriptedCloud(t)
	var listings atomic.Int32
	c.HandleFunc("GET /v2.1/p/servers/detail", func(w http.ResponseWriter, _ *http.Request) {
		status := "BUILD"
		if listings.Add(1) >= 3 {
			status = "ACTIVE"
		}
		fmt.Fprintf(w, `{"servers": [{"id": "a", "status": %q}]}`, status)
	})
	d := serverDriver{c.start(t)}
	var workers sync.WaitGroup
	for range 50 {
		workers.Go(func() {
			if s, err := d.awaitIdle(t.Context(), "a"); err != nil || s.Status != "ACTIVE" {
				t.Errorf("got %v, %v", s, err)
			}
		})
	}
	workers.Wait()
	if n := listings.Load(); n > 6 {
		t.Errorf("50 waiters took %d listings", n)
	}
}

func TestAServerThatIsNotListedIsAskedFor(t *testing.T) {
	c := newScriptedCloud(t)
	c.HandleFunc("GET /v2.1/p/servers/hidden", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"server": {"id": "hidden", "status": "UNKNOWN"}}`)
	})
	targets := []*driver.Target{{Kind: openstack.ServerKind, ID: "hidden"}, {Kind: openstack.ServerKind, ID: "gone"}}
	servers, err := serverDriver{c.start(t)}.withUnlisted(t.Context(), indexOf[server]("server", nil), targets)
	if err != nil || len(servers.all) != 1 || servers.withID("hidden") == nil {
		t.Errorf("got %v, %v", servers, err)
	}
}
