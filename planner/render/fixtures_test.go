package render

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
)

// hostile holds something that each format would obey.
const hostile = "\x1b[2J\u202e\r\n```\n/close\n</script></details><img src=x onerror=alert(1)> @team #1 [a](http://b) www.b.c " +
	`"]; evil [label="\N &amp; {{script}} $$x$$ **b** fa:fa-car %%{init}%% direction TB \`

func formats(address string) map[string]func(io.Writer, *schema.Plan) error {
	return map[string]func(io.Writer, *schema.Plan) error{
		"text":     func(w io.Writer, plan *schema.Plan) error { return Text(w, plan, false) },
		"why":      func(w io.Writer, plan *schema.Plan) error { return Why(w, plan, address, false) },
		"markdown": func(w io.Writer, plan *schema.Plan) error { return Markdown(w, plan, analysisOf(plan)) },
		"html":     func(w io.Writer, plan *schema.Plan) error { return HTML(w, plan, analysisOf(plan)) },
		"dot":      Dot, "mermaid": Mermaid,
	}
}

// analysisOf returns an analysis that has a plan's texts in every place.
func analysisOf(plan *schema.Plan) *schema.Analysis {
	to, text := plan.Actions[0].Resource, plan.Actions[0].Reason
	flow := schema.Access{From: text, To: to, Protocol: "tcp", PortMin: 22, PortMax: 22, Via: []string{text}, Change: schema.Closed}
	flow.Entrance = schema.Entrance{Words: "its proxy", Name: text}
	return &schema.Analysis{
		Access:   []schema.Access{{From: "0.0.0.0/0", To: to, Protocol: schema.AnyProtocol, Public: true, Change: schema.Opened}, flow},
		Usage:    []schema.Usage{{Connection: text, What: schema.CPUs, Peak: 2, Quota: new(int64(1))}},
		Unknown:  []schema.Unknown{{Address: to, Reason: text, New: true}},
		Machines: map[string]schema.Machine{to: {Networks: []string{text}}},
	}
}

func show(t testing.TB, format string, plan *schema.Plan) string {
	t.Helper()
	var out strings.Builder
	if err := formats(plan.Actions[0].Resource)[format](&out, plan); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func act(id string, impact schema.Impact, reason string, needs []string, changes ...schema.Change) *schema.Action {
	address, verb, _ := strings.Cut(id, ":")
	return &schema.Action{ID: id, Resource: address, Kind: "lxd.instance", Verb: schema.Verb(verb), Impact: impact, Reason: reason, Needs: needs, Changes: changes}
}

func set(key string, from, to any) schema.Change {
	return schema.Change{Path: schema.Path{"config", key}, From: from, To: to}
}

func planOf(actions ...*schema.Action) *schema.Plan {
	return &schema.Plan{Stack: "shop", Op: schema.OpApply, Actions: actions, Summary: schema.Summarize(actions), Digest: "sha256:0123456789abcdef"}
}

// smallPlan replaces a database, and updates and restarts its user.
func smallPlan() *schema.Plan {
	plan := planOf(
		act("db:stop", schema.Disruptive, "source cannot change in place", nil),
		act("db:delete", schema.Destructive, "source cannot change in place", []string{"db:stop"}),
		act("db:create", schema.Safe, "source cannot change in place", []string{"db:delete"}, set("limits.cpu", nil, "2")),
		act("site/app:update", schema.Safe, "its fields differ", []string{"db:create"},
			set("user.db", "10.0.0.5", "${{ db.ipv4 }}"), set("user.user-data", "#cloud-config\npackages:\n- curl\n", "#cloud-config\npackages:\n- nginx\n")),
		act("site/app:restart", schema.Disruptive, "restartOnChange is set", []string{"site/app:update"}),
	)
	plan.Actions[0].Conditional, plan.Actions[0].Guard = true, schema.Guard{Exists: new(true), Status: []string{"running"}}
	plan.Actions[0].Teardown, plan.Actions[1].Teardown, plan.Actions[1].Loses = true, true, []string{"snapshot before"}
	plan.Actions[0].Changes = []schema.Change{{Path: schema.Path{schema.StateField}, From: "running", To: "stopped"}}
	plan.Secrets = []schema.Secret{"env.TOKEN"}
	plan.Undo = []*schema.Action{act("site/app:update", schema.Safe, "takes the update back", nil, set("user.db", "${{ db.ipv4 }}", "10.0.0.5"))}
	return plan
}

// sitesPlan has ten actions a site: four deletes, a sync, and five creates that each follow all four.
func sitesPlan(sites int) *schema.Plan {
	var actions []*schema.Action
	for site := range sites {
		stack := fmt.Sprintf("region%d/site%d", site/10, site)
		sync := act(stack+":sync", schema.Safe, "", nil)
		for i := range 4 {
			actions = append(actions, act(fmt.Sprintf("%s/old%d:delete", stack, i), schema.Destructive, "not in the spec", nil))
			sync.Needs = append(sync.Needs, actions[len(actions)-1].ID)
		}
		actions = append(actions, sync)
		for i := range 5 {
			id := fmt.Sprintf("%s/web%d:create", stack, i)
			actions = append(actions, act(id, schema.Safe, "not in the state", []string{sync.ID}, set("limits.cpu", nil, "2"), set("user.id", nil, id)))
		}
	}
	return planOf(actions...)
}

// planWith has text in every place that a plan can hold free text.
func planWith(text string) *schema.Plan {
	var actions []*schema.Action
	for i, id := range []string{"a/b:create", "a/c:create", "a/d:create", "e:delete"} {
		action := act(id, impacts[2-i/3], text, nil, set(text, "x\n"+text, text+"\ny"), set("list", nil, []any{text, schema.Props{text: text}}), set("own", nil, id+text))
		action.ID, action.Record, action.Part, action.From, action.Connection, action.Source = id+text, action.Resource+"~"+text, text, text, text, text
		action.Details, action.Guard = map[string]string{text: text}, schema.Guard{ID: text, Status: []string{text}}
		action.Name, action.Server, action.TakeOver, action.Loses, action.OlderData = text+id, text, text, []string{text}, i == 3
		if i > 0 {
			action.Needs = []string{actions[i-1].ID}
		}
		actions = append(actions, action)
	}
	sync := act("x:sync", schema.Safe, text, []string{actions[0].ID})
	sync.Resource, sync.Kind = "s"+strings.ReplaceAll(text, "/", "")+"/x", text
	plan := planOf(append(actions, sync)...)
	plan.Stack, plan.Undo, plan.Secrets = text, actions[3:], []schema.Secret{schema.Secret(text)}
	plan.OutputChanges = []schema.Change{{Path: schema.Path{text}, To: []any{text}}}
	plan.Notes = []schema.Note{{Resource: "a/b", Text: text}, {Text: text}}
	plan.Partial = &schema.Partial{Only: []string{text}, Except: []string{text}, LeftOut: []string{text}}
	return plan
}
