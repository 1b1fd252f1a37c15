// Package host defines the kinds that live on the machine that runs exec.
package host

import "github.com/plan/plan/schema"

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{Name: "host", Kinds: []*schema.Kind{bridgeKind}, CheckModel: checkOverlaps}
