package executor

import (
	"github.com/plan/plan/executor/internal/decort"
	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/executor/internal/host"
	"github.com/plan/plan/executor/internal/lxd"
	"github.com/plan/plan/executor/internal/openstack"
)

var platforms = map[string]driver.Connect{
	"decort":    decort.Connect,
	"host":      host.Connect,
	"lxd":       lxd.Connect,
	"openstack": openstack.Connect,
}
