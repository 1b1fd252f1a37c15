package policy

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

const verdictFormat = 1

// A Status says what a finding amounts to.
type Status string

// The statuses. Deny and Warn are also the severities of rules.
const (
	Deny      Status = "deny"
	Undecided Status = "undecided"
	Warn      Status = "warn"
	Waived    Status = "waived"
)

// A Verdict is the result of a review. Its JSON form is that of plan review --format json.
type Verdict struct {
	Format int    `json:"format"`
	Stack  string `json:"stack"`
	Digest string `json:"digest"`
	// Denied says that at least one finding blocks the plan.
	Denied  bool   `json:"denied"`
	Summary Counts `json:"summary"`
	// Findings come with those that block first.
	Findings []Finding    `json:"findings"`
	Rules    []RuleResult `json:"rules"`
	// Waivers lists those that are expired or unused.
	Waivers []IdleWaiver `json:"idleWaivers"`

	gate  *gate
	files *files
}

// Counts are the numbers of findings, by status.
type Counts struct {
	Deny      int `json:"deny"`
	Undecided int `json:"undecided"`
	Warn      int `json:"warn"`
	Waived    int `json:"waived"`
}

// A RuleResult says what one rule did.
type RuleResult struct {
	Name     string `json:"name"`
	Each     string `json:"each"`
	Severity Status `json:"severity"`
	Message  string `json:"message"`
	// Source is file:line of the rule.
	Source string `json:"source"`
	// Matched is the number of things that the rule applied to.
	Matched int `json:"matched"`
	Counts
}

// A Finding is a violation of a rule, or a place where the rule cannot decide yet.
type Finding struct {
	Rule   string `json:"rule"`
	Status Status `json:"status"`
	Blocks bool   `json:"blocks"`
	// Address is that of a resource, or connection:LABEL, secret:REF, output:NAME or stack:NAME.
	Address string `json:"address"`
	// Action is the id of the action at fault, if it is one.
	Action string `json:"action,omitzero"`
	// Verb is that of the action, as a waiver names it.
	Verb schema.Verb `json:"verb,omitzero"`
	Object
	// Causes are those of the action's for which the rule finds it.
	Causes  []schema.Cause `json:"causes,omitempty"`
	Message string         `json:"message"`
	// Source is file:line in the spec, where the plan has one.
	Source string  `json:"source,omitzero"`
	Values []Value `json:"values"`
	// Access is the flow at fault, if it is one, and Unknown what the analysis could not see.
	Access  *schema.Access `json:"access,omitzero"`
	Unknown string         `json:"unknown,omitzero"`
	Waiver  *Waiver        `json:"waiver,omitzero"`
	// Unnamed is a waiver that would hold if it named the object.
	Unnamed *Waiver `json:"waiverWithoutName,omitzero"`
	// SuggestedWaiver excuses a finding that blocks, in this plan alone. It is the text of one element of a list of waivers.
	SuggestedWaiver string `json:"suggestedWaiver,omitzero"`

	rule *rule
	each string // the sort of its subject
	// waitsFor lists the resources whose values an undecided finding needs.
	waitsFor []string
}

// A Value is one that offends, or that is not known, as the plan's JSON spells it.
type Value struct {
	Path     schema.Path `json:"path,omitzero"`
	Value    any         `json:"value,omitzero"`
	Missing  bool        `json:"missing,omitzero"`
	Redacted bool        `json:"redacted,omitzero"`
}

func (c *Counts) add(status Status) {
	switch status {
	case Deny:
		c.Deny++
	case Undecided:
		c.Undecided++
	case Warn:
		c.Warn++
	case Waived:
		c.Waived++
	}
}

func (v *Verdict) count(rules []*rule, matched map[*rule]int) {
	v.Rules = make([]RuleResult, len(rules))
	results := map[*rule]*RuleResult{}
	for i, r := range rules {
		v.Rules[i] = RuleResult{Name: r.name, Each: strings.Join(r.each, ", "), Severity: r.Severity, Message: r.Message, Source: r.source, Matched: matched[r]}
		results[r] = &v.Rules[i]
	}
	for _, f := range v.Findings {
		v.Summary.add(f.Status)
		results[f.rule].add(f.Status)
		v.Denied = v.Denied || f.Blocks
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.rank(), b.rank()) })
}

func (f *Finding) rank() int {
	if f.Blocks && f.Status == Undecided {
		return 1
	}
	return slices.Index([]Status{Deny, "", Undecided, Warn, Waived}, f.Status)
}

// suggestions returns each suggested waiver once.
func (v *Verdict) suggestions() (waivers []string) {
	listed := map[string]bool{"": true}
	for _, f := range v.Findings {
		if !listed[f.SuggestedWaiver] {
			waivers, listed[f.SuggestedWaiver] = append(waivers, f.SuggestedWaiver), true
		}
	}
	return waivers
}

// Formats lists the forms in which a verdict can be written.
func Formats() []string { return []string{"text", "markdown", "json", "sarif", "junit"} }

// Write writes the verdict in one of the [Formats].
func (v *Verdict) Write(out io.Writer, format string) (err error) {
	var data []byte
	switch format {
	case "text":
		data = v.text()
	case "markdown":
		data = v.markdown()
	case "json":
		data, err = encodeJSON(v)
	case "sarif":
		data, err = encodeJSON(v.sarif())
	case "junit":
		data, err = v.junit()
	default:
		err = fmt.Errorf("unknown format %q: %s", format, schema.Suggest(format, Formats()))
	}
	if err == nil {
		_, err = out.Write(data)
	}
	return err
}

// encodeJSON escapes what JSON lets through but a terminal would act on.
func encodeJSON(document any) ([]byte, error) {
	data, err := schema.Encode(document)
	return schema.PrintableJSON(data), err
}
