// Package lxd defines the kinds of the lxd platform.
package lxd

import "github.com/plan/plan/schema"

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{Name: "lxd"}
