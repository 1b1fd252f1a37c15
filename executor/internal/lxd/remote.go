package lxd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// An lxcRemote is one remote in the configuration of the lxc command.
type lxcRemote struct {
	Address  string `yaml:"addr"`
	AuthType string `yaml:"auth_type"`
	Project  string `yaml:"project"`
	Public   bool   `yaml:"public"`
}

// applyRemote fills in, from the lxc configuration, what a connection that names a remote leaves out.
func applyRemote(settings *lxd.Connection) error {
	var config struct {
		Remotes map[string]lxcRemote `yaml:"remotes"`
	}
	path := filepath.Join(lxcDir(), "config.yml")
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &config)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the lxc configuration %s: %w", path, err)
	}
	name := settings.Remote
	remote, found := config.Remotes[name]
	switch {
	case !found && name != "local":
		return fmt.Errorf("%s has no remote %q\nadd it with lxc remote add, or set LXD_CONF (%s)", path, name, schema.Suggest(name, schema.SortedKeys(config.Remotes)))
	case remote.Public:
		return fmt.Errorf("the remote %q only serves images\nname it in an instance's source, not in a connection", name)
	case remote.AuthType != "" && remote.AuthType != "tls" && settings.Cert == "":
		return fmt.Errorf("the remote %q logs in with %s, which plan does not support\ngive the connection a trusted cert and key", name, remote.AuthType)
	}
	settings.Address, settings.Project = remote.Address, cmp.Or(settings.Project, remote.Project)
	if settings.ServerCert == "" && settings.Fingerprint == "" {
		settings.ServerCert = cmp.Or(lxcFile(filepath.Join("servercerts", name+".crt")), lxcFile("client.ca"))
	}
	return nil
}

// lxcDir returns the folder in which lxc keeps its configuration.
func lxcDir() string {
	if dir := os.Getenv("LXD_CONF"); dir != "" {
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		// No configuration is found there. A relative path would find one in the working folder, which a pull request can write.
		home = string(filepath.Separator)
	}
	snap := filepath.Join(home, "snap", "lxd", "common", "config")
	if _, err := os.Stat(snap); err == nil {
		return snap
	}
	return filepath.Join(home, ".config", "lxc")
}

// lxcFile returns the path of a file of the lxc configuration, or "" if it is not there.
func lxcFile(name string) string {
	path := filepath.Join(lxcDir(), name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
