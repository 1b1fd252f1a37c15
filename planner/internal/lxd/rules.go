// Package lxd holds the diff rules of the lxd platform.
package lxd

import "github.com/plan/plan/planner/internal/rules"

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{}
