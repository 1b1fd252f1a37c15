package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
)

// The library's reader of these files is not used: it lays the user's secure.yaml
// over a clouds.yaml in the working folder, and drops the settings that it does not know.

// cloudFiles are the files whose entries may be combined, each list in the order of the search.
type cloudFiles struct {
	clouds, secure, public []string
	// spare are searched like secure, but only for an entry that has no credential of its own.
	spare []string
}

func filesNamed(stem string, folders ...string) (paths []string) {
	for _, folder := range folders {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			paths = append(paths, filepath.Join(folder, stem+extension))
		}
	}
	return paths
}

func filesIn(folders ...string) cloudFiles {
	return cloudFiles{clouds: filesNamed("clouds", folders...), secure: filesNamed("secure", folders...), public: filesNamed("clouds-public", folders...)}
}

// usersFiles returns the files that are the user's own, or that the user chose with a variable.
func usersFiles() cloudFiles {
	folders := []string{filepath.Join("/etc", "openstack")}
	home, _ := os.UserHomeDir() // without one the path is not absolute, and would lead into the working folder
	if config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")); filepath.IsAbs(config) {
		folders = slices.Insert(folders, 0, filepath.Join(config, "openstack"))
	}
	files := filesIn(folders...)
	if chosen := os.Getenv("OS_CLIENT_CONFIG_FILE"); chosen != "" {
		beside := filesIn(filepath.Dir(chosen))
		files = cloudFiles{clouds: []string{chosen}, secure: beside.secure, spare: files.secure, public: append(beside.public, files.public...)}
	}
	if chosen := os.Getenv("OS_CLIENT_SECURE_FILE"); chosen != "" {
		files.secure, files.spare = []string{chosen}, nil
	}
	return files
}

// readCloud returns a named cloud's settings. The working folder may be a checkout of someone else's pull
// request, so its files are never combined with the user's, and count only for a name that the user's lack.
func readCloud(name, region string, specHasCredential bool) (origin, error) {
	const trustTheFolder = "to combine that file with credentials from elsewhere, name it in OS_CLIENT_CONFIG_FILE"
	users := usersFiles()
	own, err := users.read(name, region)
	if err != nil || own["auth_url"] != "" {
		return origin{own, true}, err
	}
	missing := fmt.Errorf("no cloud %q with an auth_url can be read from %s\ncorrect the name, or name the file in OS_CLIENT_CONFIG_FILE", name, users.clouds[0])
	if os.Getenv("OS_CLIENT_CONFIG_FILE") != "" {
		return origin{}, missing
	}
	local, err := filesIn(".").read(name, region)
	switch {
	case err != nil:
		return origin{}, err
	case local["auth_url"] == "":
		return origin{}, missing
	case own != nil:
		return origin{}, fmt.Errorf("your own files have an entry for the cloud %q, but only the working folder's clouds.yaml gives its auth_url\n%s", name, trustTheFolder)
	case specHasCredential:
		return origin{}, fmt.Errorf("the connection's credential is not sent to the cloud %q, since only the working folder's clouds.yaml gives its auth_url\n%s", name, trustTheFolder)
	}
	return origin{settings: local}, nil
}

// read lays a cloud's secure entry over its plain one, and both over its profile. It returns nil if there is no entry.
func (f cloudFiles) read(name, region string) (settings, error) {
	plain, errPlain := findEntry(f.clouds, "clouds", name, region)
	secure, errSecure := findEntry(f.secure, "clouds", name, region)
	if err := cmp.Or(errPlain, errSecure); err != nil || plain == nil && secure == nil {
		return nil, err
	}
	entry := merged(plain, secure)
	if !entry.hasCredential() {
		spare, err := findEntry(f.spare, "clouds", name, region)
		if err != nil {
			return nil, err
		}
		entry = merged(entry, spare)
	}
	profileName := entry.first("profile", "cloud")
	if profileName == "" {
		return entry, nil
	}
	profile, err := findEntry(f.public, "public-clouds", profileName, cmp.Or(region, entry["region_name"]))
	if err == nil && profile == nil {
		err = fmt.Errorf("the cloud %q has the profile %q, which is not in %s\nadd it there, or write its settings in the cloud's entry", name, profileName, f.public[0])
	}
	return merged(profile, entry), err
}

func merged(layers ...settings) settings {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// findEntry returns the entry of the first file that has it, or nil.
func findEntry(paths []string, section, name, region string) (settings, error) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		// The machine's secure.yaml is often for root alone.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the cloud's settings: %w", err)
		}
		entry, err := decodeEntry(data, section, name, region)
		if err != nil {
			return nil, malformed(path, section, err)
		}
		if entry != nil {
			return entry, nil
		}
	}
	return nil, nil
}

// A mapping is one level of a YAML file, not yet decoded.
type mapping map[string]yaml.Node

// at returns the level under a key, which is nil if the key is missing.
func (m mapping) at(key string) (inner mapping, err error) {
	if node, present := m[key]; present {
		err = node.Decode(&inner)
	}
	return inner, err
}

func decodeEntry(data []byte, section, name, region string) (settings, error) {
	var file mapping
	if err := yaml.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	entries, err := file.at(section)
	if err != nil {
		return nil, err
	}
	entry, err := entries.at(name)
	if err != nil || entry == nil {
		return nil, err
	}
	common, err := entry.flatten()
	if err != nil {
		return nil, err
	}
	regional, err := entry.valuesFor(cmp.Or(region, common["region_name"]))
	return merged(common, regional), err
}

// flatten returns the text of each plain value as it was typed, with those of auth over the rest.
func (m mapping) flatten() (settings, error) {
	auth, err := m.at("auth")
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, level := range []mapping{m, auth} {
		for key, node := range level {
			if node.Alias != nil {
				node = *node.Alias
			}
			if node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null" {
				s.set(strings.ReplaceAll(key, "-", "_"), node.Value)
			}
		}
	}
	return s, nil
}

// valuesFor returns the settings that an entry's list of regions has for one of them.
func (m mapping) valuesFor(region string) (settings, error) {
	list, present := m["regions"]
	if !present {
		return nil, nil
	}
	var items []yaml.Node
	if err := list.Decode(&items); err != nil {
		return nil, err
	}
	for _, item := range items {
		if item.ShortTag() != "!!map" {
			continue // a bare name
		}
		var described struct {
			Name   string  `yaml:"name"`
			Values mapping `yaml:"values"`
		}
		if err := item.Decode(&described); err != nil {
			return nil, err
		}
		if described.Name == region {
			return described.Values.flatten()
		}
	}
	return nil, nil
}

// malformed keeps only the line of the parser's error, whose words may quote a password.
func malformed(path, section string, err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = mismatch.Errors[0]
	}
	var line int
	if _, noLine := fmt.Sscanf(text, "line %d:", &line); noLine == nil {
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return fmt.Errorf("%s: not valid YAML with a map of entries under %q\ncheck the indentation, look for a repeated key, and put passwords in quotes", path, section)
}
