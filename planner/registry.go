package planner

import (
	"github.com/plan/plan/planner/internal/decort"
	"github.com/plan/plan/planner/internal/host"
	"github.com/plan/plan/planner/internal/lxd"
	"github.com/plan/plan/planner/internal/openstack"
	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
)

var platforms = map[string]map[string]*rules.Kind{
	"decort":    decort.Kinds,
	"host":      host.Kinds,
	"lxd":       lxd.Kinds,
	"openstack": openstack.Kinds,
}

func rulesOf(kind string) *rules.Kind { return platforms[schema.PlatformOf(kind)][kind] }
