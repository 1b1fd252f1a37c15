package lxd

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/canonical/lxd/shared"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// A guardedServer trusts one token, names an OIDC provider to whoever has another, and keeps those that it is shown.
type guardedServer struct {
	*httptest.Server
	trusted, issuer string
	shown           []string
}

func newGuardedServer(t *testing.T, files fstest.MapFS) *guardedServer {
	g := &guardedServer{}
	g.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		g.shown = append(g.shown, token)
		if token == g.trusted {
			fmt.Fprint(w, `{"type": "sync", "metadata": {"auth": "trusted"}}`)
			return
		}
		w.Header().Set("X-LXD-OIDC-issuer", g.issuer)
		w.Header().Set("X-LXD-OIDC-clientid", "lxd")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"type": "error", "error": "token expired"}`)
	}))
	t.Cleanup(g.Close)
	files["config.yml"] = &fstest.MapFile{Data: fmt.Appendf(nil, "remotes: {sso: {addr: %q, auth_type: oidc}}", g.URL)}
	t.Setenv("LXD_CONF", t.TempDir())
	if err := os.CopyFS(os.Getenv("LXD_CONF"), files); err != nil {
		t.Fatal(err)
	}
	return g
}

func (g *guardedServer) connect(t *testing.T, props schema.Props) (concealed []string, err error) {
	s, err := Connect(t.Context(), schema.Connection{Props: props}, driver.Env{Conceal: func(secret string) { concealed = append(concealed, secret) }})
	if err == nil {
		s.Close()
	}
	return concealed, err
}

func TestAnExpiredLoginIsRenewedAndSaved(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path != "/token":
			fmt.Fprintf(w, `{"issuer": "http://%s", "token_endpoint": "http://%[1]s/token"}`, r.Host)
		case r.FormValue("refresh_token") == "refresh-1":
			fmt.Fprint(w, `{"access_token": "access-2", "refresh_token": "refresh-2", "token_type": "Bearer"}`)
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer provider.Close()
	g := newGuardedServer(t, fstest.MapFS{"oidctokens/sso.json": {Data: []byte(`{"access_token": "access-1", "refresh_token": "refresh-1"}`)}})
	g.trusted, g.issuer = "access-2", provider.URL
	remote := schema.Props{"remote": "sso", "fingerprint": shared.CertFingerprint(g.Certificate())}

	concealed, err := g.connect(t, remote)
	if want := []string{"access-1", "refresh-1", "access-2", "refresh-2"}; err != nil || !slices.Equal(concealed, want) {
		t.Fatalf("got %v, and %q concealed", err, concealed)
	}
	saved, err := os.ReadFile(filepath.Join(os.Getenv("LXD_CONF"), "oidctokens", "sso.json"))
	if err != nil || !strings.Contains(string(saved), `"refresh_token":"refresh-2"`) {
		t.Errorf("saved %s, %v", saved, err)
	}

	g.trusted = "access-3"
	if _, err := g.connect(t, remote); err == nil || !strings.Contains(err.Error(), "log in by running  lxc list sso:") {
		t.Errorf("with a login that cannot be renewed, got %v", err)
	}
}

func TestABearerTokenGoesOnlyToItsIssuer(t *testing.T) {
	g := newGuardedServer(t, fstest.MapFS{})
	own := shared.CertFingerprint(g.Certificate())
	tokenOf := func(fingerprint string) string {
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg": "HS256"}`)) + "." + encode(fmt.Appendf(nil, `{"server_cert_fingerprint": %q}`, fingerprint)) + ".c2ln"
	}
	pinned, unverified := schema.Props{"address": g.URL, "fingerprint": own}, schema.Props{"address": g.URL, "verifyCert": false}
	for name, test := range map[string]struct {
		token string
		props schema.Props
		sent  bool
	}{
		"its issuer":                      {tokenOf(own), schema.Props{"address": g.URL}, true},
		"another pinned server":           {tokenOf(strings.Repeat("ab", 32)), pinned, false},
		"another server, not verified":    {tokenOf(strings.Repeat("ab", 32)), unverified, false},
		"no issuer, and a spec's address": {tokenOf(""), pinned, false},
	} {
		t.Setenv(bearerVariable, test.token)
		g.trusted, g.shown = test.token, nil
		if _, err := g.connect(t, test.props); slices.Contains(g.shown, test.token) != test.sent || (err == nil) != test.sent {
			t.Errorf("%s: got %v after it was shown %q", name, err, g.shown)
		}
	}
}
