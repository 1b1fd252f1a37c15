package policy

import (
	"strings"
	"testing"
)

const partlyKnown = `
resources: {
	db: {kind: "lxd.instance", source: "busybox", config: {"user.tier": "gold", "user.size": "9"}}
	app: {kind: "lxd.instance", source: "busybox", config: {"user.tier": resources.db.#out.id, "user.size": "1", "user.key": "${{ secret.env.KEY }}"}}
	br0: {kind: "host.bridge", cidr: "10.1.0.0/24"}
}`

// However a rule gets at a value, CUE is handed that value, and an unknown one makes the rule undecided.
func TestFreeFormFollowsEachWayToAValue(t *testing.T) {
	plan := planOf(t, partlyKnown)
	const gold = `[for a, r in SOURCE if r.config."user.tier" != _|_ if r.config."user.tier" == "gold" {address: a}]`
	from := func(source string) string { return strings.Replace(gold, "SOURCE", source, 1) }
	for _, rule := range []string{
		`rules: r: violations: ` + from("plan.resources"),
		`rules: r: violations: ` + from(`plan["resources"]`),
		`_all: plan.resources, rules: r: violations: ` + from("_all"),
		`_all: plan.resources, _all: {}, rules: r: violations: ` + from("_all"),
		`#All: plan.resources, rules: r: violations: ` + from("#All"),
		`let All = plan.resources, rules: r: violations: ` + from("All"),
		`A=_all: plan.resources, rules: r: violations: ` + from("A"),
		`_h: _all: plan.resources, rules: r: violations: ` + from("_h._all"),
		`_h: all: plan.resources, rules: r: violations: ` + from("_h.all"),
		`rules: r: {_all: plan.resources, violations: ` + from("_all") + `}`,
		`rules: r: {let All = plan.resources, violations: ` + from("All") + `}`,
		`_lxd: {for k, v in plan.resources if v.kind == "lxd.instance" {(k): v}}, rules: r: violations: ` + from("_lxd"),
		`_lxd: {for k, v in plan.resources {"\(k)": {v, extra: 1}}}, rules: r: violations: ` + from("_lxd"),
		`rules: r: violations: ` + from("[plan.resources][0]"),
		`rules: r: violations: ` + from("(plan.resources & {})"),
		`#Rule: {_in: _, violations: ` + from("_in.resources") + `, ...}, rules: r: #Rule & {_in: plan}`,
		`for name in ["r"] {rules: (name): violations: ` + from("plan.resources") + `}`,
		`rules: [string]: violations: ` + from("plan.resources"),
		`_found: ` + from("plan.resources") + `, rules: r: violations: _found`,
		`rules: r: violations: [for a, r in plan.resources let c = *r.config | {} for k, v in c if k == "user.tier" if v == "gold" {address: a}]`,
		`rules: r: violations: [for a, r in plan.resources if (*r.config["user.\("tier")"] | "") == "gold" {address: a}]`,
		`rules: r: violations: [for a, r in plan.resources if (r.config."user.tier" & "gold") != _|_ {address: a}]`,
		`rules: r: violations: [for a, r in plan.resources if r.kind == "lxd.instance" {_tier: r.config."user.tier", if _tier =~ "gold" {address: a}}][1:]`,
	} {
		t.Run("", func(t *testing.T) {
			verdict := verdictOf(t, load(t, "plan: _\nrules: r: message: \"m\"\n"+rule), plan)
			if got := outline(verdict); got != "deny! db, undecided! app" {
				t.Errorf("%s\ngives %q", rule, got)
			}
		})
	}
}

func TestFreeFormIsUndecidedOnlyAboutWhatItReads(t *testing.T) {
	plan := planOf(t, partlyKnown)
	for violations, want := range map[string]string{
		`[for a, r in _lxd if strconv.Atoi(r.config."user.size") > 5 {address: a}]`:                                                  "deny! db",
		`[for a, r in _lxd if r.config."user.key" != _|_ {address: a}]`:                                                              "deny! app",
		`[for a, r in _lxd if r.config."user.key"."$secret" != _|_ {address: a, value: r.config."user.key"."$secret"}]`:              "deny! app",
		`[for a, r in _lxd if len(r.config) > 2 {address: a}]`:                                                                       "deny! app",
		`[if len(plan.actions) > 1 {value: len(plan.actions)}]`:                                                                      "deny! stack:shop",
		`[for a, r in _lxd if len(r.config."user.tier") == 1 {address: a}]`:                                                          "undecided! app",
		`[for a, r in _lxd if r.config."user.size" == "1" || r.config."user.tier" == "x" {address: a, value: r.config."user.size"}]`: "deny! app, undecided! app",
		`[if plan.resources.app.config."user.tier" =~ "x" {}]`:                                                                       "undecided! app",
	} {
		policy := load(t, `import "strconv"
			_used: strconv.Atoi("1")
			plan: _
			_lxd: {for a, r in plan.resources if r.kind == "lxd.instance" {(a): r}}
			rules: unrelated: {message: "m", violations: [for r in plan.resources if r.name == "none" {value: r}], undecided: "allow", severity: "warn"}
			rules: r: {message: "m", violations: `+violations+`}`)
		if got := strings.Replace(outline(verdictOf(t, policy, plan)), ", undecided app", "", 1); got != want {
			t.Errorf("%s\ngives %q, want %q", violations, got, want)
		}
	}
}
