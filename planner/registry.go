package planner

import (
	"sync"

	"github.com/plan/plan/planner/internal/decort"
	"github.com/plan/plan/planner/internal/host"
	"github.com/plan/plan/planner/internal/lxd"
	"github.com/plan/plan/planner/internal/openstack"
	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema/kinds"
)

// ownRules holds, by platform and kind, the rules that a kind's declaration cannot give. Most kinds have none.
var ownRules = map[string]map[string]rules.Kind{
	"decort":    decort.Kinds,
	"host":      host.Kinds,
	"lxd":       lxd.Kinds,
	"openstack": openstack.Kinds,
}

var allRules = sync.OnceValue(func() map[string]*rules.Kind {
	all := map[string]*rules.Kind{}
	for _, platform := range kinds.Platforms() {
		for _, kind := range platform.Kinds {
			all[kind.Name] = rules.For(kind, ownRules[platform.Name][kind.Name])
		}
	}
	return all
})

func rulesOf(kind string) *rules.Kind { return allRules()[kind] }
