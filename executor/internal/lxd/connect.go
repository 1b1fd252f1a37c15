// Package lxd is the driver of the lxd platform.
package lxd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

const (
	connectTimeout = 30 * time.Second
	defaultPort    = "8443"
	// idleConnections is above any sensible --parallel, so that no request pays for a handshake twice.
	idleConnections = 100
)

// A session is the client of one project on one server.
type session struct {
	*client
	// where is the address, for messages.
	where    string
	server   api.ServerEnvironment
	features map[string]string // the project's configuration; nil for the default project
}

// Connect implements [driver.Connect].
func Connect(ctx context.Context, connection schema.Connection, env driver.Env) (driver.Session, error) {
	settings, err := schema.DecodeAs[lxd.Connection](connection.Props)
	if err != nil {
		return nil, err
	}
	if settings.Remote != "" {
		if err := applyRemote(&settings); err != nil {
			return nil, err
		}
	}
	s := &session{client: &client{project: cmp.Or(settings.Project, api.ProjectDefaultName)}}
	if path, ok := settings.Socket(); ok {
		socket, err := driver.ExpandHome(cmp.Or(path, defaultSocket()))
		if err != nil {
			return nil, err
		}
		s.where, s.base, s.transport = socket, "http://lxd", socketTransport(socket)
	} else {
		base, err := serverURL(settings.Address)
		if err != nil {
			return nil, err
		}
		config, err := clientTLS(settings, base.Hostname(), env)
		if err != nil {
			return nil, err
		}
		s.where, s.base, s.transport = base.String(), base.String(), tlsTransport(config)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := s.greet(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// greet learns who the server is, and that it knows us and the project.
func (s *session) greet(ctx context.Context) error {
	var server api.Server
	if _, err := s.get(ctx, "", &server); err != nil {
		return s.explainUnreachable(err)
	}
	if server.Auth != "trusted" {
		return fmt.Errorf("LXD at %s does not trust this client\ngive the connection a cert and key, and on the server run: lxc config trust add CERT", s.where)
	}
	s.server = server.Environment
	if s.project == api.ProjectDefaultName {
		return nil
	}
	// Older servers list nothing for a project that is not there, which would read as every object being gone.
	var project api.Project
	_, err := s.get(ctx, pathOf("projects", s.project), &project)
	if notFound(err) {
		return fmt.Errorf("LXD at %s has no project %q\ncorrect the connection, or run: lxc project create %s", s.where, s.project, s.project)
	}
	s.features = project.Config
	return err
}

func (s *session) explainUnreachable(err error) error {
	socket := !strings.HasPrefix(s.base, "https:")
	switch {
	case socket && errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to use LXD's socket %s\njoin the group lxd (sudo usermod -aG lxd $USER) and log in again", s.where)
	case socket && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("no LXD daemon at %s\ninstall and start LXD, or say where it is with LXD_DIR or the connection's address", s.where)
	case socket && errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("no LXD daemon is listening on %s\nstart it", s.where)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("nothing is listening at %s\ncheck the address, and core.https_address on the server", s.where)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("LXD at %s did not answer in time\ncheck the address and the daemon", s.where)
	}
	return fmt.Errorf("cannot reach LXD at %s: %w", s.where, err)
}

// Server implements [driver.Session]. The members of a cluster share their certificate.
func (s *session) Server() string {
	const enough = 32
	fingerprint := s.server.CertificateFingerprint
	return fingerprint[:min(len(fingerprint), enough)] + "/" + s.project
}

// Close implements [driver.Session].
func (s *session) Close() { s.transport.CloseIdleConnections() }

func defaultSocket() string {
	if socket := os.Getenv("LXD_SOCKET"); socket != "" {
		return socket
	}
	if dir := os.Getenv("LXD_DIR"); dir != "" {
		return filepath.Join(dir, "unix.socket")
	}
	const snap = "/var/snap/lxd/common/lxd/unix.socket"
	if _, err := os.Stat(snap); runtime.GOOS == "linux" && !errors.Is(err, fs.ErrNotExist) {
		return snap
	}
	return "/var/lib/lxd/unix.socket"
}

func socketTransport(path string) *http.Transport {
	return &http.Transport{
		MaxIdleConnsPerHost: idleConnections,
		DisableCompression:  true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}
}

// serverURL adds LXD's port to an address that has none.
func serverURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, fmt.Errorf("%q is neither a socket path nor an https address", address)
	}
	parsed.Host = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))
	return parsed, nil
}
