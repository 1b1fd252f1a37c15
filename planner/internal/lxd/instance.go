package lxd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

func createInstance(r *rules.Request) []rules.Step {
	c := newCourse(r, lxd.Stopped)
	c.checkFreeze(r.Want.State)
	c.steps = append(c.steps, rules.Step{Verb: schema.Create, Impact: schema.Safe, Changes: r.Changes})
	c.reach(r.Want.State)
	return c.steps
}

func deleteInstance(r *rules.Request) []rules.Step {
	status := r.Have.Status
	if recorded := r.Have.Recorded; recorded != nil && recorded.State == schema.Present && status == lxd.Stopped {
		status = "" // its run state is not ours, so it may have been started since
	}
	c := newCourse(r, status)
	switch {
	case c.flag("stopToDelete"):
		c.stop(rules.Step{Reason: "LXD deletes only a stopped instance"})
	case !c.may(lxd.Stopped):
		r.Report.Error(schema.Path{"stopToDelete"}, "the instance is "+status+", and stopToDelete is false",
			`apply state: "stopped" or stopToDelete: true first`)
	}
	step := rules.Step{Verb: schema.Delete, Impact: schema.Destructive}
	if status == lxd.Stopped && !r.Have.Unsure {
		step.From = []string{lxd.Stopped, lxd.Broken} // or else the plan lacks a stop
	}
	return append(c.steps, step)
}

func updateInstance(r *rules.Request) []rules.Step {
	c := newCourse(r, r.Have.Status)
	goal := r.Want.State
	if goal == schema.Present && len(r.Have.Attempts) > 0 {
		goal = cmp.Or(r.Have.Facts[lxd.RestoreFact], goal)
	}
	c.checkFreeze(r.Want.State)
	renamed, retargeted := r.Take("name"), r.Take("target")
	if r.Have.Unsure && r.Have.Recorded == nil && schema.Empty(r.Want.Props["profiles"]) && r.Have.Fields["profiles"] == nil {
		// No profiles differs from unknown profiles, though both are empty.
		r.Changes = append(r.Changes, schema.Change{Path: schema.Path{"profiles"}, To: []any{}})
	}
	c.readdressed, c.backlog = r.Migrating || changesAddress(r.Changes), backlogOf(r)
	var inherited []schema.Path
	c.needsStop, inherited = refusedWhileRunning(r)
	c.checkProfileChanges(inherited)
	staysPut, mustRun := len(retargeted) == 0 && !r.Migrating, goal == lxd.Running || goal == lxd.Frozen
	if member := r.Have.Facts[lxd.EvacuatedFact]; member != "" && staysPut && c.surely(lxd.Stopped) && mustRun {
		c.Report.Warn(nil, "stays stopped while its cluster member, "+member+", is evacuated", "lxc cluster restore "+member+" starts it")
		goal = schema.Present
	}

	if r.Migrating {
		c.migrate(rules.Step{}, true)
	}
	if len(retargeted) > 0 {
		c.migrate(rules.Step{Part: "target", Changes: retargeted}, false)
	}
	if c.ephemeral {
		c.update() // it may be the change that lets the instance survive a stop
	}
	if goal == lxd.Stopped {
		c.stop(rules.Step{})
		c.remake()
	}
	if len(renamed) > 0 {
		c.pause("renamed", schema.Path{"name"}, false)
		c.steps = append(c.steps, rules.Step{Verb: lxd.Rename, Impact: schema.Safe, Changes: renamed})
	}
	c.update()
	if goal == lxd.Running {
		c.add(unfreeze, rules.Step{})
	}
	c.restart()
	c.reach(goal)
	return c.steps
}

// remake follows the stop of an ephemeral instance: the spec asks for a stopped one, and LXD has left none.
func (c *course) remake() {
	last := len(c.steps) - 1
	if last < 0 || c.steps[last].Impact != schema.Destructive {
		return
	}
	if c.Want.Props["source"] == nil {
		c.Report.Error(schema.Path{"state"}, "stopping would delete the ephemeral instance, and it has no source to be made anew from",
			`set ephemeral: false, or state: "absent"`)
	}
	c.steps = append(c.steps, rules.Step{
		Verb: schema.Create, Impact: schema.Safe, Reason: "a new, stopped instance takes the place of the ephemeral one",
		Conditional: c.steps[last].Conditional, Unsettles: []string{"id"},
	})
}

// migrate moves the instance to another server, or else to another member of its cluster.
func (c *course) migrate(step rules.Step, toServer bool) {
	step.Verb, step.Impact = schema.Migrate, schema.Disruptive
	step.Details = map[string]string{"migration": c.text("migration")}
	if toServer {
		step.Details = schema.Amend(step.Details, map[string]string{lxd.CopiedDetail: strings.Join(c.copiedDisks(), ",")})
	}
	if c.text("migration") != lxd.LiveMigration {
		before := c.states
		c.pause("moved", schema.Path{"migration"}, toServer)
		if toServer && c.MayStay { // exec may skip the stop
			c.states = append(slices.Clone(before), lxd.Stopped)
		}
	}
	c.steps = append(c.steps, step)
}

// update applies the changes that are left.
func (c *course) update() {
	changes := c.Changes
	if len(changes) == 0 {
		return
	}
	c.Changes = nil
	if len(c.needsStop) > 0 && c.mayRun() {
		if !c.restartsByItself() && !c.Restart && !c.paused {
			c.Report.Error(c.needsStop[0], "LXD changes this only while the virtual machine is stopped",
				`compile with --restart, or set state: "stopped"`)
		}
		c.pause("changed", c.needsStop[0], false)
	}
	step := rules.Step{Verb: schema.Update, Impact: updateImpact(changes, c.mayRun()), Changes: changes}
	if c.makesEphemeral(changes) {
		step.Impact, step.Reason = schema.Destructive, "from now on, LXD deletes it when it stops"
	}
	mayOweRestart := len(c.backlog.settings) > 0 && c.restartsByItself()
	if mayOweRestart && c.Want.State == schema.Present && c.Have.Status == lxd.Stopped {
		step.From = []string{lxd.Stopped} // or else the plan lacks a restart
	}
	c.steps = append(c.steps, step)
	if !c.flag("ephemeral") {
		c.ephemeral = false
	}
}

func (c *course) makesEphemeral(changes []schema.Change) bool {
	return c.flag("ephemeral") && schema.Path{"ephemeral"}.Overlaps(changes)
}

// copiedDisks returns the disks whose data is said to be at the destination, and refuses to leave the data of any other behind.
func (c *course) copiedDisks() []string {
	wanted, ok := schema.DecodeOrReport[lxd.Instance](c.Want.Props, c.Report)
	if !ok {
		return nil
	}
	var copied []string
	for _, disk := range schema.SortedKeys(wanted.CopiedTo) {
		if wanted.CopiedTo[disk] == c.Want.Connection {
			copied = append(copied, disk)
		}
	}
	if c.Undoing { // the originals are where it came from
		left, _ := c.Have.Fields["copiedTo"].(schema.Props)
		return schema.SortedKeys(left)
	}
	for _, disk := range lxd.OutsideDisks(wanted.Devices) {
		path := schema.Path{"devices", disk}
		if path.Lookup(c.Have.Fields) != nil && !slices.Contains(copied, disk) && !c.MayStay { // otherwise exec finds out
			cause, hint := lxd.DiskStaysBehind(disk, c.Want.Connection)
			c.Report.Error(path, cause, hint)
		}
	}
	return copied
}

// settingsEffect keeps LXD's own keys, which an earlier spec may have had, from ever being written.
func settingsEffect(_ *rules.Request, change schema.Change) schema.Effect {
	if change.Field() == "config" && lxd.Bookkeeping(change.Path[len(change.Path)-1]) {
		return schema.RecordOnly
	}
	return ""
}

// instanceEffect tells a new spelling, or a field that is no longer pinned, from a change.
func instanceEffect(r *rules.Request, change schema.Change) schema.Effect {
	switch change.Field() {
	case "source":
		// LXD cannot tell what an instance was made from, so only two recorded sources can differ.
		if r.Have == nil || r.Have.Fields["source"] == nil || r.Want.Props["source"] == nil {
			return schema.RecordOnly
		}
	case "architecture":
		if change.To == nil || r.Have != nil && change.To == r.Have.Facts[lxd.ArchitectureFact] {
			return schema.RecordOnly
		}
	case "target":
		if change.To == nil {
			return schema.RecordOnly
		}
	}
	return settingsEffect(r, change)
}
