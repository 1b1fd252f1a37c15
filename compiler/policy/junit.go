package policy

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/plan/plan/schema"
)

type (
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Class   string       `xml:"classname,attr"`
		Name    string       `xml:"name,attr"`
		File    string       `xml:"file,attr,omitempty"`
		Line    int          `xml:"line,attr,omitempty"`
		Failure *junitDetail `xml:"failure"`
		Skipped *junitDetail `xml:"skipped"`
	}
	junitDetail struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// junit has a case for each finding, which fails if it blocks and is skipped
// otherwise, and one that passes for each rule that found nothing.
func (v *Verdict) junit() ([]byte, error) {
	suite := junitSuite{Name: schema.Printable("plan review " + v.Stack)}
	add := func(rule, name, source string, blocks bool, detail *junitDetail) {
		test := junitCase{Class: schema.Printable(rule), Name: schema.Printable(name)}
		test.File, test.Line = schema.SplitSource(schema.Printable(source))
		if blocks {
			test.Failure = detail
			suite.Failures++
		} else if detail != nil {
			test.Skipped = detail
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, test)
	}
	for _, f := range v.Findings {
		detail := junitDetail{schema.Printable(string(f.Status) + ": " + f.Message), schema.Printable(strings.Join(f.details(), "; "))}
		add(f.Rule, f.subject(), f.Source, f.Blocks, &detail)
	}
	for _, r := range v.Rules {
		if r.Counts == (Counts{}) {
			add(r.Name, fmt.Sprintf("each %s: %d matched", r.Each, r.Matched), r.Source, false, nil)
		}
	}
	for _, waiver := range v.Waivers {
		add(waiver.Rule, "waiver for "+waiver.Address, waiver.Source, false, &junitDetail{Message: schema.Printable(waiver.status() + ": " + waiver.Note)})
	}
	suite.Tests = len(suite.Cases)
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}
