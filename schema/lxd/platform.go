// Package lxd defines the kinds of the lxd platform.
package lxd

import (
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

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{
	Name:            "lxd",
	Connection:      &schema.Definition{CUE: connectionCUE},
	CheckConnection: checkConnection,
	CheckModel:      checkModel,
	Kinds:           []*schema.Kind{instanceKind, networkKind, profileKind},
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
