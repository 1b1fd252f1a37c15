// Package host holds the diff rules of the host platform.
package host

import "github.com/plan/plan/planner/internal/rules"

// Kinds are the rules, by kind.
var Kinds = map[string]*rules.Kind{}
