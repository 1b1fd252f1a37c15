package lxd

import (
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// A move is one call that changes an instance's run state.
type move struct {
	verb   schema.Verb
	from   []string
	to     string
	impact schema.Impact
}

var (
	start    = move{schema.Start, []string{lxd.Stopped}, lxd.Running, schema.Safe}
	stop     = move{schema.Stop, []string{lxd.Running, lxd.Frozen, lxd.Broken}, lxd.Stopped, schema.Disruptive}
	freeze   = move{schema.Freeze, []string{lxd.Running}, lxd.Frozen, schema.Disruptive}
	unfreeze = move{schema.Unfreeze, []string{lxd.Frozen}, lxd.Running, schema.Safe}
)

// A course collects the steps for one instance, and follows the run states that it may be in after them.
// A step is conditional if it applies to only some of those.
type course struct {
	*rules.Request
	steps   []rules.Step
	states  []string
	backlog backlog
	// needsStop lists the settings that cannot change while the instance runs.
	needsStop []schema.Path

	ephemeral   bool // a stop would delete the instance
	paused      bool // it has been stopped for the sake of another step
	started     bool // it boots
	readdressed bool // its addresses may change
}

func newCourse(r *rules.Request, status string) *course {
	c := &course{Request: r, states: []string{status}}
	if !slices.Contains([]string{lxd.Running, lxd.Stopped, lxd.Frozen, lxd.Broken}, status) {
		c.states = []string{lxd.Running, lxd.Frozen, lxd.Stopped}
	}
	if r.Have != nil {
		var known bool
		if c.ephemeral, known = r.Have.Fields["ephemeral"].(bool); !known {
			c.ephemeral = c.flag("ephemeral")
		}
	}
	return c
}

func (c *course) flag(field string) bool { return c.Want.Props[field] == true }

func (c *course) text(field string) string {
	value, _ := c.Want.Props[field].(string)
	return value
}

func (c *course) may(state string) bool { return slices.Contains(c.states, state) }

func (c *course) mayRun() bool { return c.may(lxd.Running) || c.may(lxd.Frozen) }

func (c *course) surely(state string) bool {
	return !slices.ContainsFunc(c.states, func(other string) bool { return other != state })
}

// add appends a move, if the instance may be in a state that it starts from. step holds the rest of what there is to say.
func (c *course) add(m move, step rules.Step) {
	var from, others []string
	for _, state := range c.states {
		if !slices.Contains(m.from, state) {
			others = append(others, state)
		} else if !slices.Contains(from, state) {
			from = append(from, state)
		}
	}
	if len(from) == 0 {
		return
	}
	change := schema.Change{Path: schema.Path{schema.StateField}, To: m.to}
	if len(from) == 1 {
		change.From = from[0]
	}
	step.Verb, step.Changes = m.verb, []schema.Change{change}
	if step.From == nil {
		step.From = from
	}
	step.Conditional = len(others) > 0 || step.After != ""
	if step.Impact == "" {
		step.Impact = m.impact
	}
	c.steps = append(c.steps, step)
	c.states = append(others, m.to)
	c.started = c.started || m.verb == schema.Start
}

func (c *course) stop(step rules.Step) {
	if c.ephemeral && !c.surely(lxd.Stopped) {
		step.Impact, step.Reason = schema.Destructive, "LXD deletes an ephemeral instance when it stops"
	}
	step.From = stop.from // it comes to the same, should the instance have been frozen meanwhile
	c.add(stop, step)
}

// pause stops the instance until it has been renamed, moved or changed. cause is the field that calls for it.
func (c *course) pause(until string, cause schema.Path, atSource bool) {
	if c.surely(lxd.Stopped) {
		return
	}
	if c.ephemeral {
		hint := "apply ephemeral: false first"
		if atSource && c.MayStay {
			hint += "; if both connections lead to one server, compile with --live"
		}
		c.Report.Error(cause, "the instance must stop to be "+until+", and LXD deletes an ephemeral instance when it stops", hint)
	}
	if c.Want.State == schema.Present && c.may(lxd.Frozen) && c.Have.Status != lxd.Frozen {
		// Whether this had work tells afterwards whether to freeze again.
		c.add(unfreeze, rules.Step{AtSource: atSource, Reason: "to be " + until})
	}
	c.add(stop, rules.Step{AtSource: atSource, Reason: "to be " + until, Details: map[string]string{lxd.UntilDetail: until}})
	c.paused = true
}

func (c *course) checkFreeze(goal string) {
	if goal == lxd.Frozen && !c.flag("startToFreeze") && c.surely(lxd.Stopped) {
		c.Report.Error(schema.Path{"startToFreeze"}, "only a running instance can be frozen, and startToFreeze is false",
			`apply state: "running" first, or remove startToFreeze`)
	}
}

// reach brings the instance to a run state, and waits for its addresses on the way.
func (c *course) reach(goal string) {
	switch goal {
	case lxd.Running:
		c.add(start, rules.Step{})
		c.wait()
	case lxd.Frozen:
		if c.flag("startToFreeze") || c.paused {
			c.add(start, rules.Step{Reason: "only a running instance can be frozen"})
		} else if c.may(lxd.Running) {
			c.states = []string{lxd.Running} // should it be stopped after all, exec refuses
		}
		if c.started {
			c.wait()
		}
		c.add(freeze, rules.Step{})
	case schema.Present:
		c.restore()
	default:
		c.wait()
	}
}

// restore puts an instance whose run state is left alone back as the steps so far found it.
func (c *course) restore() {
	const reason = "back to the run state that it had"
	thawed := slices.ContainsFunc(c.steps, func(step rules.Step) bool { return step.Verb == schema.Unfreeze })
	if c.paused {
		c.add(start, rules.Step{After: schema.Stop, Reason: reason})
		c.states = append(c.states, lxd.Stopped)
	}
	c.wait()
	switch {
	case thawed:
		c.add(freeze, rules.Step{After: schema.Unfreeze, Reason: reason})
	case c.paused && c.Have.Status == lxd.Frozen:
		c.add(freeze, rules.Step{After: schema.Start, Reason: reason})
	}
}

// wait adds the wait for the addresses that are asked for or referred to, if they are yet to come or may have changed.
func (c *course) wait() {
	asked := c.text("waitFor")
	if asked == lxd.NoWait {
		return
	}
	known := func(output string) bool { return c.Have != nil && c.Have.Outputs[output] != "" }
	var awaited, unsettled []string
	for _, output := range []string{"ipv4", "ipv6"} {
		referenced, moved := slices.Contains(c.Referenced, output), !known(output) || c.readdressed
		if (referenced || asked == output) && (moved || c.started) {
			awaited = append(awaited, output)
		}
		if referenced && moved {
			unsettled = append(unsettled, output)
		}
	}
	if asked == lxd.AnyAddress && len(awaited) == 0 && (c.started || c.readdressed || !known("ipv4") && !known("ipv6")) {
		awaited = []string{lxd.AnyAddress}
	}
	if !c.may(lxd.Running) {
		for _, output := range c.Awaits("ipv4", "ipv6") {
			c.Report.Warn(schema.Path{"state"}, "its "+output+" is referred to, but only a running instance has one", `set state: "running"`)
		}
		return
	}
	if len(awaited) > 0 {
		c.steps = append(c.steps, rules.Step{
			Verb: schema.Wait, Impact: schema.Safe, Reason: "until it has an address", Unsettles: unsettled,
			From: []string{lxd.Running}, Conditional: !c.surely(lxd.Running),
			Details: map[string]string{lxd.WaitDetail: strings.Join(awaited, ",")},
		})
	}
}
