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
	//go:embed page/page.js
	pageJS string
)

// pageData is what the page's script reads. All its text is printable.
type pageData struct {
	Title     string       `json:"title"`
	Counts    string       `json:"counts"`
	Live      bool         `json:"live"`
	Selection *string      `json:"selection"`
	LeftOut   []string     `json:"leftOut"`
	Notes     []string     `json:"notes"`
	Secrets   []string     `json:"secrets"`
	Digest    string       `json:"digest"`
	Legend    string       `json:"legend"`
	Actions   []pageAction `json:"actions"`
	Undo      []pageAction `json:"undo"`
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
	Source  string     `json:"source"`
	Flags   []string   `json:"flags"`
	Details []string   `json:"details"`
	Assumes []string   `json:"assumes"`
	Diff    []diffLine `json:"diff"`
	Needs   []int      `json:"needs"`
}

// HTML writes one self-contained page with the graph, a filter and each action's diff.
func HTML(w io.Writer, plan *schema.Plan) error {
	page := pageData{
		Title: schema.Printable("Plan to " + string(plan.Op) + " " + plan.Stack), Counts: counts(plan.Summary),
		Live: plan.Basis.Live, Notes: noteLines(plan.Notes), Secrets: mapped(secretNames(plan), schema.Printable),
		Digest: schema.Printable(plan.Digest), Legend: conditionalLegend,
		Actions: pageActions(plan.Actions), Undo: pageActions(plan.Undo),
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
	css, script := strings.ReplaceAll(pageCSS, "\r", ""), strings.ReplaceAll(layoutJS+pageJS, "\r", "")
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

func pageActions(actions []*schema.Action) []pageAction {
	text := schema.Printable
	shown := make([]pageAction, len(actions))
	for i, needs := range newGraph(actions).needs {
		action := actions[i]
		shown[i] = pageAction{
			ID: text(action.ID), Key: text(action.Resource), Stack: text(schema.Parent(action.Resource)),
			Verb: text(string(action.Verb)), Subject: text(subject(action)), Place: text(place(action)),
			Impact: text(string(action.Impact)), Reason: text(action.Reason), Source: text(action.Source),
			Flags: flags(action), Details: mapped(details(action), text), Assumes: mapped(assumptions(action.Guard), text),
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
