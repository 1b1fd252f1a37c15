package render

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/plan/plan/schema"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/layout.js
	layoutJS string
	//go:embed page/access.js
	accessJS string
	//go:embed page/page.js
	pageJS string
)

// pageData is what the page's script reads. All its text is printable.
type pageData struct {
	Title       string        `json:"title"`
	Counts      string        `json:"counts"`
	Live        bool          `json:"live"`
	Selection   *string       `json:"selection"`
	LeftOut     []string      `json:"leftOut"`
	Notes       []string      `json:"notes"`
	Secrets     []string      `json:"secrets"`
	Digest      string        `json:"digest"`
	Legend      string        `json:"legend"`
	Assurance   string        `json:"assurance"`
	Points      []pagePoint   `json:"points"`
	Sections    []pageSection `json:"sections"`
	Outputs     []diffLine    `json:"outputs"`
	UndoSection pageSection   `json:"undoSection"`
	Actions     []pageAction  `json:"actions"`
	Undo        []pageAction  `json:"undo"`
	Access      pageAccess    `json:"access"`
}

type pagePoint struct {
	Label  string        `json:"label"`
	Impact schema.Impact `json:"impact"`
	Names  string        `json:"names"`
}

type pageSection struct {
	Title  string        `json:"title"`
	Impact schema.Impact `json:"impact"`
	// InUndo says that the items' actions are those of the undo.
	InUndo bool       `json:"inUndo"`
	Items  []pageItem `json:"items"`
}

type pageItem struct {
	Verb    string        `json:"verb"`
	Subject string        `json:"subject"`
	Pace    string        `json:"pace"`
	Where   string        `json:"where"`
	Impact  schema.Impact `json:"impact"`
	Tags    []string      `json:"tags"`
	Reason  string        `json:"reason"`
	Names   []string      `json:"names"`
	Remarks []string      `json:"remarks"`
	Diff    []diffLine    `json:"diff"`
	Actions []int         `json:"actions"`
}

type pageAction struct {
	ID      string     `json:"id"`
	Key     string     `json:"key"`
	Stack   string     `json:"stack"`
	Verb    string     `json:"verb"`
	Subject string     `json:"subject"`
	Place   string     `json:"place"`
	Impact  string     `json:"impact"`
	Reason  string     `json:"reason"`
	Cause   string     `json:"cause"`
	Source  string     `json:"source"`
	Flags   []string   `json:"flags"`
	Details []string   `json:"details"`
	Assumes []string   `json:"assumes"`
	Diff    []diffLine `json:"diff"`
	Needs   []int      `json:"needs"`
}

// HTML writes one self-contained page with the outline, the graph, the drawing of an analysis, a filter and each action's diff.
func HTML(w io.Writer, plan *schema.Plan, a *schema.Analysis) error {
	o := newOutline(plan)
	page := pageData{
		Title: schema.Printable("Plan to " + string(plan.Op) + " " + plan.Stack), Counts: Extent(plan),
		Live: plan.Basis.Live, Notes: noteLines(plan.Notes), Secrets: mapped(secretNames(plan), schema.Printable),
		Digest: schema.Printable(plan.Digest), Legend: conditionalLegend,
		Assurance: o.assurance(), Points: mapped(o.points(), newPagePoint), Outputs: diffLines(plan.OutputChanges),
		Sections: mapped(o.sections(), o.pageSection), UndoSection: o.pageSection(o.undoSection()),
		Actions: pageActions(plan, o.graph), Undo: pageActions(plan, o.undo), Access: newPageAccess(a),
	}
	if count := countSyncs(plan.Actions); count > 0 {
		page.Counts += ", including " + syncRemark(count)
	}
	if plan.Partial != nil {
		page.Selection, page.LeftOut = new(schema.Printable(selection(plan.Partial))), mapped(plan.Partial.LeftOut, schema.Printable)
	}
	data, err := json.Marshal(page, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	if err != nil {
		return err
	}
	// A browser hashes the text after it has made every line end LF.
	css, script := strings.ReplaceAll(pageCSS, "\r", ""), strings.ReplaceAll(layoutJS+accessJS+pageJS, "\r", "")
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", sourceHash(css), sourceHash(script))
	_, err = strings.NewReplacer(
		"{{policy}}", policy, "{{title}}", html.EscapeString(page.Title), "{{css}}", css, "{{data}}", string(data), "{{script}}", script,
	).WriteString(w, pageHTML)
	return err
}

// sourceHash names inline text in a content security policy, which then lets nothing else run or load.
func sourceHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func newPagePoint(p point) pagePoint {
	const named = 10
	return pagePoint{p.label, p.impact, schema.Printable(schema.Some(mapped(p.objects, object.String), named))}
}

func (o *outline) pageSection(s section) pageSection {
	text := schema.Printable
	return pageSection{s.title, s.impact, s.graph == o.undo, mapped(s.items, func(it *item) pageItem {
		subject, where := it.subject()
		shown := pageItem{
			Verb: text(it.verb), Subject: text(subject), Pace: it.pace, Where: text(where), Impact: it.impact, Tags: it.tags,
			Reason: text(it.reason), Remarks: mapped(it.allRemarks(), text), Diff: it.allChanges(), Actions: it.indexes(),
		}
		if it.folded() {
			shown.Names = mapped(mapped(it.objects(), object.String), text)
		}
		return shown
	})}
}

func pageActions(plan *schema.Plan, g *graph) []pageAction {
	text := schema.Printable
	shown := make([]pageAction, len(g.actions))
	for i, needs := range g.needs {
		action := g.actions[i]
		shown[i] = pageAction{
			ID: text(action.ID), Key: text(action.Resource), Stack: text(schema.Parent(action.Resource)),
			Verb: text(verbOf(action)), Subject: text(objectOf(plan, action).String()), Place: text(place(action)),
			Impact: text(string(action.Impact)), Cause: text(string(action.Cause)), Reason: text(action.Reason), Source: text(action.Source),
			Flags: actionTags(plan, action), Details: mapped(actionRemarks(action), text), Assumes: mapped(assumptions(action.Guard), text),
			Diff: diffLines(action.Changes), Needs: needs,
		}
	}
	return shown
}

func assumptions(guard schema.Guard) []string {
	var phrases []string
	if guard.Exists != nil && *guard.Exists {
		phrases = append(phrases, "the object exists when the run starts")
	} else if guard.Exists != nil {
		phrases = append(phrases, "the object does not exist when the run starts")
	}
	if guard.ID != "" {
		phrases = append(phrases, "its id is "+guard.ID)
	}
	if len(guard.Status) > 0 {
		phrases = append(phrases, "it is "+strings.Join(guard.Status, " or "))
	}
	if guard.After != "" {
		phrases = append(phrases, "an earlier "+string(guard.After)+" had work to do")
	}
	return phrases
}
