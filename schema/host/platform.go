// Package host defines the kinds of the host platform.
package host

import "github.com/plan/plan/schema"

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{Name: "host"}
