package executor

import (
	"github.com/plan/plan/executor/internal/decort"
	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/executor/internal/host"
	"github.com/plan/plan/executor/internal/lxd"
	"github.com/plan/plan/executor/internal/openstack"
)

// A registry holds the driver of each platform, by its name.
type registry map[string]driver.Connect

var platforms = registry{
	"decort":    decort.Connect,
	"host":      host.Connect,
	"lxd":       lxd.Connect,
	"openstack": openstack.Connect,
}
