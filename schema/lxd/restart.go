package lxd

import (
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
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

// timingOf returns when a running instance gets a change of the setting at a path.
func timingOf(instance *schema.Resource, path schema.Path) timing {
	var known *row
	switch {
	case instance.Props["restartOnChange"] == true && slices.Contains([]string{"profiles", "config", "devices"}, path[0]):
		return byRestart
	case path[0] == "devices" && len(path) > 2 && slices.Contains(addressKeys, path[2]):
		return atNextStart
	case path[0] == "config" && len(path) == 1: // see [RestartOwedFact]
		return byRestart
	case path[0] == "config":
		known = keyIndex.find(path[1])
	}
	switch {
	case known == nil:
		return atOnce
	case instance.Props["type"] != VirtualMachine:
		return known.timing
	}
	return map[machineUse]timing{firmware: byRestart, takenAtStart: atNextStart}[known.machine]
}

// CallsForRestart reports whether a running instance waits for a restart after a change of the setting at a path.
func CallsForRestart(instance *schema.Resource, path schema.Path) bool {
	return timingOf(instance, path) != atOnce
}

// RestartsFor reports whether a plan restarts an instance that waits for a setting, unless its spec forbids that.
func RestartsFor(instance *schema.Resource, setting string) bool {
	path, err := schema.ParsePath(setting)
	return err != nil || timingOf(instance, path) == byRestart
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

// ChangedForGuest is [ChangedSettings] and the path of each new fixed address of a NIC that stays plugged in: the guest has to ask for that.
func ChangedForGuest(before, after schema.Props) []schema.Path {
	paths := ChangedSettings(before, after)
	machine := Machine{OtherNetworks: "bridge"}
	old, next := LayerOf(before).Devices, LayerOf(after).Devices
	for _, name := range schema.SortedKeys(next) {
		from, to := old[name], next[name]
		for _, option := range addressKeys {
			isNew := to[option] != from[option] && to[option] != "" && to[option] != "none"
			if isNew && !machine.Replugs(from, to) {
				paths = append(paths, schema.Path{"devices", name, option})
			}
		}
	}
	return paths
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
	pending = append(pending, cutOffNICs(overriding, facts[StartedFact], used)...)
	slices.Sort(pending)
	return slices.Compact(pending)
}

// cutOffNICs lists those whose kernel bridge was lost and made again while the instance ran. The strongest layer comes first.
func cutOffNICs(layers []schema.Props, started string, used []*schema.Record) (settings []string) {
	for _, record := range used {
		if record.Resource.Kind != bridgeKind || record.Facts[host.RemadeFact] <= started {
			continue
		}
		for i, layer := range layers {
			for name, device := range LayerOf(layer).Devices {
				if path := (schema.Path{"devices", name}); device["parent"] == record.Resource.Name && !overrides(layers[:i], path) {
					settings = append(settings, path.String())
				}
			}
		}
	}
	return settings
}

func overrides(layers []schema.Props, path schema.Path) bool {
	return slices.ContainsFunc(layers, func(layer schema.Props) bool {
		value := path[:min(len(path), 2)].Lookup(layer)
		return value != nil && value != ""
	})
}
