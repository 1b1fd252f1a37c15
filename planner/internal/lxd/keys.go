package lxd

import (
	"cmp"
	"slices"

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
	disturbs := unplugsNIC(changes) || slices.ContainsFunc(changes, takesAway) || slices.ContainsFunc(changes, cutsNIC)
	switch {
	case slices.ContainsFunc(changes, func(change schema.Change) bool { return removedDevice(change) == "tpm" }):
		return schema.Destructive // LXD deletes the keys that it holds
	case mayRun && disturbs:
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
	pointsElsewhere := ok && change.From != nil && slices.Contains([]string{"source", "path", "pool", "listen", "connect"}, key)
	return removedDevice(change) != "" || pointsElsewhere
}

func changesAddress(changes []schema.Change) bool {
	return unplugsNIC(changes) || slices.ContainsFunc(changes, func(change schema.Change) bool {
		key, ok := deviceKey(change)
		return ok && (key == lxd.IPv4Key || key == lxd.IPv6Key)
	})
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
