package lxd

import (
	"maps"
	"slices"

	"github.com/plan/plan/schema"
)

// A Device is its options, without those that are unset.
type Device map[string]string

// A Layer is the keys and devices of one profile, or an instance's own.
type Layer struct {
	Config  map[string]string `json:"config,omitempty"`
	Devices map[string]Device `json:"devices,omitempty"`
	// Unknown names a layer that may hold anything.
	Unknown string `json:"-"`
}

// Layers are what an instance gets: its profiles in order, and then its own settings. A later layer hides an earlier one.
type Layers []Layer

// LayerOf reads the fields of a profile or an instance.
func LayerOf(fields schema.Props) Layer {
	layer := Layer{Config: textsOf(fields["config"]), Devices: map[string]Device{}}
	for name, options := range members(fields["devices"]) {
		if device := textsOf(options); len(device) > 0 {
			layer.Devices[name] = device
		}
	}
	return layer
}

func textsOf(keys any) map[string]string {
	texts := map[string]string{}
	for key, value := range members(keys) {
		if text, _ := value.(string); text != "" {
			texts[key] = Spell(key, text)
		}
	}
	return texts
}

// key returns the topmost value of a key that is known, and the unknown layers that may hide it.
func (ls Layers) key(name string) (value string, hiding []string) {
	for _, layer := range slices.Backward(ls) {
		if layer.Unknown != "" {
			hiding = append(hiding, layer.Unknown)
		} else if layer.Config[name] != "" {
			return layer.Config[name], hiding
		}
	}
	return "", hiding
}

// device is the same for a device. It is nil where there is none, or one of the type none.
func (ls Layers) device(name string) (device Device, hiding []string) {
	for _, layer := range slices.Backward(ls) {
		switch device := layer.Devices[name]; {
		case layer.Unknown != "":
			hiding = append(hiding, layer.Unknown)
		case device["type"] == "none":
			return nil, hiding
		case device != nil:
			return device, hiding
		}
	}
	return nil, hiding
}

// names lists the keys and the devices of any layer.
func (ls Layers) names() (keys, devices []string) {
	var all Layer
	all.Config, all.Devices = map[string]string{}, map[string]Device{}
	for _, layer := range ls {
		maps.Copy(all.Config, layer.Config)
		maps.Copy(all.Devices, layer.Devices)
	}
	return schema.SortedKeys(all.Config), schema.SortedKeys(all.Devices)
}

// unknown lists the layers that may hold anything.
func (ls Layers) unknown() []string {
	_, all := ls.key("")
	return all
}

// first returns the first device by name that is wanted, and whether no unknown layer may change the answer.
func (ls Layers) first(wanted func(Device) bool) (name string, device Device, sure bool) {
	_, names := ls.names()
	for _, name := range names {
		if device, hiding := ls.device(name); wanted(device) {
			return name, device, len(hiding) == 0
		}
	}
	return "", nil, len(ls.unknown()) == 0
}

// Key returns the value of a key, as far as it is known.
func (ls Layers) Key(name string) string {
	value, _ := ls.key(name)
	return value
}

// Root returns the root disk as far as it is known, or nil.
func (ls Layers) Root() Device {
	_, root, _ := ls.first(Device.isRoot)
	return root
}

// NICs returns the NICs that are known, by name, and whether there can be no others.
func (ls Layers) NICs() (nics map[string]Device, areAll bool) {
	nics = map[string]Device{}
	_, names := ls.names()
	for _, name := range names {
		if device, _ := ls.device(name); device.isNIC() {
			nics[name] = device
		}
	}
	return nics, len(ls.unknown()) == 0
}

func (d Device) isNIC() bool { return d["type"] == "nic" }

func (d Device) isRoot() bool { return d["type"] == "disk" && d["path"] == "/" && d["source"] == "" }

// RootFault returns the cause and the next step if LXD is sure to refuse what a change does to the root disk of an instance.
func RootFault(instance string, before, after Layers) (path schema.Path, cause, hint string) {
	oldName, old, oldIsSure := before.first(Device.isRoot)
	name, root, isSure := after.first(Device.isRoot)
	from, to := old["pool"], root["pool"]
	readable := schema.Known(from+to) && !schema.Withheld(from)
	switch {
	case old == nil || !oldIsSure || !isSure || !readable || from == to:
		return nil, "", ""
	case root == nil:
		return schema.Path{"devices", oldName}, instance + " would be left without a root disk", "keep this device, or give the instance another on the pool " + from
	}
	return schema.Path{"devices", name, "pool"}, "the root disk of " + instance + " is on the pool " + from + ", and no update moves it to " + to,
		"stop it, run  lxc move " + instance + " --storage " + to + "  and compile with --live; or give it that root disk of its own and use --replace, which loses its data"
}
