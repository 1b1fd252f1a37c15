package lxd

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

func isNIC(device any) bool { return schema.Path{"type"}.Lookup(device) == "nic" }

// deviceKey returns the key that a change is about, "" if it is about a whole device.
func deviceKey(change schema.Change) (key string, ok bool) {
	if len(change.Path) > 2 {
		key = change.Path[2]
	}
	return key, change.Field() == "devices"
}

// unplugsNIC reports whether changes take a running instance off a network.
func unplugsNIC(changes []schema.Change) bool {
	return slices.ContainsFunc(changes, func(change schema.Change) bool {
		key, ok := deviceKey(change)
		return ok && (isNIC(change.From) || slices.Contains([]string{"network", "parent", "nictype", "hwaddr"}, key))
	})
}

// updateImpact returns what changes cost an instance, or the instances of a profile.
func updateImpact(changes []schema.Change, mayRun bool) schema.Impact {
	switch {
	case slices.ContainsFunc(changes, func(change schema.Change) bool { return removedDevice(change) == "tpm" }):
		return schema.Destructive // LXD deletes the keys that it holds
	case mayRun && (unplugsNIC(changes) || slices.ContainsFunc(changes, takesAway) || slices.ContainsFunc(changes, cutsNIC)):
		return schema.Disruptive
	}
	return schema.Safe
}

// removedDevice returns the type of the device that a change removes, or "".
func removedDevice(change schema.Change) string {
	key, ok := deviceKey(change)
	from := change.From
	if key != "type" {
		from = schema.Path{"type"}.Lookup(from)
	}
	if kind, _ := from.(string); ok && kind != "none" {
		return kind
	}
	return ""
}

// takesAway reports whether a change removes a device, points one elsewhere, or drops a profile, which may hold devices.
func takesAway(change schema.Change) bool {
	if change.Field() == "profiles" {
		return rules.Drops(change)
	}
	key, ok := deviceKey(change)
	return removedDevice(change) != "" || ok && change.From != nil && slices.Contains([]string{"source", "path", "pool", "listen", "connect"}, key)
}

func changesAddress(changes []schema.Change) bool {
	return unplugsNIC(changes) || slices.ContainsFunc(changes, func(change schema.Change) bool {
		key, ok := deviceKey(change)
		return ok && (key == lxd.IPv4Key || key == lxd.IPv6Key)
	})
}

// configKeys returns the changed configuration keys that start with one of the prefixes.
func configKeys(changes []schema.Change, prefixes ...string) []string {
	var keys []string
	for _, change := range changes {
		key := change.Path[len(change.Path)-1]
		if change.Field() == "config" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// refusedWhileRunning returns the path of a change that LXD does not make to a running virtual machine, or nil.
func (c *course) refusedWhileRunning(changes []schema.Change) schema.Path {
	if c.text("type") != lxd.VirtualMachine {
		return nil
	}
	if keys := configKeys(changes, "agent.nic_config", "limits.cpu.pin_strategy", "limits.max_bus_ports", "limits.memory.hugepages",
		"migration.stateful", "raw.idmap", "raw.qemu", "security.sev"); len(keys) > 0 {
		return schema.Path{"config", keys[0]}
	}
	memory := schema.Path{"config", "limits.memory"}
	for _, change := range changes {
		// Memory can shrink, and grow back only up to what the machine booted with.
		if from, to := size(change.From), size(change.To); slices.Equal(change.Path, memory) && (from == 0 || to == 0 || to > from) {
			return memory
		}
	}
	return nil
}

// size returns the bytes of one of LXD's sizes, such as "2GiB", or 0.
func size(value any) float64 {
	text, _ := value.(string)
	parts := regexp.MustCompile(`^(\d+)(?:([kKMGTPE])(i?))?B?$`).FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	bytes, _ := strconv.ParseFloat(parts[1], 64)
	step := 1000.0
	if parts[3] != "" {
		step = 1024
	}
	for range strings.Index(" KMGTPE", strings.ToUpper(parts[2])) {
		bytes *= step
	}
	return bytes
}

// instanceClaims lists the static addresses of an instance's NICs.
func instanceClaims(r *schema.Resource) []string {
	devices, _ := r.Props["devices"].(schema.Props)
	var claims []string
	for _, name := range schema.SortedKeys(devices) {
		value := func(key string) string {
			text, _ := schema.Path{name, key}.Lookup(devices).(string)
			return text
		}
		for _, address := range []string{value(lxd.IPv4Key), value(lxd.IPv6Key)} {
			if address != "" && address != "none" {
				claims = append(claims, address+" on "+cmp.Or(value("network"), value("parent")))
			}
		}
	}
	return claims
}
