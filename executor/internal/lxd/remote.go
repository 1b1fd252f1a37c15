package lxd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/canonical/lxd/shared/api"
	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
	"github.com/plan/plan/schema/maxsize"
)

// An endpoint is a connection with what the user's lxc or incus configuration adds to it.
type endpoint struct {
	lxd.Connection
	// authority is the path of the CA that the server's certificate is signed by, and tokens that of an OIDC login.
	authority, tokens string
	// public is set for a server that only has images, and protocol then says how it serves them.
	public   bool
	protocol string
}

// A tool is the lxc or the incus command, by where it keeps its configuration and finds its daemon.
type tool struct {
	dir, globalDir string
	// variables name the socket and the daemon's folder, and sockets are the usual places.
	variables [2]string
	sockets   []string
}

// tools returns lxc and incus, the one first that the environment points to.
func tools() []tool {
	home, err := os.UserHomeDir()
	if err != nil {
		// No configuration is found there. A relative path would find one in the working folder, which a pull request can write.
		home = string(filepath.Separator)
	}
	lxc := tool{
		dir:       cmp.Or(os.Getenv("LXD_CONF"), existing(filepath.Join(home, "snap", "lxd", "common", "config")), filepath.Join(home, ".config", "lxc")),
		globalDir: cmp.Or(os.Getenv("LXD_GLOBAL_CONF"), "/etc/lxd"),
		variables: [2]string{"LXD_SOCKET", "LXD_DIR"},
		sockets:   []string{"/var/snap/lxd/common/lxd/unix.socket", "/var/lib/lxd/unix.socket"},
	}
	incus := tool{
		dir:       cmp.Or(os.Getenv("INCUS_CONF"), filepath.Join(home, ".config", "incus")),
		globalDir: cmp.Or(os.Getenv("INCUS_GLOBAL_CONF"), "/etc/incus"),
		variables: [2]string{"INCUS_SOCKET", "INCUS_DIR"},
		sockets:   []string{"/run/incus/unix.socket", "/var/lib/incus/unix.socket"},
	}
	if os.Getenv("LXD_CONF") == "" && os.Getenv("INCUS_CONF") != "" {
		return []tool{incus, lxc}
	}
	return []tool{lxc, incus}
}

// existing returns the first of the paths that is there, or that is in a folder which is closed to us; or else "".
func existing(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

// localSocket returns the socket that the environment names, or else the first that is there.
func localSocket(candidates []tool) string {
	var usual []string
	for _, t := range candidates {
		if socket := os.Getenv(t.variables[0]); socket != "" {
			return socket
		}
		if dir := os.Getenv(t.variables[1]); dir != "" {
			return filepath.Join(dir, "unix.socket")
		}
		usual = append(usual, t.sockets...)
	}
	return cmp.Or(existing(usual...), usual[1])
}

// A remote is one entry of a tool's configuration.
type remote struct {
	Address  string `yaml:"addr"`
	AuthType string `yaml:"auth_type"`
	Project  string `yaml:"project"`
	Protocol string `yaml:"protocol"`
	Public   bool   `yaml:"public"`
}

func remotesIn(dir string) (map[string]remote, error) {
	var config struct {
		Remotes map[string]remote `yaml:"remotes"`
	}
	path := filepath.Join(dir, "config.yml")
	text, err := maxsize.Settings.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &config)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the lxc configuration %s: %w", path, err)
	}
	return config.Remotes, nil
}

// endpointOf fills in what a connection leaves out.
func endpointOf(connection lxd.Connection) (endpoint, error) {
	e, candidates := endpoint{Connection: connection}, tools()
	if e.Remote != "" {
		var err error
		if candidates, err = e.applyRemote(candidates); err != nil {
			return e, err
		}
	}
	if path, isSocket := e.Socket(); isSocket {
		e.Address = "unix:" + cmp.Or(path, localSocket(candidates))
		return e, nil
	}
	for _, t := range candidates {
		for _, name := range []string{filepath.Join("clientcerts", e.Remote), "client"} {
			cert, key := existing(filepath.Join(t.dir, name+".crt")), existing(filepath.Join(t.dir, name+".key"))
			if e.Cert == "" && e.tokens == "" && cert != "" && key != "" {
				e.Cert, e.Key = cert, key
			}
		}
	}
	return e, nil
}

// applyRemote takes the settings of the endpoint's remote, and returns the tools that it may be of.
func (e *endpoint) applyRemote(candidates []tool) ([]tool, error) {
	var known []string
	for _, t := range candidates {
		for _, dir := range []string{t.dir, t.globalDir} {
			remotes, err := remotesIn(dir)
			if err != nil {
				return nil, err
			}
			if found, ok := remotes[e.Remote]; ok {
				return []tool{t}, e.take(found, t.dir, dir)
			}
			known = append(known, schema.SortedKeys(remotes)...)
		}
	}
	if e.Remote == "local" {
		return candidates, nil
	}
	return nil, fmt.Errorf("%s has no remote %q\nadd it with lxc remote add, or set LXD_CONF or INCUS_CONF (%s)",
		filepath.Join(candidates[0].dir, "config.yml"), e.Remote, schema.Suggest(e.Remote, slices.Compact(known)))
}

// take applies a remote that the configuration in definedIn has. userDir holds the user's own credentials.
func (e *endpoint) take(r remote, userDir, definedIn string) error {
	e.Address, e.Project = r.Address, cmp.Or(e.Project, r.Project)
	e.public, e.protocol = r.Public || r.Protocol == simplestreamsProtocol, r.Protocol
	if e.ServerCert == "" && e.Fingerprint == "" {
		e.ServerCert = existing(filepath.Join(definedIn, "servercerts", e.Remote+".crt"))
		e.authority = existing(filepath.Join(userDir, "clientcerts", e.Remote+".ca"), filepath.Join(userDir, "client.ca"))
	}
	switch {
	case e.Cert != "", r.AuthType == "", r.AuthType == api.AuthenticationMethodTLS, r.AuthType == api.AuthenticationMethodBearer:
	case r.AuthType == api.AuthenticationMethodOIDC:
		e.tokens = filepath.Join(userDir, "oidctokens", e.Remote+".json")
	default:
		return fmt.Errorf("the remote %q logs in with %s, which plan does not support\ngive the connection a trusted cert and key", e.Remote, r.AuthType)
	}
	return nil
}
