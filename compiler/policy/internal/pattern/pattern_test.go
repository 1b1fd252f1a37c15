package pattern

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"
	"pgregory.net/rapid"

	"github.com/plan/plan/schema"
)

const helpers = `
import ("list", "net", "strings", "struct")
_used: [list.MaxItems, net.IPv4, strings.MinRunes, struct.MaxFields]
#Either: {d: [string]: "x"} | {d: [string]: "y"}
_either: {d: [...1]} | {d: [...2]}
let Either = {a?: 1} | {a?: 2}
_viaLet: Either
_generated: or([for n in [1, 2] {d: [...n]}])
_limit: *4 | int
`

func compileText(text string, every bool) (*Pattern, schema.Problems) {
	var problems schema.Problems
	file, err := parser.ParseFile("policy.cue", helpers+"p: "+text)
	if err != nil {
		panic(err)
	}
	Prepare([]*ast.File{file})
	v := cuecontext.New().BuildFile(file).LookupPath(cue.ParsePath("p"))
	return Compile(v, Options{
		Every: every, Source: func(cue.Value) string { return "" },
		Report: func(problem schema.Problem) { problems = append(problems, problem) },
	}), problems
}

func TestMatch(t *testing.T) {
	const ref, secret = `"${{ db.ipv4 }}"`, `"${{ secret.env.T }}"`
	for _, test := range []struct {
		pattern, value string
		some, every    Outcome
	}{
		{`{a: 1}`, `{"a": 1, "b": 2}`, Yes, Yes},
		{`{a: 1}`, `{"b": 2}`, No, No},
		{`{a: {b?: 1}}`, `{}`, No, No},
		{`{a?: 1}`, `{}`, Yes, Yes},
		{`{a?: 1}`, `{"a": 2}`, No, No},
		{`{a!: _}`, `{}`, No, No},
		{`{a?: _|_}`, `{}`, Yes, Yes},
		{`{a?: _|_}`, `{"a": false}`, No, No},
		{`{}`, `{"a": 1}`, Yes, Yes},
		{`close({a: 1})`, `{"a": 1, "b": 2}`, Yes, Yes},

		{`{[string]: 1}`, `{"a": 1, "b": 2}`, Yes, No},
		{`{[string]: 1}`, `{}`, No, Yes},
		{`{[=~"^raw"]: 1}`, `{"raw.a": 1, "b": "text"}`, Yes, Yes},
		{`[...1]`, `[1, 2]`, Yes, No},
		{`[...1]`, `[]`, No, Yes},
		{`[...{a: 1, b: 1}]`, `[{"a": 1}, {"b": 1}]`, No, No},
		{`[1, 2]`, `[1, 2]`, Yes, Yes},
		{`[1]`, `[1, 2]`, No, No},
		{`[1, ...]`, `[1]`, Yes, Yes},
		{`[]`, `[]`, Yes, Yes},

		{`>4`, `"8"`, Yes, Yes},
		{`>4`, `"4"`, No, No},
		{`int & >4 & <10`, `"8"`, Yes, Yes},
		{`int & >4`, `"8.5"`, No, No},
		{`!=4`, `"4"`, No, No},
		{`<=_limit`, `5`, No, No},
		{`_limit`, `5`, No, No},
		{`>"b"`, `"c"`, Yes, Yes},
		{`>4`, `"0-3"`, Clash, Clash},
		{`>4`, `"Inf"`, Clash, Clash},
		{`>4`, `true`, Clash, Clash},
		{`4`, `"4"`, Clash, Clash},
		{`true`, `"true"`, Clash, Clash},
		{`!="a"`, `1`, Clash, Clash},
		{`=~"a"`, `1`, Clash, Clash},
		{`string`, `1`, Clash, Clash},
		{`{a: 1}`, `"text"`, Clash, Clash},
		{`[...1]`, `{}`, Clash, Clash},
		{`>4 | =~"-"`, `"0-3"`, Yes, Yes},
		{`>4 | "all"`, `"0-3"`, No, No},
		{`>4 | true`, `"0-3"`, Clash, Clash},
		{`{a: >4} | {b: 1}`, `{"a": "0-3"}`, Clash, Clash},
		{`{size: >4, type: "disk"}`, `{"type": "nic", "size": "big"}`, No, No},

		// CUE's own evaluation keeps only the first of each of these alternatives.
		{`{d: [string]: "x"} | {d: [string]: "y"}`, `{"d": {"a": "y"}}`, Yes, Yes},
		{`#Either`, `{"d": {"a": "y"}}`, Yes, Yes},
		{`{#Either}`, `{"d": {"a": "y"}}`, Yes, Yes},
		{`{#Either, k: 1}`, `{"d": {"a": "y"}, "k": 1}`, Yes, Yes},
		{`{_either}`, `{"d": [2]}`, Yes, Yes},
		{`_either & {k: 1}`, `{"d": [2], "k": 1}`, Yes, Yes},
		{`_either & {k: 1}`, `{"d": [2], "k": 2}`, No, No},
		{`{in: _either}`, `{"in": {"d": [2]}}`, Yes, Yes},
		{`[..._either]`, `[{"d": [2]}]`, Yes, Yes},
		{`{[string]: _either}`, `{"in": {"d": [2]}}`, Yes, Yes},
		{`Either`, `{"a": 2}`, Yes, Yes},
		{`_viaLet`, `{"a": 2}`, Yes, Yes},
		{`{in: Either}`, `{"in": {"a": 2}}`, Yes, Yes},
		{`or([for n in [1, 2] {d: [...n]}])`, `{"d": [2]}`, Yes, Yes},
		{`and([_either, {k: 1}])`, `{"d": [2], "k": 1}`, Yes, Yes},
		{`{if true {_either}}`, `{"d": [2]}`, Yes, Yes},
		{`{if true {in: _either}}`, `{"in": {"d": [2]}}`, Yes, Yes},
		{`{for n in [1] {"in\(n)": {d: [...n]} | {d: [...(n + 1)]}}}`, `{"in1": {"d": [2]}}`, Yes, Yes},
		{`{a: _either}["a"]`, `{"d": [2]}`, Yes, Yes},
		{`[_either][0]`, `{"d": [2]}`, Yes, Yes},
		{`{a: _either}.a`, `{"d": [2]}`, Yes, Yes},
		{`[...1] | [...2]`, `[2]`, Yes, Yes},
		{`{_generated}`, `{"d": [2]}`, Yes, Yes},
		{`{in: _generated, k?: 1}`, `{"in": {"d": [2]}}`, Yes, Yes},
		{`{_generated, k?: 1}`, `{"d": [2]}`, Yes, Yes},
		{`{d: [...{a: 1}]} & {d: [...{b: 1}]}`, `{"d": [{"a": 1}, {"b": 1}]}`, No, No},

		{`net.IPv4`, `"10.0.0.1"`, Yes, Yes},
		{`net.IPv4`, `"ten"`, No, No},
		{`strings.MinRunes(3) & =~"a"`, `"ab"`, No, No},
		{`list.MaxItems(1)`, `[1, 2]`, No, No},
		{`list.MinItems(2) & [...1]`, `[1, 2]`, Yes, No},
		{`struct.MaxFields(1) & {a: 1}`, `{"a": 1, "b": 2}`, No, No},
		{`list.Contains("a")`, `["b", "a"]`, Yes, Yes},
		{`matchN(0, [{a: 1}])`, `{}`, Yes, Yes},
		{`matchN(0, [{a: 1}])`, `{"a": 1}`, No, No},
		{`matchN(>=1, ["a", =~"b"])`, `"b"`, Yes, Yes},

		{`"true"`, ref, Unknown, Unknown},
		{`!="true"`, secret, Unknown, Unknown},
		{`>4`, ref, Unknown, Unknown},
		{`net.IPv4`, ref, Unknown, Unknown},
		{`string`, ref, Yes, Yes},
		{`_`, secret, Yes, Yes},
		{`true`, ref, Clash, Clash},
		{`{a: "x", b: "y"}`, `{"a": ` + ref + `, "b": "n"}`, No, No},
		{`{a: "x", b: "y"}`, `{"a": ` + ref + `, "b": "y"}`, Unknown, Unknown},
		{`[..."x"]`, `[` + ref + `, "x"]`, Yes, Unknown},
		{`[..."x"]`, `[` + ref + `, "y"]`, Unknown, No},
		{`list.MaxItems(1)`, `[` + ref + `]`, Yes, Yes},
		{`list.Contains("a")`, `[` + ref + `]`, Unknown, Unknown},
		{`matchN(0, ["x"])`, ref, Unknown, Unknown},
		{`"${{ a.b }}"`, `"$${{ a.b }}"`, Yes, Yes},

		{`{"$secret": =~"^env"}`, secret, Yes, Yes},
		{`{"$secret": _}`, `"plain"`, No, No},
		{`{"$secret": _}`, ref, No, No},
		{`{"$secret": "env.A"}`, `{"a": ["x ${{ secret.env.A }} ${{ secret.env.B }}"], "n": 1}`, Yes, No},
		{`{"$ref": "db.ipv4"}`, ref, Yes, Yes},
		{`{"$literal": =~"^http:"}`, `"http://${{ db.ipv4 }}/"`, Yes, No},
	} {
		var value any
		if err := json.Unmarshal([]byte(test.value), &value); err != nil {
			t.Fatal(err)
		}
		for every, want := range map[bool]Outcome{false: test.some, true: test.every} {
			pattern, problems := compileText(test.pattern, every)
			if problems != nil {
				t.Errorf("%s: %v", test.pattern, problems)
			} else if got := pattern.Match(value); got != want {
				t.Errorf("%s on %s, every=%v: outcome %d, want %d", test.pattern, test.value, every, got, want)
			} else if want >= Unknown && len(pattern.Explain(value)) == 0 {
				t.Errorf("%s on %s, every=%v: no evidence", test.pattern, test.value, every)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`{a: 1 & 2} | {b: 1}`:             "conflicting values",
		`{a?: 1 & 2}`:                     "conflicting values",
		`{[string]: 1 & 2}`:               "conflicting values",
		`[...(1 & 2)]`:                    "conflicting values",
		`=~"("`:                           "missing closing )",
		`{a: string, b: a}`:               "compare one field with another",
		`{a: string, b: !=a}`:             "non-concrete",
		`{[K=string]: {name: K}}`:         "compare one field with another",
		`{a?: p}`:                         "",
		`strings.MinRunes`:                "is a function",
		`matchIf({a: 1}, {b: 1}, _)`:      "cannot use matchIf",
		`{"$join": _}`:                    "joined string",
		`{"$secret"?: _}`:                 "cannot be optional",
		`{a: string, if a == "x" {b: 1}}`: "",
	} {
		if _, problems := compileText(text, false); problems == nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, problems, want)
		}
	}
}

func TestEvidenceIsWhatDecided(t *testing.T) {
	value := schema.Props{"a": []any{1.0, 7.0, 9.0}, "b": "${{ db.id }}"}
	for _, test := range []struct {
		pattern string
		every   bool
		want    string
	}{
		{`{a: [...>5]}`, false, "a.1=7 a.2=9"},
		{`{a: [...>5], b: "x", c: _}`, true, "a.0=1 c=<nil>"},
		{`{a: [...>0], b: "x"}`, true, "b=${{ db.id }}"},
		{`{a: [...9]} | {b: "x"} | {c: _}`, false, "a.2=9"},
	} {
		pattern, _ := compileText(test.pattern, test.every)
		var got []string
		for _, e := range pattern.Explain(value) {
			got = append(got, fmt.Sprintf("%s=%v", e.Path, e.Value))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: evidence %q, want %q", test.pattern, got, test.want)
		}
	}
}

// Rechecking only what was undecided relies on this.
func TestADecidedOutcomeHoldsForAnyValueOfAReference(t *testing.T) {
	leaves := rapid.SampledFrom([]string{`"x"`, `!="x"`, `=~"y"`, `string`, `"x" | "y"`})
	var patterns func(depth int) *rapid.Generator[string]
	patterns = func(depth int) *rapid.Generator[string] {
		if depth == 0 {
			return leaves
		}
		return rapid.Custom(func(t *rapid.T) string {
			form := rapid.SampledFrom([]string{
				`{a: %s, b: %s}`, `{a?: %s, b?: %s}`, `{[string]: %s} | {a: %s}`, `matchN(0, [{a: %s}, {[string]: %s}])`, `matchN(1, [{a: %s}, {b: %s}])`,
			}).Draw(t, "form")
			return fmt.Sprintf(form, patterns(depth-1).Draw(t, "first"), patterns(depth-1).Draw(t, "second"))
		})
	}
	strs := rapid.SampledFrom([]string{"x", "y", "z", "${{ db.id }}"})
	keys := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		pattern, problems := compileText(patterns(2).Draw(t, "pattern"), rapid.Bool().Draw(t, "every"))
		if problems != nil {
			t.Fatal(problems)
		}
		value := schema.ValueOf(rapid.MapOf(keys, rapid.MapOf(keys, strs)).Draw(t, "value"))
		before := pattern.Match(value)
		for _, text := range []string{"x", "y", "z"} {
			after := pattern.Match(schema.Fold(value, func(schema.Part) (string, bool) { return text, true }))
			if after >= Unknown || before != Unknown && after != before {
				t.Fatalf("outcome %d, and %d once the reference is %q", before, after, text)
			}
		}
	})
}
