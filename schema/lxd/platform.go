// Package lxd defines the kinds of the lxd platform.
package lxd

import (
	_ "embed" // the CUE definitions
	"strings"

	"github.com/plan/plan/schema"
)

// The names of the kinds.
const (
	InstanceKind = "lxd.instance"
	NetworkKind  = "lxd.network"
	ProfileKind  = "lxd.profile"

	bridgeKind = "host.bridge"
)

// Rename is the verb that gives an instance or a profile another name.
const Rename schema.Verb = "rename"

var (
	//go:embed connection.cue
	connectionCUE string
	//go:embed instance.cue
	instanceCUE string
	//go:embed network.cue
	networkCUE string
	//go:embed profile.cue
	profileCUE string
)

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{
	Name:            "lxd",
	Connection:      &schema.Definition{CUE: connectionCUE},
	CheckConnection: checkConnection,
	CheckModel:      checkModel,
	Kinds: []*schema.Kind{{
		Name:       InstanceKind,
		Definition: &schema.Definition{CUE: instanceCUE},
		HoldsData:  true,
		Migrates:   true,
		Verbs:      []schema.Verb{Rename},
		NewProps:   func() any { return new(Instance) },
		Normalize:  normalizeInstance,
		Check:      checkInstance,
		Keys:       configKeys(instanceBooleans, instanceKeys),
		Uses:       instanceUses,
	}, {
		Name:       NetworkKind,
		Definition: &schema.Definition{CUE: networkCUE},
		NewProps:   func() any { return new(Network) },
		Normalize:  normalizeSettings,
		Check:      checkNetwork,
		Keys:       configKeys(networkBooleans, networkKeys),
		Uses:       networkUses,
		Predict:    predictNetwork,
	}, {
		Name:       ProfileKind,
		Definition: &schema.Definition{CUE: profileCUE},
		Verbs:      []schema.Verb{Rename},
		NewProps:   func() any { return new(Settings) },
		Normalize:  normalizeProfile,
		Check:      checkProfile,
		Keys:       configKeys(instanceBooleans, instanceKeys),
		Uses:       deviceUses,
		Predict:    predictID,
	}},
}

// predictID gives the name as the id, since LXD has no other for a profile or a network.
func predictID(r *schema.Resource) map[string]string {
	outputs := map[string]string{}
	if schema.Known(r.Name) {
		outputs["id"] = r.Name
	}
	return outputs
}

// alphanumeric reports whether text is made of ASCII letters, digits and the extra characters.
func alphanumeric(text, extra string) bool {
	for _, c := range text {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune(extra, c) {
			return false
		}
	}
	return true
}
