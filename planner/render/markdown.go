package render

import (
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/plan/plan/schema"
)

// Sizes in bytes. GitHub takes 65,536 characters in a comment.
const (
	commentBudget = 60_000
	// asideBudget bounds each of the notes, the connections, the secrets and what a partial plan leaves out.
	asideBudget = 4_000
	// pointBudget bounds the names in one line of the summary.
	pointBudget = 300
)

// labelLength bounds a name or reason, in characters.
const labelLength = 300

// A Finding is a resource that policy has found fault with, and the fields at fault if it knows them.
type Finding struct {
	Address string
	Paths   []schema.Path
}

// A comment is a plan's outline as pieces, so that it can be written with more or fewer of them.
type comment struct {
	room
	// flagged holds the paths of the findings, by address.
	flagged        map[string]*schema.PathSet
	header, footer string
	sections       []markdownSection
}

// A markdownSection is a heading over items or, for the outputs, over a diff.
type markdownSection struct {
	title string
	items []markdownItem
	diff  markdownDiff
}

// Markdown writes a pull request comment: a summary, what changes in the analysis, then the outline, no longer than GitHub allows.
// It cuts what is repetitive first and the findings last, and says what it has cut.
func Markdown(w io.Writer, plan *schema.Plan, a *schema.Analysis, findings ...Finding) error {
	c := newComment(plan, findings)
	c.header += markdownAccess(a) + markdownQuotas(a)
	all := len(c.pieces)
	// Each piece takes at least a byte.
	tooMany := sort.Search(min(all, commentBudget)+1, func(limit int) bool { return len(c.text(limit)) > commentBudget })
	_, err := io.WriteString(w, c.text(max(tooMany-1, 0)))
	return err
}

func newComment(plan *schema.Plan, findings []Finding) *comment {
	o := newOutline(plan)
	c := &comment{flagged: map[string]*schema.PathSet{}, header: markdownHeader(o), footer: markdownFooter(plan)}
	for _, finding := range findings {
		if c.flagged[finding.Address] == nil {
			c.flagged[finding.Address] = &schema.PathSet{}
		}
		for _, path := range finding.Paths {
			c.flagged[finding.Address].Add(schema.Change{Path: path})
		}
	}
	for _, s := range o.sections() {
		tier := ordinary
		if s.impact == schema.Destructive {
			tier = vital
		}
		c.addSection(s, tier)
	}
	c.addOutputs(plan.OutputChanges)
	if len(plan.Undo) > 0 {
		c.addSection(o.undoSection(), spare)
	}

	c.takeTurns()
	for _, s := range c.sections {
		s.diff.settle()
		for _, m := range s.items {
			m.settle()
		}
	}
	return c
}

// addSection puts the items first that policy has found fault with.
func (c *comment) addSection(s section, tier int) {
	flagged := func(it *item) bool { return slices.ContainsFunc(it.entries, c.isFlagged) }
	first := only(s.items, flagged)
	s.items = append(first, slices.DeleteFunc(s.items, flagged)...)
	items := make([]markdownItem, len(s.items))
	for n := range items {
		items[n] = c.newItem(s, n, tier)
	}
	c.sections = append(c.sections, markdownSection{title: s.title, items: items})
}

func (c *comment) addOutputs(changes []schema.Change) {
	if len(changes) == 0 {
		return
	}
	c.sections = append(c.sections, markdownSection{title: outputsTitle, diff: mapped(changes, func(change schema.Change) []*piece {
		tier := ordinary
		if c.flagged["output:"+change.Field()] != nil {
			tier = vital
		}
		return c.newLines(variant[schema.Change]{value: change}, tier, outputsTitle)
	})})
}

// text returns the comment with the pieces whose turn comes before the limit.
func (c *comment) text(limit int) string {
	var out strings.Builder
	out.WriteString(c.header)
	for _, s := range c.sections {
		out.WriteString("\n#### " + s.title + "\n\n")
		s.diff.write(&out, limit)
		missing := 0
		for _, m := range s.items {
			if m.heading.turn < limit {
				m.write(&out, limit)
			} else {
				missing += m.entries
			}
		}
		if missing > 0 {
			out.WriteString("- … " + schema.Count(missing, "more resource") + "\n")
		}
	}
	if limit < len(c.pieces) {
		out.WriteString("\n_Shortened to fit a comment: `plan show` prints everything._\n")
	}
	return out.String() + c.footer
}

func markdownHeader(o *outline) string {
	plan := o.plan
	text := fmt.Sprintf("### Plan to %s %s\n\n", prose(string(plan.Op)), code(plan.Stack))
	if assurance := o.assurance(); assurance != "" {
		text += "**" + assurance + "**\n\n"
	}
	if points := o.points(); len(points) > 0 {
		for _, p := range points {
			text += "- **" + p.label + ":** " + fitting(p.objects, markdownObject, pointBudget) + "\n"
		}
		text += "\n"
	}
	text += Extent(plan)
	if len(plan.Notes) > 0 {
		text += "; " + schema.Count(len(plan.Notes), "note") + " below"
	}
	text += "\n"
	if partial := plan.Partial; partial != nil {
		text += "\n**This plan is partial:** " + code(selection(partial)) + " leaves out "
		if len(partial.LeftOut) == 0 {
			text += "nothing that has work to do.\n"
		} else {
			text += fitting(partial.LeftOut, code, asideBudget) + "\n"
		}
	}
	return text
}

func markdownFooter(plan *schema.Plan) string {
	text := aside("Notes", noteLines(plan.Notes)) + aside("Connections", connectionLines(plan)) + "\n"
	if count := countSyncs(plan.Actions); count > 0 {
		text += "Not listed: " + syncRemark(count) + ".\n"
	}
	if hasConditional(plan) {
		text += conditionalLegend + "\n"
	}
	if len(plan.Secrets) > 0 {
		text += "Secrets in use: " + fitting(secretNames(plan), code, asideBudget) + "\n"
	}
	if pinned := pinnedOutputs(plan); len(pinned) > 0 {
		text += pinnedLabel + " " + fitting(pinned, code, asideBudget) + "\n"
	}
	return text + "Digest: " + code(plan.Digest) + "\n"
}

// aside puts lines under a heading, in a fence that keeps a line to paste exactly as it is.
func aside(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	lines = mapped(lines, func(line string) string { return clip(line, 2*labelLength) })
	if fit := within(lines, asideBudget); fit < len(lines) {
		lines = append(lines[:fit], moreLines(len(lines)-fit))
	}
	return "\n#### " + heading + "\n\n" + fenced("text", lines)
}

// connectionLines says where the actions go, and with them the credentials: a label alone is the author's word.
func connectionLines(plan *schema.Plan) []string {
	used := map[string]bool{}
	for _, action := range plan.Actions {
		if _, declared := plan.Connections[action.Connection]; declared {
			used[action.Connection] = true
		}
	}
	return mapped(schema.SortedKeys(used), func(label string) string {
		connection := plan.Connections[label]
		// Each is cut by itself, so that a long certificate hides no address.
		fields := mapped(members(connection.Props), func(field string) string { return clip(field, labelLength/3) })
		return label + " (" + connection.Kind + "): {" + strings.Join(fields, ", ") + "}"
	})
}

// fenced returns a code block that no line can close. It is indented, both to
// belong to a list item and because GitLab obeys a line that begins with "/".
func fenced(language string, lines []string) string {
	body := "  " + strings.Join(lines, "\n  ") + "\n"
	longest, run := 2, 0
	for i := range len(body) {
		run++
		if body[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := "  " + strings.Repeat("`", longest+1)
	return fence + language + "\n" + body + fence + "\n"
}

// fitting names the first of the things, and as many more as the budget takes, and counts the rest.
func fitting[T any](things []T, name func(T) string, budget int) string {
	names := mapped(things, name)
	return schema.Some(names, max(within(names, budget), 1))
}

// within counts the leading items that fit in the budget, with room to separate them.
func within(items []string, budget int) int {
	for i, item := range items {
		budget -= len(item) + len("\n  ")
		if budget < 0 {
			return i
		}
	}
	return len(items)
}

func code(text string) string  { return schema.MarkdownCode(clip(text, labelLength)) }
func prose(text string) string { return schema.MarkdownText(clip(text, labelLength)) }
