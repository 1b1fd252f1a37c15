package lxd

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// The cost of a change also depends on settings that no spec has, so the driver records those that can matter.
const (
	// UnlistedFact holds a [Layer]: what an instance or a profile has besides what its spec lists.
	UnlistedFact = "unlisted"
	// OutsideFact holds a Layer for each of an instance's profiles that is not the stack's, by name.
	OutsideFact = "outsideProfiles"
	// UsersFact is the number of instances that have a profile.
	UsersFact = "users"
)

// otherName stands for any key or option that plan does not know. Its name may be free text.
const otherName = "another setting"

// Published returns what may matter of the layer of a profile or an instance, with a stand-in for each private value.
func (l Layer) Published(owner string, public func(schema.Path) bool) Layer {
	private := "(private to " + owner + ")" // it equals no value of another layer
	published := Layer{Config: map[string]string{}, Devices: map[string]Device{}}
	for name, value := range l.Config {
		switch known := keyIndex.find(name); {
		case known == nil:
			published.Config[otherName] = private
		case known.rule == nil && known.machine != firmware:
		case public(schema.Path{"config", name}):
			published.Config[name] = value
		default:
			published.Config[name] = private
		}
	}
	for name, device := range l.Devices {
		kept := Device{}
		for option, value := range device {
			isPublic := (device.isNIC() || device.isRoot() || device["type"] == "proxy" || strings.HasPrefix(option, "limits.")) && public(schema.Path{"devices", name, option})
			tellsKind := option == "type" || option == "path" && value == "/" || option == "source" && slices.Contains(memoryDisks, value)
			switch {
			case isPublic || tellsKind:
				kept[option] = value
			case optionIndex[option] != nil:
				kept[option] = private
			default:
				kept[otherName] = private
			}
		}
		published.Devices[name] = kept
	}
	return published
}

// Without returns the layer without what another lists. Of a device that both have, the type is left out too.
func (l Layer) Without(listed schema.Props) Layer {
	rest := Layer{Config: maps.Clone(l.Config), Devices: map[string]Device{}}
	for name := range members(listed["config"]) {
		delete(rest.Config, name)
	}
	for name, device := range l.Devices {
		device = maps.Clone(device)
		for option := range members(members(listed["devices"])[name]) {
			delete(device, option)
		}
		if len(device) > 0 {
			rest.Devices[name] = device
		}
	}
	return rest
}

// FactOf returns the fact that holds a value; "" if there is nothing in it.
func FactOf(value any) (string, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if string(text) == "{}" {
		return "", err
	}
	return string(text), err
}

// OutsideProfile returns a profile that is not the stack's, as it was last seen from an instance with these facts.
func OutsideProfile(name string, facts map[string]string) Layer {
	var observed map[string]Layer
	err := json.Unmarshal([]byte(facts[OutsideFact]), &observed)
	if layer, wasObserved := observed[name]; wasObserved && err == nil {
		return layer
	}
	return Layer{Unknown: "the profile " + name}
}

// Whole returns an object's layer before and after a change of its listed fields, with what its facts say that it has besides.
func Whole(before, after schema.Props, facts map[string]string) (old, next Layer) {
	var unlisted Layer
	if facts[UnlistedFact] != "" && json.Unmarshal([]byte(facts[UnlistedFact]), &unlisted) != nil {
		return Layer{Unknown: "what it has now"}, LayerOf(after)
	}
	old = unlisted.under(before)
	for name := range members(before["devices"]) {
		if members(after["devices"])[name] == nil {
			delete(unlisted.Devices, name) // it goes whole
		}
		for option := range members(members(before["devices"])[name]) {
			if members(members(after["devices"])[name])[option] == nil {
				delete(unlisted.Devices[name], option)
			}
		}
	}
	return old, unlisted.Without(schema.Props{"config": before["config"]}).under(after)
}

// under returns the layer of an object that has the listed fields, and this layer's settings besides.
func (l Layer) under(listed schema.Props) Layer {
	whole, rest := LayerOf(listed), l.Without(listed)
	maps.Copy(whole.Config, rest.Config)
	for name, options := range rest.Devices {
		device, unlistedType := whole.Devices[name], l.Devices[name]["type"]
		switch {
		case device == nil && unlistedType != "":
			whole.Devices[name] = options
		case device != nil && (unlistedType == "" || unlistedType == device["type"]):
			maps.Copy(device, options)
		}
	}
	return whole
}
