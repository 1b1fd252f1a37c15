package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// This file holds the phrases that the formats share. None is escaped yet.

// A section is the actions of one impact.
type section struct {
	impact schema.Impact
	title  string
}

// sections are in the order in which a reviewer should meet them.
var sections = [...]section{
	{schema.Destructive, "Destructive (data is lost)"},
	{schema.Disruptive, "Disruptive (downtime)"},
	{schema.Safe, "Safe"},
}

const conditionalLegend = "A conditional action is a worst case: exec observes first, and acts only if there is need."

func counts(summary schema.Summary) string {
	if summary.Actions == 0 {
		return "no actions"
	}
	return fmt.Sprintf("%s (%d destructive, %d disruptive, %d safe)",
		schema.Count(summary.Actions, "action"), summary.Destructive, summary.Disruptive, summary.Safe)
}

func syncRemark(count int) string {
	return schema.Count(count, "sync action") + ", only to order the others"
}

func hasConditional(plan *schema.Plan) bool {
	conditional := func(action *schema.Action) bool { return action.Conditional }
	return slices.ContainsFunc(plan.Actions, conditional) || slices.ContainsFunc(plan.Undo, conditional)
}

// selection spells the flags that made a plan partial.
func selection(partial *schema.Partial) string {
	var flags []string
	for _, address := range partial.Only {
		flags = append(flags, "--only "+address)
	}
	for _, address := range partial.Except {
		flags = append(flags, "--except "+address)
	}
	return strings.Join(flags, " ")
}

// subject names what an action works on.
func subject(action *schema.Action) string {
	text := action.Key()
	if action.Part != "" {
		text += " part " + action.Part
	}
	if action.From != "" {
		text += " from " + action.From
	}
	return text
}

// place gives an action's kind and connection.
func place(action *schema.Action) string {
	if action.Connection == "" {
		return action.Kind
	}
	return action.Kind + " on " + action.Connection
}

func flags(action *schema.Action) []string {
	var set []string
	if action.Conditional {
		set = append(set, "conditional")
	}
	if action.RecordOnly {
		set = append(set, "record only")
	}
	return set
}

func details(action *schema.Action) []string {
	return mapped(schema.SortedKeys(action.Details), func(key string) string { return key + ": " + action.Details[key] })
}

func noteText(note schema.Note) string {
	if note.Resource == "" {
		return note.Text
	}
	return note.Resource + ": " + note.Text
}

// noteLines returns printable lines. Those after a note's first are indented, so none can pass for another note.
func noteLines(notes []schema.Note) []string {
	var lines []string
	for _, note := range notes {
		indent := ""
		for line := range strings.SplitSeq(noteText(note), "\n") {
			lines = append(lines, indent+schema.Printable(line))
			indent = "  "
		}
	}
	return lines
}

func secretNames(plan *schema.Plan) []string {
	return mapped(plan.Secrets, func(secret schema.Secret) string { return string(secret) })
}

func headline(plan *schema.Plan) string {
	return "Plan to " + string(plan.Op) + " " + plan.Stack + ": " + counts(plan.Summary)
}
