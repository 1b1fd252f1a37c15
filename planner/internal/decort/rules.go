// Package decort holds the diff rules of the decort platform.
package decort

import "github.com/plan/plan/planner/internal/rules"

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{}
