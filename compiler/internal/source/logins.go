package source

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"cuelabs.dev/go/oci/ociregistry/ociauth"

	"github.com/plan/plan/schema/maxsize"
)

// storedLogins are the logins to registries that can be had by reading a variable or a file.
type storedLogins struct{}

// EntryForRegistry implements [ociauth.Config].
func (storedLogins) EntryForRegistry(host string) (ociauth.ConfigEntry, error) {
	for _, find := range []func(string) (ociauth.ConfigEntry, error){variableLogin, cueLogin, dockerLogin} {
		if login, err := find(host); err != nil || login != (ociauth.ConfigEntry{}) {
			return login, err
		}
	}
	return ociauth.ConfigEntry{}, nil
}

// variableLogin reads the variable alone, since a helper that a file names for the host would hide it.
func variableLogin(host string) (ociauth.ConfigEntry, error) {
	return dockerLoginIn([]string{"DOCKER_AUTH_CONFIG=" + os.Getenv("DOCKER_AUTH_CONFIG")}, host)
}

func dockerLogin(host string) (ociauth.ConfigEntry, error) { return dockerLoginIn(os.Environ(), host) }

func dockerLoginIn(environment []string, host string) (ociauth.ConfigEntry, error) {
	noHelper := func(_, _ string) (ociauth.ConfigEntry, error) {
		return ociauth.ConfigEntry{}, ociauth.ErrHelperNotFound
	}
	config, err := ociauth.LoadWithEnv(noHelper, environment)
	if err != nil {
		return ociauth.ConfigEntry{}, err
	}
	login, err := config.EntryForRegistry(host)
	if errors.Is(err, ociauth.ErrHelperNotFound) {
		return ociauth.ConfigEntry{}, nil // a public module needs no login
	}
	return login, err
}

// cueLogin returns the token that "cue login" saved, unless it has expired: renewing it would use up the saved refresh token.
func cueLogin(host string) (none ociauth.ConfigEntry, _ error) {
	folder, err := cueFolder("CUE_CONFIG_DIR", os.UserConfigDir)
	if err != nil {
		return none, nil //nolint:nilerr // whoever has no home folder has no saved login
	}
	path := filepath.Join(folder, "logins.json")
	data, err := maxsize.Settings.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	if err != nil {
		return none, err
	}
	var saved struct {
		Registries map[string]struct {
			AccessToken string    `json:"access_token"`
			Expiry      time.Time `json:"expiry"`
		} `json:"registries"`
	}
	if json.Unmarshal(data, &saved) != nil { // its error may quote a token
		return none, fmt.Errorf("%s is damaged: remove it, and run \"cue login %s\"", path, host)
	}
	login := saved.Registries[host]
	if expired := !login.Expiry.IsZero() && login.Expiry.Before(time.Now()); expired {
		return none, nil
	}
	return ociauth.ConfigEntry{AccessToken: login.AccessToken}, nil
}
