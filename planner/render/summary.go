package render

import (
	"io"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// A point is one line of the answer to "can I merge this?".
type point struct {
	label   string
	impact  schema.Impact
	objects []object
	servers []string
}

// points names what a reviewer must not miss, the worst first.
func (o *outline) points() []point {
	var points []point
	add := func(label string, impact schema.Impact, entries []*entry) {
		if len(entries) > 0 {
			objects := mapped(entries, func(e *entry) object {
				named := e.object
				named.from = ""
				return named
			})
			points = append(points, point{label, impact, objects, distinct(mapped(entries, func(e *entry) string { return e.main[0].Server }))})
		}
	}
	addCost := func(label string, impact schema.Impact, entries []*entry) {
		if !slices.ContainsFunc(entries, func(e *entry) bool { return !e.conditional() }) {
			label += ", in the worst case"
		}
		add(label, impact, entries)
	}
	changesOnly := func(e *entry) bool { return !e.removes() && !e.replaces() }
	addCost("Comes back empty", schema.Destructive, o.empty)
	addCost("Deleted (data is lost)", schema.Destructive, only(o.destructive, (*entry).removes))
	addCost("Replaced (data is lost)", schema.Destructive, only(o.destructive, (*entry).replaces))
	addCost("Changed (data is lost)", schema.Destructive, only(o.destructive, changesOnly))
	add("An undo would lose the data of", schema.Destructive, o.lostInUndo)
	addCost("Deleted", schema.Disruptive, only(o.disruptive, (*entry).removes))
	if lost := lostAlong(o.all); len(lost) > 0 {
		points = append(points, point{label: "Lost as well", impact: schema.Destructive, objects: lost})
	}
	down := o.disturbing(downtime)
	addCost(strings.Join(distinct([]string{downtime, o.graph.pace(down)}), ", "), schema.Disruptive, down)
	for _, way := range []string{succeeded, commanded, intruding} {
		addCost(way, schema.Disruptive, o.disturbing(way))
	}
	add("Drift is undone", schema.Disruptive, o.drift)
	tagged := func(tag string) []*entry {
		return only(o.all, func(e *entry) bool { return slices.Contains(e.tags, tag) })
	}
	add("Taken from another stack", schema.Disruptive, tagged(takenTag))
	add("Not this stack's", schema.Disruptive, tagged(foreignTag))
	return points
}

// assurance says what a plan that does something does not cost, or "".
func (o *outline) assurance() string {
	losesDisposableData := slices.ContainsFunc(o.disruptive, func(e *entry) bool { return slices.Contains(e.tags, schema.DisposableField) })
	switch {
	case o.plan.Idle() || len(o.empty)+len(o.destructive)+len(o.lostInUndo) > 0:
		return ""
	case losesDisposableData:
		return "Only disposable data is lost."
	case len(o.disruptive) > 0:
		return "All data is kept."
	}
	return "Nothing is lost and nothing goes down."
}

// lostAlong names what goes with the objects of the entries.
func lostAlong(entries []*entry) (lost []object) {
	for _, e := range entries {
		for _, thing := range e.loses() {
			lost = append(lost, object{key: thing, from: e.object.key})
		}
	}
	return lost
}

// text names up to most of the objects.
func (p point) text(most int) string {
	return p.label + ": " + schema.Some(mapped(p.objects, object.String), most)
}

// Summary writes the few lines that belong right above the question whether to run a plan: what
// it deletes, takes down or takes over. It writes nothing for a plan that does none of that.
func Summary(w io.Writer, plan *schema.Plan, color bool) error {
	// What loses data is named for as long as the lines still fit a screen.
	const namedLosses, namedOthers = 40, 10
	t := newTerminal(w, color)
	for _, p := range newOutline(plan).points() {
		most := namedOthers
		if p.impact == schema.Destructive {
			most = namedLosses
		}
		names := schema.Abridged(mapped(p.objects, object.String), most)
		if len(p.servers) > 0 {
			names[len(names)-1] += " (on " + schema.Some(p.servers, namedOthers) + ")"
		}
		t.list(0, span{impactStyle(p.impact), p.label + ":"}, names)
	}
	return t.out.Flush()
}
