package planner

import (
	"github.com/plan/plan/schema"
)

// A Verdict says how a recorded object was found.
type Verdict string

// The verdicts.
const (
	InSync     Verdict = "ok"
	Missing    Verdict = "missing"
	Drifted    Verdict = "drifted"
	Unhealthy  Verdict = "unhealthy"
	Unfinished Verdict = "unfinished" // a run left work on it half done
)

// A Finding compares one record with its real object.
type Finding struct {
	Resource string  `json:"resource"`
	Kind     string  `json:"kind"`
	Verdict  Verdict `json:"verdict"`
	// Drift leads from the recorded values to those found.
	Drift    []schema.Change `json:"drift,omitempty"`
	Reason   string          `json:"reason,omitzero"`
	Warnings []string        `json:"warnings,omitempty"`
}

// Compare returns a finding for each record that was observed, by address.
func Compare(state *schema.State, observations map[string]*schema.Observation) []Finding {
	findings := []Finding{}
	for _, key := range schema.SortedKeys(observations) {
		record, look := state.Records[key], observations[key]
		finding := Finding{Resource: key, Kind: record.Resource.Kind, Verdict: InSync, Warnings: look.Warnings}
		if look.Exists && (look.Ours || !record.HoldsObject()) {
			finding.Drift = record.Drift(look)
		}
		switch {
		case !record.Settled():
			finding.Verdict, finding.Reason = Unfinished, "a run left work on it half done"
		case record.HoldsObject() && look.Exists && !look.Ours:
			finding.Verdict, finding.Reason = Missing, "another object has its name"
		case record.HoldsObject() && !look.Exists:
			finding.Verdict = Missing
		case look.Unhealthy != "":
			finding.Verdict, finding.Reason = Unhealthy, look.Unhealthy
		case len(finding.Drift) > 0:
			finding.Verdict = Drifted
		}
		findings = append(findings, finding)
	}
	return findings
}
