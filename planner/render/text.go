package render

import (
	"io"
	"strings"

	"github.com/plan/plan/schema"
)

// Text writes every action of a plan for a terminal or a log, the destructive ones first.
func Text(w io.Writer, plan *schema.Plan, color bool) error {
	t := newTerminal(w, color)
	t.line(0, span{bold, headline(plan)})
	t.partial(plan.Partial)

	g := newGraph(plan.Actions)
	for _, section := range sections {
		for n, i := range g.withImpact(section.impact) {
			if n == 0 {
				t.heading(impactStyle(section.impact), section.title)
			}
			t.action(g, i, nil)
		}
	}
	if count := countSyncs(plan.Actions); count > 0 {
		t.line(1, span{dim, "and " + syncRemark(count)})
	}
	if plan.Undo != nil {
		t.undo(plan.Undo)
	}
	t.notes(plan.Notes)

	t.line(0)
	if hasConditional(plan) {
		t.line(0, span{plain, conditionalLegend})
	}
	if len(plan.Secrets) > 0 {
		t.list(0, "Secrets in use:", secretNames(plan))
	}
	t.line(0, span{dim, "Digest: " + plan.Digest})
	return t.out.Flush()
}

func (t *terminal) partial(partial *schema.Partial) {
	if partial == nil {
		return
	}
	t.line(0, span{yellow, "This plan is partial: " + selection(partial)})
	if len(partial.LeftOut) == 0 {
		t.line(0, span{plain, "Left out: nothing that has work to do"})
	} else {
		t.list(0, "Left out:", partial.LeftOut)
	}
}

func (t *terminal) notes(notes []schema.Note) {
	if len(notes) > 0 {
		t.heading(bold, "Notes")
	}
	for _, line := range noteLines(notes) {
		t.line(1, span{plain, line})
	}
}

func (t *terminal) undo(actions []*schema.Action) {
	t.line(0)
	t.line(0, span{bold, "Undo, if the run fails: at most " + counts(schema.Summarize(actions))})
	g := newGraph(actions)
	for _, section := range sections {
		for _, i := range g.withImpact(section.impact) {
			t.action(g, i, impactTag(actions[i]))
		}
	}
}

func (t *terminal) action(g *graph, i int, tags []string) {
	action := g.actions[i]
	t.actionHeading(1, action, tags)
	for _, detail := range details(action) {
		t.line(2, span{plain, detail})
	}
	for _, line := range diffLines(action.Changes) {
		t.line(2, span{markStyle(line.Mark), line.String()})
	}
	if after := g.after(i); len(after) > 0 {
		t.line(2, span{dim, "after " + strings.Join(after, ", ")})
	}
}

func (t *terminal) actionHeading(indent int, action *schema.Action, tags []string) {
	where, tagged, reason := place(action), "", ""
	if action.Source != "" {
		where += ", " + action.Source
	}
	tags = append(tags, flags(action)...)
	if len(tags) > 0 {
		tagged = " [" + strings.Join(tags, ", ") + "]"
	}
	if action.Reason != "" {
		reason = ": " + action.Reason
	}
	t.line(indent, span{impactStyle(action.Impact), string(action.Verb)}, span{plain, " "}, span{bold, subject(action)},
		span{dim, " (" + where + ")"}, span{plain, tagged + reason})
}

// impactTag names an action's impact where no heading does.
func impactTag(action *schema.Action) []string { return []string{string(action.Impact)} }

func impactStyle(impact schema.Impact) style {
	switch impact {
	case schema.Destructive:
		return red
	case schema.Disruptive:
		return yellow
	}
	return green
}

func markStyle(mark string) style {
	switch mark {
	case added:
		return green
	case removed:
		return red
	case changed:
		return yellow
	}
	return plain
}
