package lxd

import (
	"maps"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// unlistedSettings returns the devices and the limits that an instance or a profile got from elsewhere than its spec.
func unlistedSettings(have *rules.Object) schema.Props {
	if have.Facts[lxd.UnlistedFact] == "" {
		return nil
	}
	whole, _ := lxd.Whole(have.Fields, have.Fields, have.Facts)
	rest := whole.Without(have.Fields)
	maps.DeleteFunc(rest.Config, func(key, _ string) bool { return key != lxd.CPUKey && key != lxd.MemoryKey })
	return schema.PropsOf(rest)
}
