package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
)

// refused plays exec, with one value for every reference, and lists the actions that the verdict refuses.
func refused(verdict *Verdict, plan *schema.Plan, value string) string {
	var ids []string
	resolve := func(part schema.Part) (string, bool) { return value, part.Secret == "" }
	for _, action := range plan.Actions {
		resource := plan.Resources[action.Resource]
		if resource == nil || schema.Known(resource.Props) {
			continue
		}
		folded := resource.Folded(resolve)
		if verdict.Recheck(folded, leadingTo(action, folded)) != nil {
			ids = append(ids, action.ID)
		}
	}
	return strings.Join(ids, " ")
}

func TestRecheck(t *testing.T) {
	plan := planOf(t, `resources: {
		db: {kind: "lxd.instance", source: "busybox"}
		base: {kind: "lxd.profile", config: "user.via": resources.db.#out.id}
		app: {kind: "lxd.instance", source: "busybox", state: "stopped", config: "user.peer": "at \(resources.db.#out.id)"}
		web: {kind: "lxd.instance", source: "busybox", state: "stopped", profiles: ["base"]}
	}`)
	for rule, want := range map[string]string{
		`each: "resource", forbid: config: "user.peer": =~"bad"`:                                                                  "app:create",
		`each: "resource", where: config: "user.peer": =~"bad", require: protect: true`:                                           "app:create",
		`each: "resource", forbid: uses: [string]: config: "user.via": "bad"`:                                                     "base:create",
		`each: "action", forbid: changes: [...{path: #"config."user.peer""#, to: =~"bad"}]`:                                       "app:create",
		`each: "action", forbid: desired: config: "user.peer": =~"bad"`:                                                           "app:create",
		`each: "plan", forbid: resources: app: config: "user.peer": =~"bad"`:                                                      "app:create",
		`each: "plan", forbid: actions: [...{changes: [...{path: #"config."user.via""#, to: "bad"}]}]`:                            "base:create",
		`violations: [for a, r in plan.resources if (*r.config."user.peer" | "") =~ "bad" {address: a}]`:                          "app:create",
		`violations: [if plan.resources.app.config."user.peer" == "at bad" && plan.resources.base.config."user.via" == "bad" {}]`: "app:create base:create",
	} {
		text := `plan: _, rules: r: {message: "m", undecided: "defer", ` + rule + `}`
		for value, want := range map[string]string{"bad": want, "good": ""} {
			verdict := verdictOf(t, load(t, text), plan)
			if verdict.Denied || verdict.Summary.Undecided == 0 {
				t.Errorf("%s\nis not deferred: %s", rule, outline(verdict))
			} else if got := refused(verdict, plan, value); got != want {
				t.Errorf("%s\nwith %q refuses %q, want %q", rule, value, got, want)
			}
		}
		waived := verdictOf(t, load(t, text, `waivers: [{rule: "r", address: "**", reason: "why", expires: "2031-01-01"}]`), plan)
		if got := refused(waived, plan, "bad"); got != "" {
			t.Errorf("%s\nrefuses %q in spite of the waiver", rule, got)
		}
	}
}

func TestOnlyWhatExecWillShowCanBeDeferred(t *testing.T) {
	plan := planOf(t, `resources: {
		db: {kind: "lxd.instance", source: "busybox"}
		app: {kind: "lxd.instance", source: "busybox", config: {"user.peer": resources.db.#out.id, "user.key": "${{ secret.env.KEY }}"}}
	}
	outputs: id: resources.db.#out.id`)
	for _, rule := range []string{
		`each: "resource", forbid: config: "user.key": "x"`,
		`each: "undo", forbid: desired: config: "user.peer": "x"`,
		`each: "plan", forbid: outputs: id: "x"`,
	} {
		for undecided, want := range map[string]bool{"block": true, "defer": true, "allow": false} {
			verdict := verdictOf(t, load(t, fmt.Sprintf(`rules: r: {message: "m", undecided: %q, %s}`, undecided, rule)), plan)
			if verdict.Denied != want || verdict.Summary.Undecided == 0 {
				t.Errorf("%s, %s: %s", rule, undecided, outline(verdict))
			}
		}
	}
}

func TestManyReferencesToOneOutputCostOneEvaluation(t *testing.T) {
	plan := planOf(t, `resources: db: {kind: "lxd.instance", source: "busybox"}`+"\n"+manyInstances(20, `"user.peer": "at ${{ db.id }}:80"`))
	verdict := verdictOf(t, load(t, `rules: r: {each: "plan", forbid: resources: [string]: config: "user.peer": =~"bad", message: "m", undecided: "defer"}`), plan)
	evaluations := map[*subjects]bool{}
	for _, action := range plan.Actions {
		if action.Resource != "db" {
			folded := plan.Resources[action.Resource].Folded(func(schema.Part) (string, bool) { return "good", true })
			if err := verdict.Recheck(folded, action); err != nil {
				t.Fatal(err)
			}
			evaluations[verdict.gate.last.subjects] = true
		}
	}
	if len(evaluations) != 1 || evaluations[nil] {
		t.Errorf("the plan was judged %d times", len(evaluations))
	}
}
