package schema

import (
	"encoding/json/v2"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func always(value string) Resolver { return func(Part) (string, bool) { return value, true } }

// awkwardValues returns seeded texts made of what means something to YAML or JSON.
func awkwardValues() []string {
	pieces := []string{"a", "b", " ", " #", ": ", `"`, "'", `\`, "\n", "\r\n", "\t", "- ", "[", "]", "{", "*", "&", "!", "|", "é", "😀", "\u0085", "\u2028", "\x7f", "\x01"}
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]string, 500)
	for i := range values {
		for range 1 + random.IntN(5) {
			values[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return values
}

func TestFiltersEncode(t *testing.T) {
	for template, want := range map[string]string{
		"${{ a.id|base64 }}":                   "YSJiCmM=",
		"${{ secret.env.K@2 | json }}":         `"a\"b\nc"`,
		"${{ secret.file.my key | indent  2}}": "a\"b\n  c",
		"${{ secret.file.a|b }}":               "a\"b\nc",
		"${{ a.id | json | escape }}":          `\"a\\\"b\\nc\"`,
	} {
		checkTemplate(t, template)
		if got := Expand(template, always("a\"b\nc")); got != want {
			t.Errorf("%s is %q, want %q", template, got, want)
		}
	}
	for _, template := range []string{"${{ a.id | }}", "${{ a.id | indent }}", "${{ a.id | indent -1 }}", "${{ secret.file.a | b64 }}", "${{ | json }}"} {
		if parts, err := ParseTemplate(template); err == nil {
			t.Errorf("%q is accepted as %v", template, parts)
		}
	}
	if got, want := Filters("json | base64").Forms("a"), []string{"a", `"a"`, "ImEi"}; !slices.Equal(got, want) {
		t.Errorf("the forms are %q, want %q", got, want)
	}
}

func TestJSONFilterReadsBack(t *testing.T) {
	for _, value := range awkwardValues() {
		text := []byte(Filters("json").Apply(value))
		var asJSON, asYAML string
		if err := json.Unmarshal(text, &asJSON); err != nil || asJSON != value {
			t.Errorf("JSON reads %q as %q, %v", value, asJSON, err)
		}
		if err := yaml.Unmarshal(text, &asYAML); err != nil || asYAML != value {
			t.Errorf("YAML reads %q as %q, %v", value, asYAML, err)
		}
	}
}

func documentProblems(template, value string) Problems {
	var problems Problems
	CheckDocuments(Props{"userData": template}, always(value), Report{Problems: &problems})
	return problems
}

func TestCloudConfigIsRightOrRefused(t *testing.T) {
	for _, form := range []string{
		"${{ a.id }}", `"${{ a.id }}"`, "'${{ a.id }}'", "|-\n  ${{ a.id }}", "|-\n  ${{ a.id | indent 2 }}", "${{ a.id | json }}", `"${{ a.id | escape }}"`,
	} {
		template, accepted := "#cloud-config\nkey: "+form+"\nlast: end\n", 0
		for _, value := range awkwardValues() {
			var read map[string]any
			err := yaml.Unmarshal([]byte(Expand(template, always(value)).(string)), &read)
			right := err == nil && len(read) == 2 && (read["key"] == value || form[0] == '|' && read["key"] == strings.TrimRight(value, "\n"))
			if refused := len(documentProblems(template, value)) > 0; refused == right {
				t.Errorf("%q in %q: refused is %v, and it reads as %q, %v", value, form, refused, read, err)
			}
			if right {
				accepted++
			}
		}
		if accepted == 0 {
			t.Errorf("%q takes no value", form)
		}
	}
}

func TestDocumentsTakeOrdinaryValues(t *testing.T) {
	const bare = "#cloud-config\nkey: ${{ a.id }}\n"
	for _, c := range []struct {
		template, value string
		refused         bool
	}{
		{bare, "10.0.0.10", false},
		{bare, "fd42::1", false},
		{bare, "5432", false},
		{bare, "0123", true},
		{bare, "no", true},
		{bare, "12:30", true},
		{bare, "1.10", true},
		{bare, "[a, b]", true},
		{"#cloud-config\nkey: ${{ a.id | indent 2 }}\n", "[a, b]", false},
		{"#cloud-config\nkey: \"${{ a.id | json }}\"\nb: ${{ a.id }}\n", "a", true},
		{"#cloud-config\n# ${{ a.id }}\na: b\n", "x\nruncmd: [reboot]", true},
		{"#cloud-config\nkey: |\n  {\"a\": ${{ a.id | json }}}\n", "a\"\nb", false},
		{"#cloud-config\nkey: |\n  a:\n    ${{ a.id | indent 4 }}\n", "b\nc\n", false},
		{"#cloud-config\nkey: |\n  ${{ a.id | indent 4 }}\n", "b\nc\n", true},
		{"#!/bin/sh\nkey: ${{ a.id }}\n", "a #b", false},
		{`{"a": "${{ a.id }}"}`, `a"b`, true},
		{`{"a": "${{ a.id }}"}`, "a #b", false},
		{`{"a": ${{ a.id }}}`, `{"b": 1}`, false},
	} {
		if problems := documentProblems(c.template, c.value); len(problems) > 0 != c.refused {
			t.Errorf("%q in %q: %v, want refused to be %v", c.value, c.template, problems, c.refused)
		}
	}
}
