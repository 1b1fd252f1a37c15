package lxd

import (
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// LXD does not say which settings a running instance has, so the driver records when they changed.
// The times are the server's own, and sort as text.
const (
	// StartedFact is when an instance was last started.
	StartedFact = "started"
	// ChangedFact, followed by a setting's path, is the latest start of an instance that was running when the setting changed.
	ChangedFact = "changed."
	// RestartOwedFact stands for a change to any setting, in a record of state format 1.
	RestartOwedFact = "restartOwed"
)

// startKeys are the keys, or the starts of them, that LXD accepts on a running container and applies only when it starts.
var startKeys = []string{
	"limits.kernel.", "linux.sysctl.", "nvidia.", "raw.idmap", "raw.lxc", "raw.seccomp", "security.idmap.", PrivilegedKey, "security.syscalls.",
}

// firmwareKeys are the same for a virtual machine.
var firmwareKeys = []string{"boot.mode", "security.csm", "security.secureboot"}

// CallsForRestart reports whether a running instance waits for a restart after a change of the setting at a path.
func CallsForRestart(instance *schema.Resource, path schema.Path) bool {
	if instance.Props["restartOnChange"] == true {
		return slices.Contains([]string{"profiles", "config", "devices"}, path[0])
	}
	keys := startKeys
	if instance.Props["type"] == VirtualMachine {
		keys = firmwareKeys
	}
	return path[0] == "config" && HasAnyPrefix(path[len(path)-1], keys)
}

// Effective returns the config and devices that an instance gets from the fields of its profiles, in order, and then its own.
func Effective(layers ...schema.Props) schema.Props {
	config, devices := schema.Props{}, schema.Props{}
	for _, layer := range layers {
		keys, _ := layer["config"].(schema.Props)
		for key, value := range keys {
			if text, _ := value.(string); text != "" {
				config[key] = Spell(key, text)
			}
		}
		named, _ := layer["devices"].(schema.Props)
		maps.Copy(devices, named)
	}
	maps.DeleteFunc(config, func(key string, value any) bool {
		return key == PrivilegedKey && value == "false" // the same as unset
	})
	return schema.Props{"config": config, "devices": devices}
}

// ChangedSettings lists the keys and devices that differ between two results of [Effective].
func ChangedSettings(before, after schema.Props) []schema.Path {
	var paths []schema.Path
	for _, change := range schema.Diff(before, after) {
		paths = append(paths, change.Path[:2])
	}
	return slices.CompactFunc(paths, slices.Equal)
}

func pendingSettings(instance *schema.Resource, status string, facts map[string]string, used []*schema.Record) []string {
	if status != Running && status != Frozen {
		return nil
	}
	var pending []string
	if facts[RestartOwedFact] != "" {
		pending = append(pending, "config")
	}
	add := func(changes map[string]string, overriding []schema.Props) {
		for fact, changed := range changes {
			setting, isChange := strings.CutPrefix(fact, ChangedFact)
			path, err := schema.ParsePath(setting)
			if !isChange || err != nil || changed < facts[StartedFact] {
				continue
			}
			if CallsForRestart(instance, path) && !overrides(overriding, path) {
				pending = append(pending, setting)
			}
		}
	}
	add(facts, nil)
	overriding := []schema.Props{instance.Props}
	for _, name := range slices.Backward(schema.Texts(instance.Props, "profiles")) {
		for _, record := range used {
			if record.Resource.Kind == ProfileKind && record.Resource.Name == name {
				add(record.Facts, overriding)
				overriding = append(overriding, record.Resource.Props)
			}
		}
	}
	slices.Sort(pending)
	return slices.Compact(pending)
}

func overrides(layers []schema.Props, path schema.Path) bool {
	return slices.ContainsFunc(layers, func(layer schema.Props) bool {
		value := path.Lookup(layer)
		return value != nil && value != ""
	})
}
