package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A Verdict says how a recorded object was found.
type Verdict string

// The verdicts.
const (
	InSync      Verdict = "ok"
	Missing     Verdict = "missing"
	Drifted     Verdict = "drifted"
	Unhealthy   Verdict = "unhealthy"
	Pending     Verdict = "pending"     // the server holds what the spec says, and the running machine does not yet
	Unreachable Verdict = "unreachable" // it could not be seen, and its record stays as it is
	Unfinished  Verdict = "unfinished"  // a run left work on it half done
)

const markLost = "its ownership mark is gone, so another stack could take it"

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
		record, observed := state.Records[key], observations[key]
		finding := Finding{Resource: key, Kind: record.Resource.Kind, Verdict: InSync, Warnings: observed.Warnings}
		meant := observed.Ours || !record.HoldsObject()
		if observed.Exists && meant {
			finding.Drift = record.Drift(observed)
		}
		asObserved := *record
		asObserved.Status, asObserved.Facts = observed.Status, schema.Amend(record.Facts, observed.Facts)
		pending, weakened := PendingReason(key, &asObserved, state.Records), unconfined(record, observed, state.Records)
		switch {
		case observed.Unreachable != "":
			finding.Verdict, finding.Reason = Unreachable, observed.Unreachable
		case !record.Settled():
			finding.Verdict, finding.Reason = Unfinished, "a run left work on it half done"
		case record.HoldsObject() && observed.Exists && !observed.Ours:
			finding.Verdict, finding.Reason = Missing, "another object has its name"
		case record.HoldsObject() && !observed.Exists:
			finding.Verdict = Missing
		case observed.Unhealthy != "":
			finding.Verdict, finding.Reason = Unhealthy, observed.Unhealthy
		case len(weakened) > 0:
			finding.Verdict, finding.Reason = Drifted, unconfinedReason(weakened)
		case observed.MarkLost:
			finding.Verdict, finding.Reason = Drifted, markLost
		case len(finding.Drift) > 0:
			finding.Verdict = Drifted
		case pending != "":
			finding.Verdict, finding.Reason = Pending, pending
		}
		findings = append(findings, finding)
	}
	return findings
}

// PendingReason says what the machine of the record at key waits for, and what settles that; "" if it waits for nothing.
func PendingReason(key string, record *schema.Record, records map[string]*schema.Record) string {
	settings := kinds.Pending(record, records)
	if len(settings) == 0 {
		return ""
	}
	return fmt.Sprintf("it gets %s only at its next start; compile with --restart %s", strings.Join(settings, ", "), schema.AddressOf(key))
}

// unconfined lists what weakens an object's confinement, but for what it gets from a resource of the stack that asks for it.
func unconfined(record *schema.Record, observed *schema.Observation, records map[string]*schema.Record) []schema.Path {
	return slices.DeleteFunc(slices.Clone(observed.Unconfined), func(path schema.Path) bool {
		return slices.ContainsFunc(record.Resource.DependsOn, func(address string) bool {
			used := records[address]
			return used.HoldsObject() && used.Resource.Kind != record.Resource.Kind && path.Lookup(used.Resource.Props) != nil
		})
	})
}

func unconfinedReason(paths []schema.Path) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = path.String()
	}
	return "its confinement is weakened by " + strings.Join(names, ", ") + ", which the spec does not have; undo that on the server and restart, or add it to the spec"
}
