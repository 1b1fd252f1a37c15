package render

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/plan/plan/schema"
)

// Sizes in bytes. GitHub takes 65,536 characters in a comment.
const (
	commentBudget = 60_000
	// asideBudget bounds each of the notes, the connections, the secrets and what a partial plan leaves out.
	asideBudget = 4_000
	// sectionReserve is held back for each later section, so that none goes unmentioned.
	sectionReserve = 2_000
)

const (
	// labelLength bounds a name or reason, in characters.
	labelLength = 300
	// openLines is the length up to which a diff is not collapsed.
	openLines = 12
)

// A detail level says how much of each fold is shown.
type detailLevel struct{ names, variants, lines, lineLength int }

// detailLevels are tried in order until a section fits. Diffs go before names do.
var detailLevels = [...]detailLevel{
	{names: math.MaxInt, variants: math.MaxInt, lines: math.MaxInt, lineLength: math.MaxInt},
	{names: math.MaxInt, variants: 10, lines: 100, lineLength: 500},
	{names: 50, variants: 5, lines: 30, lineLength: 200},
	{names: math.MaxInt},
	{names: 50},
}

// Markdown writes a pull request comment: destructive actions first, like actions
// folded into one, and no longer than GitHub allows. It says what it has cut.
func Markdown(w io.Writer, plan *schema.Plan) error {
	text := fmt.Sprintf("### Plan to %s %s\n\n**%s**\n", prose(string(plan.Op)), code(plan.Stack), counts(plan.Summary))
	if partial := plan.Partial; partial != nil {
		text += "\n**This plan is partial:** " + code(selection(partial)) + " leaves out "
		if len(partial.LeftOut) == 0 {
			text += "nothing that has work to do.\n"
		} else {
			text += codeList(partial.LeftOut, math.MaxInt, asideBudget) + "\n"
		}
	}
	footer := markdownFooter(plan)
	parts := markdownSections(plan)
	for i, part := range parts {
		text += part.fit(commentBudget - len(text) - len(footer) - sectionReserve*(len(parts)-1-i))
	}
	_, err := io.WriteString(w, text+footer)
	return err
}

func markdownFooter(plan *schema.Plan) string {
	text := aside("Connections", connectionLines(plan)) + aside("Notes", noteLines(plan.Notes)) + "\n"
	if count := countSyncs(plan.Actions); count > 0 {
		text += "Not listed: " + syncRemark(count) + ".\n"
	}
	if hasConditional(plan) {
		text += conditionalLegend + "\n"
	}
	if len(plan.Secrets) > 0 {
		text += "Secrets in use: " + codeList(secretNames(plan), math.MaxInt, asideBudget) + "\n"
	}
	return text + "Digest: " + code(plan.Digest) + "\n"
}

// aside puts lines under a heading, in a fence that keeps a line to paste exactly as it is.
func aside(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	lines = mapped(lines, func(line string) string { return clip(line, 2*labelLength) })
	if kept := within(lines, asideBudget); kept < len(lines) {
		lines = append(lines[:kept], "… "+schema.Count(len(lines)-kept, "more line"))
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

// A markdownSection is a heading and the actions under it.
type markdownSection struct {
	heading   string
	folds     []fold
	resources map[string]*schema.Resource
	// namesFirst keeps every name for as long as possible.
	namesFirst bool
}

func markdownSections(plan *schema.Plan) []markdownSection {
	var parts []markdownSection
	add := func(prefix string, actions []*schema.Action) {
		g := newGraph(actions)
		for _, section := range sections {
			listed := mapped(g.withImpact(section.impact), func(i int) *schema.Action { return actions[i] })
			if len(listed) > 0 {
				heading := "\n#### " + prefix + section.title + "\n\n"
				parts = append(parts, markdownSection{heading, folds(listed), plan.Resources, section.impact == schema.Destructive})
			}
		}
	}
	add("", plan.Actions)
	add("Undo, if the run fails: ", plan.Undo)
	return parts
}

// fit returns the section in the most detail that the budget allows.
func (s markdownSection) fit(budget int) string {
	const cutRemark = "\n_Shortened to fit a comment%s: `plan show` prints everything._\n"
	budget -= len(cutRemark) + len(", with 1000000000 more actions")
	var text string
	var missing int
	for i, level := range detailLevels {
		if s.namesFirst {
			level.names = math.MaxInt
		}
		last := i == len(detailLevels)-1
		text, missing = s.write(level, budget, last)
		if missing == 0 && i == 0 {
			return text
		} else if missing == 0 {
			return text + fmt.Sprintf(cutRemark, "")
		}
	}
	return text + fmt.Sprintf(cutRemark, ", with "+schema.Count(missing, "more action"))
}

// write lists folds until the budget is spent, and counts the actions that it left
// out. With cutNames, a fold whose names are too many for the budget names only some.
func (s markdownSection) write(level detailLevel, budget int, cutNames bool) (text string, missing int) {
	var out strings.Builder
	out.WriteString(s.heading)
	for _, f := range s.folds {
		if missing == 0 {
			nameBudget := math.MaxInt
			if cutNames {
				nameBudget = (budget - out.Len()) * 3 / 4
			}
			if item := s.item(f, level, nameBudget); out.Len()+len(item) <= budget {
				out.WriteString(item)
				continue
			}
		}
		missing += len(f)
	}
	return out.String(), missing
}

func (s markdownSection) item(f fold, level detailLevel, nameBudget int) string {
	action := f[0]
	text := "- **" + prose(string(action.Verb)) + "** "
	switch {
	case len(f) > 1:
		text += fmt.Sprintf("%d × %s", len(f), prose(place(action)))
	case action.Source != "":
		text += code(subject(action)) + " (" + prose(place(action)+", "+action.Source) + ")"
	default:
		text += code(subject(action)) + " (" + prose(place(action)) + ")"
	}
	if set := flags(action); len(set) > 0 {
		text += " _" + strings.Join(set, ", ") + "_"
	}
	if action.Reason != "" {
		text += ": " + prose(action.Reason)
	}
	text += "\n"
	if len(f) > 1 {
		text += "  - " + codeList(mapped(f, subject), level.names, nameBudget) + "\n"
	}
	for _, detail := range details(action) {
		text += "  - " + schema.MarkdownText(clip(detail, max(level.lineLength, labelLength))) + "\n"
	}
	if level.lines > 0 {
		text += diffBlock(f.diff(s.resources, level.variants), level)
	}
	return text
}

func diffBlock(diff []diffLine, level detailLevel) string {
	if len(diff) == 0 {
		return ""
	}
	lines := mapped(diff[:min(len(diff), level.lines)], func(line diffLine) string {
		if line.Mark == changed {
			line.Mark = "!" // the mark that forges colour
		}
		return clip(line.String(), level.lineLength)
	})
	if rest := len(diff) - len(lines); rest > 0 {
		lines = append(lines, "  … "+schema.Count(rest, "more line"))
	}
	if len(lines) <= openLines {
		return fenced("diff", lines)
	}
	return "  <details><summary>" + schema.Count(len(diff), "line") + " of changes</summary>\n\n" + fenced("diff", lines) + "\n  </details>\n"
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

// codeList names up to most of the names, as far as the budget goes, and counts the rest.
func codeList(names []string, most, budget int) string {
	spans := mapped(names[:min(most, len(names))], code)
	kept := within(spans, budget)
	text := strings.Join(spans[:kept], ", ")
	if kept < len(names) {
		text += fmt.Sprintf(" and %d more", len(names)-kept)
	}
	return text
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
