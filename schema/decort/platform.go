// Package decort defines the kinds of the decort platform.
package decort

import "github.com/plan/plan/schema"

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{Name: "decort"}
