package lxd

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

// A pool can hold a connection that never sends, which keeps a real daemon from accepting any other.
func TestSocketsAreNotPooled(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.Close {
			t.Errorf("%s %s keeps its connection open", r.Method, r.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"type": "sync", "metadata": {"auth": "trusted"}}`)
	})}}
	server.Start()
	defer server.Close()
	s, err := Connect(t.Context(), schema.Connection{Kind: "lxd", Props: schema.Props{"address": socket}}, driver.Env{})
	if err != nil {
		t.Fatal(err)
	}
	s.Close()
}
