package policy

import (
	"encoding/json/jsontext"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"cuelang.org/go/cue"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

const waiversField = "waivers"

// A Waiver excuses what one rule finds at some addresses, until a date or in one plan.
type Waiver struct {
	Rule    string `json:"rule"`
	Address string `json:"address"`
	Reason  string `json:"reason"`
	// Expires is the last day on which the waiver holds.
	Expires string `json:"expires,omitzero"`
	Stack   string `json:"stack,omitzero"`
	Digest  string `json:"digest,omitzero"`
	// The next five narrow it to some objects or actions.
	Name    string       `json:"name,omitzero"`
	Server  string       `json:"server,omitzero"`
	NotOurs *bool        `json:"notOurs,omitzero"`
	Cause   schema.Cause `json:"cause,omitzero"`
	Verb    schema.Verb  `json:"verb,omitzero"`
	// Source is file:line of the waiver.
	Source string `json:"source"`

	pattern, names, servers *regexp.Regexp
	end                     time.Time
}

// An IdleWaiver is one that excused nothing.
type IdleWaiver struct {
	Waiver
	Expired bool `json:"expired"`
	// Note says why it excused nothing.
	Note string `json:"note"`
}

func (d *document) readWaivers() (waivers []*Waiver) {
	list := d.readTop(waiversField)
	if !list.Exists() {
		return nil
	}
	items, err := list.List()
	if err != nil {
		d.fail(list, "", schema.Path{waiversField}, "is not a list", "write waivers: [{rule: …, address: …, reason: …, expires: …}]")
		return nil
	}
	for number := 1; items.Next(); number++ {
		waivers = append(waivers, d.readWaiver(fmt.Sprintf("waiver %d", number), items.Value()))
	}
	return waivers
}

func (d *document) readWaiver(label string, v cue.Value) *Waiver {
	plain, _ := d.readFields(v, label, schema.WaiverDefinition.Fields())
	waiver, err := schema.DecodeAs[Waiver](plain)
	if err != nil {
		d.fail(v, label, nil, "cannot be read: "+err.Error(), "plan schema waiver lists the fields of a waiver")
	}
	waiver.Source = d.sourceOf(v)
	waiver.pattern = addressPattern(waiver.Address)
	waiver.names, waiver.servers = anyText(waiver.Name), anyText(waiver.Server)
	refuse := func(field, cause, hint string) {
		d.fail(v.LookupPath(cue.ParsePath(field)), label, schema.Path{field}, cause, hint)
	}
	if day, err := time.Parse(time.DateOnly, waiver.Expires); err == nil {
		waiver.end = day.AddDate(0, 0, 1)
	} else if moment, err := time.Parse(time.RFC3339, waiver.Expires); err == nil {
		waiver.end = moment
	} else if waiver.Expires != "" {
		refuse("expires", fmt.Sprintf("%q is not a date", waiver.Expires), `write the year, month and day, as in "2030-01-31"`)
	}
	if plain["expires"] == nil && plain["digest"] == nil && v.Kind() == cue.StructKind {
		d.fail(v, label, schema.Path{"expires"}, "is missing", schema.WaiverDefinition.Fields().Get("expires").Doc)
	}
	if waiver.Digest != "" && !digestSyntax.MatchString(waiver.Digest) {
		refuse("digest", fmt.Sprintf("%q is not the digest of a plan", waiver.Digest), "copy it whole from the verdict")
	}
	if verbs := waivableVerbs(); waiver.Verb != "" && !slices.Contains(verbs, string(waiver.Verb)) {
		refuse("verb", fmt.Sprintf("unknown value %q", waiver.Verb), schema.Suggest(string(waiver.Verb), verbs))
	}
	return &waiver
}

var digestSyntax = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// replaceVerb is what a waiver calls each step of a replacement.
const replaceVerb schema.Verb = "replace"

var waivableVerbs = sync.OnceValue(func() (names []string) {
	verbs := append(schema.CommonVerbs(), replaceVerb)
	for _, name := range kinds.Names() {
		verbs = append(verbs, kinds.Get(name).Verbs()...)
	}
	for _, verb := range verbs {
		names = append(names, string(verb))
	}
	slices.Sort(names)
	return slices.Compact(names)
})

// verbOf returns an action's verb as a waiver names it.
func verbOf(action *schema.Action) schema.Verb {
	endsReplacement := action.Teardown && action.Record != "" && action.Cause == schema.CauseRecovery
	if action.Replacement || endsReplacement {
		return replaceVerb
	}
	return action.Verb
}

// addresses reports whether a waiver has the address of a finding, or the id of its action.
// A pattern of ids, such as web/*:delete, goes by the verb, and so leaves replacements out.
func (w *Waiver) addresses(f *Finding) bool {
	isPatternOfIDs := strings.Contains(w.Address, ":") && f.Action != "" && (f.Verb != replaceVerb || w.Verb == replaceVerb)
	return w.pattern.MatchString(f.Address) || w.Address == f.Action || isPatternOfIDs && w.pattern.MatchString(f.Action)
}

var addressWildcards = strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]*`)

func addressPattern(address string) *regexp.Regexp {
	return regexp.MustCompile("^" + addressWildcards.Replace(regexp.QuoteMeta(address)) + "$")
}

// anyText compiles a pattern in which "*" stands for any text. It is nil for "".
func anyText(pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
}

// fits reports whether a finding is all that a waiver says.
func (w *Waiver) fits(f *Finding) bool {
	otherName := w.names != nil && (f.Name == "" || !w.names.MatchString(f.Name))
	otherServer := w.servers != nil && !w.servers.MatchString(f.Server)
	otherOwner := w.NotOurs != nil && *w.NotOurs != f.NotOurs
	otherCause := w.Cause != "" && !slices.Equal(f.Causes, []schema.Cause{w.Cause})
	otherVerb := w.Verb != "" && w.Verb != f.Verb
	return w.addresses(f) && !otherName && !otherServer && !otherOwner && !otherCause && !otherVerb
}

// foresees reports whether a waiver's author knew what it would excuse. A spec can put any object behind an address.
func (w *Waiver) foresees(f *Finding) bool {
	expectsOthers := f.NotOurs && w.NotOurs != nil
	return !f.isUnforeseen() || w.Name != "" || w.Digest != "" || expectsOthers || schema.NamedByAddress(f.Name, f.Address)
}

// suggestWaiver returns the narrowest waiver for a finding, in a form that is both CUE and YAML.
func suggestWaiver(f *Finding, digest string) string {
	var fields []string
	add := func(name, value string) {
		if value != "" {
			quoted, _ := jsontext.AppendQuote(nil, value) // it only replaces what is not UTF-8
			fields = append(fields, name+": "+string(schema.PrintableJSON(quoted)))
		}
	}
	add("rule", f.Rule)
	add("address", f.Address)
	if f.isUnforeseen() {
		add("name", f.Name)
	}
	add("verb", string(f.Verb))
	add("digest", digest)
	add("reason", "SAY WHY")
	return "{" + strings.Join(fields, ", ") + "}"
}

// waiverSet applies the waivers for one plan, and remembers which were of use.
type waiverSet struct {
	policy *Policy
	now    time.Time
	digest string
	all    []*Waiver
	// exact holds the waivers without wildcards by rule and address, so that many of them stay cheap.
	exact     map[[2]string][]*Waiver
	wildcards map[string]wildcardIndex // by rule
	// missed holds those that have the address of a finding, and do not cover it.
	used, missed map[*Waiver]bool
}

func newWaiverSet(policy *Policy, plan *schema.Plan, now time.Time) *waiverSet {
	w := &waiverSet{
		policy: policy, now: now, digest: plan.Digest, exact: map[[2]string][]*Waiver{}, wildcards: map[string]wildcardIndex{},
		used: map[*Waiver]bool{}, missed: map[*Waiver]bool{},
	}
	patterns := map[string][]*Waiver{}
	for _, waiver := range policy.waivers {
		if waiver.Stack != "" && waiver.Stack != plan.Stack {
			continue
		}
		w.all = append(w.all, waiver)
		switch key := [2]string{waiver.Rule, waiver.Address}; {
		case w.expired(waiver), w.isForAnotherPlan(waiver):
		case strings.Contains(waiver.Address, "*"):
			patterns[waiver.Rule] = append(patterns[waiver.Rule], waiver)
		default:
			w.exact[key] = append(w.exact[key], waiver)
		}
	}
	for rule, waivers := range patterns {
		w.wildcards[rule] = indexWildcards(waivers)
	}
	return w
}

func (w *waiverSet) expired(waiver *Waiver) bool {
	return waiver.Expires != "" && !w.now.Before(waiver.end)
}

func (w *waiverSet) isForAnotherPlan(waiver *Waiver) bool {
	return waiver.Digest != "" && waiver.Digest != w.digest
}

func (w *waiverSet) apply(f *Finding) {
	for _, waiver := range slices.Concat(w.wildcards[f.Rule].candidates(f.Address, f.Action), w.exact[[2]string{f.Rule, f.Address}], w.exact[[2]string{f.Rule, f.Action}]) {
		switch {
		case !waiver.fits(f):
			w.missed[waiver] = w.missed[waiver] || waiver.addresses(f)
		case waiver.foresees(f):
			f.Status, f.Blocks, f.Waiver, f.Unnamed, w.used[waiver] = Waived, false, waiver, nil, true
		case f.Waiver == nil:
			f.Unnamed, w.missed[waiver] = waiver, true
		}
	}
}

func (w *waiverSet) idle() (idle []IdleWaiver) {
	names := w.policy.Rules()
	for _, waiver := range w.all {
		switch {
		case w.used[waiver]:
		case w.expired(waiver):
			idle = append(idle, IdleWaiver{*waiver, true, "it held until " + waiver.Expires})
		case !slices.Contains(names, waiver.Rule):
			idle = append(idle, IdleWaiver{*waiver, false, "there is no such rule; " + schema.Suggest(waiver.Rule, names)})
		case w.isForAnotherPlan(waiver):
			idle = append(idle, IdleWaiver{*waiver, false, "it is for a plan with another digest"})
		case w.missed[waiver]:
			idle = append(idle, IdleWaiver{*waiver, false, "what the rule finds there has another name, server, owner, verb or cause"})
		default:
			idle = append(idle, IdleWaiver{*waiver, false, "the rule finds nothing there"})
		}
	}
	return idle
}
