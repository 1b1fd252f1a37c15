package lxd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/canonical/lxd/shared/units"

	"github.com/plan/plan/schema"
)

// MarkKey is the configuration key of the ownership mark.
const MarkKey = "user.plan.mark"

// Bookkeeping reports whether a configuration key is LXD's own note on one object. Another's value can keep an instance from starting.
func Bookkeeping(key string) bool { return HasAnyPrefix(key, []string{"volatile.", "image."}) }

// Spell returns the one spelling of a value of a configuration or device key.
func Spell(key, value string) string {
	switch {
	case !boolean(key):
		return value
	case IsTrue(value):
		return "true"
	case slices.Contains([]string{"false", "0", "no", "off"}, strings.ToLower(value)):
		return "false"
	}
	return value
}

// IsTrue reports whether a value is one of LXD's spellings of true.
func IsTrue(value string) bool {
	return slices.Contains([]string{"true", "1", "yes", "on"}, strings.ToLower(value))
}

// spellSettings gives the booleans among a resource's keys and devices their one spelling.
func spellSettings(r *schema.Resource, report schema.Report) {
	spellAll(r.Props["config"])
	refuseLiteralPassword(r, report)
	for _, device := range members(r.Props["devices"]) {
		spellAll(device)
	}
}

func spellAll(keys any) {
	values := members(keys)
	for key, value := range values {
		values[key] = Spell(key, schema.ScalarText(value))
	}
}

// members returns a struct's members, and none for any other value.
func members(value any) schema.Props {
	props, _ := value.(schema.Props)
	return props
}

func checkSettings(r *schema.Resource, report schema.Report) {
	for key := range members(r.Props["config"]) {
		checkConfigKey(key, text(r, "config", key), report)
	}
	checkDevices(r, report)
}

func checkConfigKey(key, value string, report schema.Report) {
	path := schema.Path{"config", key}
	nic, isAddress := strings.CutSuffix(strings.TrimPrefix(key, "volatile."), ".hwaddr")
	switch {
	case key == MarkKey:
		report.Error(path, "plan tells its objects from others by this key", "remove it")
	case Bookkeeping(key) && isAddress:
		report.Error(path, "LXD keeps this key for itself", fmt.Sprintf("remove it; to fix the address, set hwaddr on the device %s", nic))
	case Bookkeeping(key):
		report.Error(path, "LXD keeps this key for itself", "remove it, with every other key that starts with volatile. or image.")
	case key == MemoryKey || strings.HasPrefix(key, "limits.hugepages."):
		checkSize(path, value, report)
	}
	checkKey(path, key, value, report)
}

func checkKey(path schema.Path, key, value string, report schema.Report) {
	if key == "" {
		report.Error(path, "a key cannot be empty", "write the key out")
	}
	_, notSize := units.ParseByteSizeString(value)
	isSwapSize := key == "limits.memory.swap" && notSize == nil // Incus takes one
	switch spelled := Spell(key, value); {
	case !boolean(key) || isSwapSize || value == "" || spelled == "true" || spelled == "false":
	case slices.ContainsFunc(schema.Placeholders(value), func(part schema.Part) bool { return part.Secret == "" }):
		// It would be filled in after Spell, and so reach policy in any of LXD's spellings.
		report.Error(path, "a boolean cannot be a reference", "write true or false")
	case schema.Known(value):
		report.Error(path, fmt.Sprintf("%q is not a boolean", value), "write true or false")
	}
}

// text returns a string at a path of a resource's props, or "".
func text(r *schema.Resource, path ...string) string {
	value, _ := schema.Path(path).Lookup(r.Props).(string)
	return value
}
