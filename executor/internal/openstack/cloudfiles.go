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

	"github.com/plan/plan/schema/maxsize"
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
	home, _ := os.UserHomeDir() // without one the path is not absolute, and would lead into the working folder
	shared := filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"))
	var folders []string
	for _, config := range slices.Concat([]string{os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")}, shared, []string{"/etc"}) {
		if filepath.IsAbs(config) {
			folders = append(folders, filepath.Join(config, "openstack"))
		}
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

// An entry is what the files say of one cloud.
type entry struct {
	settings
	regions []regionEntry
}

// A regionEntry holds the settings that differ in one region.
type regionEntry struct {
	name   string
	values settings
}

// over lays an entry over another. Its list of regions takes the place of the other's.
func (e entry) over(below entry) entry {
	if e.regions == nil {
		e.regions = below.regions
	}
	return entry{merged(below.settings, e.settings), e.regions}
}

// in returns the settings for a region, which by default is the entry's own, or else the first that it lists.
// Their region_name is empty unless the files know that region.
func (e entry) in(region string) settings {
	names := e.list("region_name")
	for _, r := range e.regions {
		names = append(names, r.name)
	}
	region = cmp.Or(region, cmp.Or(names...))
	s := merged(e.settings)
	for _, r := range e.regions {
		if r.name == region {
			maps.Copy(s, r.values)
		}
	}
	delete(s, "region_name")
	if slices.Contains(names, region) {
		s.set("region_name", region)
	}
	return s
}

// read lays a cloud's secure entry over its plain one, and both over its profile. It returns nil if there is no entry.
func (f cloudFiles) read(name, region string) (settings, error) {
	plain, errPlain := findEntry(f.clouds, "clouds", name)
	secure, errSecure := findEntry(f.secure, "clouds", name)
	if err := cmp.Or(errPlain, errSecure); err != nil || plain.settings == nil && secure.settings == nil {
		return nil, err
	}
	cloud := secure.over(plain)
	if !cloud.in(region).hasCredential() {
		spare, err := findEntry(f.spare, "clouds", name)
		if err != nil {
			return nil, err
		}
		cloud = spare.over(cloud)
	}
	profileName := cloud.first("profile", "cloud")
	if profileName == "" {
		return cloud.in(region), nil
	}
	profile, err := findEntry(f.public, "public-clouds", profileName)
	s := cloud.over(profile).in(region)
	if err == nil && profile.settings == nil && s["auth_url"] == "" {
		err = fmt.Errorf("the cloud %q has the profile %q, which is not in %s\nadd it there, or write the auth_url in the cloud's entry", name, profileName, f.public[0])
	}
	return s, err
}

func merged(layers ...settings) settings {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// findEntry returns the entry of the first file that has it. If none has, its settings are nil.
func findEntry(paths []string, section, name string) (entry, error) {
	for _, path := range paths {
		data, err := maxsize.Settings.ReadFile(path)
		// The machine's secure.yaml is often for root alone.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return entry{}, fmt.Errorf("cannot read the cloud's settings: %w", err)
		}
		found, err := decodeEntry(data, section, name)
		if err != nil {
			return entry{}, malformed(path, section, err)
		}
		if found.settings != nil {
			return found, nil
		}
	}
	return entry{}, nil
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

func decodeEntry(data []byte, section, name string) (entry, error) {
	var file mapping
	if err := yaml.Unmarshal(data, &file); err != nil {
		return entry{}, err
	}
	entries, err := file.at(section)
	if err != nil {
		return entry{}, err
	}
	cloud, err := entries.at(name)
	if err != nil || cloud == nil {
		return entry{}, err
	}
	common, errCommon := cloud.flatten()
	regions, errRegions := cloud.regions()
	return entry{common, regions}, cmp.Or(errCommon, errRegions)
}

// flatten returns the text of each plain value, with those of auth over the rest.
func (m mapping) flatten() (settings, error) {
	auth, err := m.at("auth")
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, level := range []mapping{m, auth} {
		for key, node := range level {
			s.set(strings.ReplaceAll(key, "-", "_"), typedText(&node))
		}
	}
	return s, nil
}

// typedText returns a value as it was typed, and a list with commas between its values. It is "" for a map.
func typedText(node *yaml.Node) string {
	node = cmp.Or(node.Alias, node)
	switch node.ShortTag() {
	case "!!null":
		return ""
	case "!!seq":
		var values []string
		for _, item := range node.Content {
			values = append(values, cmp.Or(item.Alias, item).Value)
		}
		return strings.Join(values, ",")
	}
	return node.Value
}

func (m mapping) regions() (regions []regionEntry, err error) {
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
			regions = append(regions, regionEntry{name: typedText(&item)})
			continue
		}
		var described struct {
			Name   string  `yaml:"name"`
			Values mapping `yaml:"values"`
		}
		if err := item.Decode(&described); err != nil {
			return nil, err
		}
		values, err := described.Values.flatten()
		if err != nil {
			return nil, err
		}
		regions = append(regions, regionEntry{described.Name, values})
	}
	return regions, nil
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
