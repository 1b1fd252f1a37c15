package lxd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// MarkKey is the configuration key of the ownership mark.
const MarkKey = "user.plan.mark"

// Settings are the fields that instances, profiles and networks treat alike. A network has no devices.
type Settings struct {
	Config      map[string]string            `json:"config,omitempty"`
	Devices     map[string]map[string]string `json:"devices,omitempty"`
	Description string                       `json:"description,omitzero"`
}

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

func normalizeSettings(r *schema.Resource, report schema.Report) {
	config := r.Props["config"]
	if list, ok := config.([]any); ok {
		config = structOfEntries(list, report)
	}
	devices, _ := r.Props["devices"].(schema.Props)
	spelled := make(schema.Props, len(devices))
	for name, device := range devices {
		spelled[name] = spellAll(device)
	}
	r.Props["config"], r.Props["devices"] = spellAll(config), spelled
	for _, field := range []string{"config", "devices", "description"} {
		if value := r.Props[field]; schema.Empty(value) || value == "" {
			delete(r.Props, field)
		}
	}
}

func structOfEntries(list []any, report schema.Report) schema.Props {
	config := make(schema.Props, len(list))
	for i, item := range list {
		entry, _ := item.(schema.Props)
		key, _ := entry["key"].(string)
		if _, repeated := config[key]; repeated {
			report.Error(schema.Path{"config", strconv.Itoa(i)}, fmt.Sprintf("the key %q is given twice", key), "keep one of them")
		}
		config[key] = entry["value"]
	}
	return config
}

// spellAll turns the values of a struct into LXD's strings.
func spellAll(value any) schema.Props {
	values, _ := value.(schema.Props)
	spelled := make(schema.Props, len(values))
	for key, value := range values {
		var text string
		switch v := value.(type) {
		case string:
			text = v
		case float64:
			text = strconv.FormatFloat(v, 'f', -1, 64)
		case bool:
			text = strconv.FormatBool(v)
		}
		spelled[key] = Spell(key, text)
	}
	return spelled
}

func checkSettings(s Settings, report schema.Report) {
	checkSizes(s, report)
	for key, value := range s.Config {
		path := schema.Path{"config", key}
		switch nic, isAddress := strings.CutSuffix(strings.TrimPrefix(key, "volatile."), ".hwaddr"); {
		case key == MarkKey:
			report.Error(path, "plan tells its objects from others by this key", "remove it")
		case Bookkeeping(key) && isAddress:
			report.Error(path, "LXD keeps this key for itself", fmt.Sprintf("remove it; to fix the address, set hwaddr on the device %s", nic))
		case Bookkeeping(key):
			report.Error(path, "LXD keeps this key for itself", "remove it, with every other key that starts with volatile. or image.")
		}
		checkKey(path, key, value, report)
	}
	for name, device := range s.Devices {
		if name == "" || !schema.Known(name) {
			report.Error(schema.Path{"devices", name}, "a device's name must be plain text", "write the name out")
		}
		for key, value := range device {
			checkKey(schema.Path{"devices", name, key}, key, value, report)
		}
		for _, key := range addressKeys {
			if text := device[key]; device["type"] == "nic" && schema.Known(text) {
				if _, err := staticAddresses(key, text); err != nil {
					report.Error(schema.Path{"devices", name, key}, err.Error(), `write the address that the NIC should get, or "none"`)
				}
			}
		}
	}
}

func checkKey(path schema.Path, key, value string, report schema.Report) {
	if key == "" || !schema.Known(key) {
		report.Error(path, "a key must be plain text", "write the key out; references and secrets go in values")
	}
	switch spelled := Spell(key, value); {
	case !boolean(key) || value == "" || spelled == "true" || spelled == "false":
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

// deviceUses lists the networks and bridges that a resource's NICs name.
func deviceUses(r *schema.Resource, connection schema.Connection) []schema.Use {
	devices, _ := r.Props["devices"].(schema.Props)
	var uses []schema.Use
	for _, name := range schema.SortedKeys(devices) {
		if text(r, "devices", name, "type") == "nic" {
			uses = append(uses, linkUses(r, connection, "devices", name)...)
		}
	}
	return uses
}

// linkUses lists what the keys network and parent name in the struct at a path.
func linkUses(r *schema.Resource, connection schema.Connection, at ...string) []schema.Use {
	var uses []schema.Use
	for _, key := range []string{"network", "parent"} {
		path := append(at[:len(at):len(at)], key)
		name := text(r, path...)
		if name == "" || !schema.Known(name) {
			continue
		}
		uses = append(uses, schema.Use{Kind: NetworkKind, Name: name, Path: path})
		if key == "parent" && placeOf(connection).local() {
			uses = append(uses, schema.Use{Kind: bridgeKind, Name: name, Path: path})
		}
	}
	return uses
}
