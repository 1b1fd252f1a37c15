package lxd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// acceptedFact lists, a line each, what weakened an instance's confinement through its profiles when a plan last gave it those.
const acceptedFact = "fromProfiles"

// inheritedWeakenings lists the keys and devices that weaken an instance's confinement and are not its own.
func (o *object) inheritedWeakenings() []schema.Path {
	own := schema.PropsOf(o.writable)
	all := lxd.Effective(schema.PropsOf(writable{Config: o.ExpandedConfig, Devices: o.ExpandedDevices}))
	return slices.DeleteFunc(lxd.Weakenings(all), func(path schema.Path) bool { return path[:2].Lookup(own) != nil })
}

// newWeakenings lists the inherited ones that have come since then.
func (o *object) newWeakenings(t *driver.Target) []schema.Path {
	accepted, known := t.Facts[acceptedFact]
	if !known {
		return nil
	}
	return slices.DeleteFunc(o.inheritedWeakenings(), func(path schema.Path) bool {
		return slices.Contains(strings.Split(accepted, "\n"), path.String())
	})
}

// acceptProfiles records what an instance gets from its profiles, after a step that chose them.
func (a *act) acceptProfiles(o *object, observed *driver.Observation) {
	takesOver := a.Action.Verb == schema.Adopt && a.Phase.MayBeUnmarked()
	chose := a.Action.Verb == schema.Create || a.Action.Verb == schema.Migrate || takesOver || schema.Path{"profiles"}.Overlaps(a.Action.Changes)
	if o == nil || !chose {
		return
	}
	var lines []string
	for _, path := range o.inheritedWeakenings() {
		lines = append(lines, path.String())
	}
	observed.Facts[acceptedFact], observed.Unconfined = cmp.Or(strings.Join(lines, "\n"), "nothing"), nil
}
