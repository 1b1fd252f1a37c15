// Package openstack defines the kinds of the openstack platform.
package openstack

import "github.com/plan/plan/schema"

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{Name: "openstack"}
