package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/plan/plan/schema"
)

type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		AutomationDetails struct {
			ID string `json:"id"`
		} `json:"automationDetails"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifRule struct {
		ID                   string       `json:"id"`
		ShortDescription     sarifMessage `json:"shortDescription"`
		DefaultConfiguration struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
		Properties struct {
			Matched int `json:"matched"`
		} `json:"properties"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolConfigurationNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string       `json:"level"`
		Message sarifMessage `json:"message"`
	}
	sarifResult struct {
		RuleID              string             `json:"ruleId"`
		RuleIndex           int                `json:"ruleIndex"`
		Level               string             `json:"level"`
		Message             sarifMessage       `json:"message"`
		Locations           []sarifLocation    `json:"locations"`
		PartialFingerprints map[string]string  `json:"partialFingerprints"`
		Suppressions        []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		LogicalLocations []sarifLogicalLocation `json:"logicalLocations"`
	}
	sarifLogicalLocation struct {
		FullyQualifiedName string `json:"fullyQualifiedName"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
)

// sarifText escapes what SARIF reads as an embedded link or an argument.
func sarifText(text string) sarifMessage {
	return sarifMessage{strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(schema.Printable(text))}
}

func sarifLevel(blocks bool) string {
	if blocks {
		return "error"
	}
	return "warning"
}

func (v *Verdict) sarif() sarifLog {
	var run sarifRun
	run.Tool.Driver.Name, run.AutomationDetails.ID = "plan", "plan/"+v.Stack+"/"
	indexes := map[string]int{}
	for i, r := range v.Rules {
		described := sarifRule{ID: r.Name, ShortDescription: sarifText(r.Message)}
		described.DefaultConfiguration.Level, described.Properties.Matched = sarifLevel(r.Severity == Deny), r.Matched
		run.Tool.Driver.Rules, indexes[r.Name] = append(run.Tool.Driver.Rules, described), i
	}
	invocation := sarifInvocation{ExecutionSuccessful: true}
	for _, waiver := range v.Waivers {
		invocation.Notifications = append(invocation.Notifications,
			sarifNotification{"warning", sarifText(located(waiver.Source, waiver.status()+" "+waiver.describe()))})
	}
	run.Invocations = []sarifInvocation{invocation}
	for _, f := range v.Findings {
		result := sarifResult{
			RuleID: f.Rule, RuleIndex: indexes[f.Rule], Level: sarifLevel(f.Blocks),
			Message: sarifText(strings.Join(append([]string{f.subject() + ": " + f.Message}, f.details()...), "; ")),
			// Code scanning drops a result without a file, so one that has none in the spec points at its rule.
			Locations:           []sarifLocation{sarifAt(cmp.Or(f.Source, v.Rules[indexes[f.Rule]].Source), f.Address)},
			PartialFingerprints: map[string]string{"ruleAndSubject/v1": fmt.Sprintf("%x", sha256.Sum256([]byte(f.Rule+"\x00"+f.subject())))},
		}
		if f.Waiver != nil {
			result.Suppressions = []sarifSuppression{{"external", schema.Printable(f.remark())}}
		}
		run.Results = append(run.Results, result)
	}
	const location = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	return sarifLog{location, "2.1.0", []sarifRun{run}}
}

func sarifAt(source, address string) sarifLocation {
	file, line := schema.SplitSource(source)
	location := sarifLocation{LogicalLocations: []sarifLogicalLocation{{schema.Printable(address)}}}
	location.PhysicalLocation.ArtifactLocation.URI = strings.ReplaceAll((&url.URL{Path: file}).EscapedPath(), ":", "%3A")
	location.PhysicalLocation.Region.StartLine = max(line, 1)
	return location
}
