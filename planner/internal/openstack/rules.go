// Package openstack holds the diff rules of the openstack platform.
package openstack

import "github.com/plan/plan/planner/internal/rules"

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{}
