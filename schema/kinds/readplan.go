package kinds

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

var formatKey = regexp.MustCompile(`"format"\s*:\s*(\d*)`)

// ReadPlan decodes a plan and checks it with [CheckPlan].
func ReadPlan(data []byte) (*schema.Plan, error) {
	var plan schema.Plan
	if err := schema.DecodeDocument(data, &plan); err != nil {
		return nil, whyNoPlan(data, err)
	}
	return &plan, CheckPlan(&plan)
}

// whyNoPlan explains a file that could not be decoded as a plan.
func whyNoPlan(data []byte, undecoded error) error {
	text, err := schema.CleanText(data)
	if err != nil {
		return fmt.Errorf("not a plan: %w", err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("not a plan: the file is empty; did plan compile fail?")
	}
	found := formatKey.FindSubmatch(text)
	if found == nil {
		return errors.New("not a plan: if it is a spec, make a plan of it with plan compile")
	}
	if format, _ := strconv.Atoi(string(found[1])); format > schema.PlanFormat {
		return newerFormat("plan", format, schema.PlanFormat)
	}
	return fmt.Errorf("not a valid plan: %w", undecoded)
}

func newerFormat(document string, format, known int) error {
	return fmt.Errorf("the %s has format %d and this build reads format %d: upgrade plan", document, format, known)
}

// unknownKey returns the first of a resource's props that its kind does not have, or "".
func unknownKey(resource *schema.Resource) (first string) {
	fields := Get(resource.Kind).Fields()
	for name := range resource.Props {
		if fields.Get(name) == nil && !schema.IsTrigger(name) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// CheckPlan refuses a plan whose parts disagree, so that what policy reads is what exec acts on.
func CheckPlan(plan *schema.Plan) error {
	if plan.Format > schema.PlanFormat {
		return newerFormat("plan", plan.Format, schema.PlanFormat)
	}
	if plan.Actions == nil && plan.Digest == "" {
		return errors.New("not a plan: if it is a spec, make a plan of it with plan compile")
	}
	check := planCheck{plan: plan, created: map[string]bool{}}
	check.parts()
	if len(check.faults) == 0 {
		check.totals()
	}
	if len(check.faults) == 0 {
		return nil
	}
	check.faults[len(check.faults)-1].Hint = "a plan is never edited: compile it again"
	return fmt.Errorf("not a valid plan:\n%w", check.faults)
}

type planCheck struct {
	plan   *schema.Plan
	faults schema.Problems
	// created holds the objects that earlier actions make, which nobody depends on yet.
	created map[string]bool
}

func (c *planCheck) fault(where, format string, args ...any) {
	c.faults = append(c.faults, schema.Problem{Address: where, Message: fmt.Sprintf(format, args...)})
}

func (c *planCheck) parts() {
	plan := c.plan
	if plan.Format < 1 {
		c.fault("format", "is missing")
	}
	if plan.Stack == "" {
		c.fault("stack", "is missing")
	}
	if !slices.Contains(schema.Ops(), plan.Op) {
		c.fault("op", "unknown operation %q", plan.Op)
	}
	for _, label := range schema.SortedKeys(plan.Connections) {
		c.connection(label, plan.Connections[label])
	}
	for _, address := range schema.SortedKeys(plan.Resources) {
		c.resource(address, plan.Resources[address])
	}
	if len(c.faults) == 0 {
		c.graph(plan.Actions, true)
		c.graph(plan.Undo, false)
	}
	for _, change := range plan.OutputChanges {
		if len(change.Path) != 1 || !schema.Equal(change.To, plan.Outputs[change.Field()]) {
			c.fault("outputChanges", "%q does not lead to the output that the plan has", change.Path)
		}
	}
}

func (c *planCheck) totals() {
	plan := c.plan
	if plan.Summary != plan.Count() {
		c.fault("summary", "does not count the actions")
	}
	if !slices.Equal(plan.Secrets, plan.SecretsInUse()) {
		c.fault("secrets", "does not list the secrets in use")
	}
	if digest, err := plan.ComputeDigest(); err != nil || digest != plan.Digest {
		c.fault("digest", "does not match the content")
	}
}

func (c *planCheck) connection(label string, connection schema.Connection) {
	platform := Platform(connection.Kind)
	if platform == nil || label == "" {
		c.fault("connection "+label, "unknown kind %q", connection.Kind)
		return
	}
	for _, name := range schema.SortedKeys(connection.Props) {
		if platform.Connection.Fields().Get(name) == nil {
			c.fault("connection "+label, "unknown key %q", name)
		}
	}
}

func (c *planCheck) label(where, label, kind string) {
	if label != "" && c.plan.Connections[label].Kind != schema.PlatformOf(kind) {
		c.fault(where, "the plan has no %s connection %q", schema.PlatformOf(kind), label)
	}
}

func (c *planCheck) resource(address string, resource *schema.Resource) {
	if resource == nil || !schema.ValidAddress(address) {
		c.fault(address, "is not a resource")
		return
	}
	kind := Get(resource.Kind)
	if kind == nil {
		c.fault(address, "unknown kind %q", resource.Kind)
		return
	}
	c.label(address, resource.Connection, resource.Kind)
	c.label(address, resource.MigrateFrom, resource.Kind)
	if name := unknownKey(resource); name != "" {
		c.fault(address, "unknown key %q", name)
	} else if kind.Fits(resource.Props) != nil {
		c.fault(address, "its fields are not those of %s", resource.Kind)
	}
}

// graph finds cycles too: in a cycle, some action needs one that does not come before it.
func (c *planCheck) graph(actions []*schema.Action, forward bool) {
	earlier := make(map[string]bool, len(actions))
	for i, action := range actions {
		if action == nil || action.ID == "" {
			c.fault("actions", "entry %d has no id", i)
			continue
		}
		if earlier[action.ID] {
			c.fault(action.ID, "the id is repeated")
		}
		for _, need := range action.Needs {
			if !earlier[need] {
				c.fault(action.ID, "needs %s, which does not come before it: the action is missing or in a cycle", need)
			}
		}
		earlier[action.ID] = true
		if c.action(action) && forward {
			c.agreement(action)
		}
	}
}

// action reports whether the action is well formed and works on an object.
func (c *planCheck) action(action *schema.Action) bool {
	faults := len(c.faults)
	if action.Impact.Rank() < 0 {
		c.fault(action.ID, "unknown impact %q", action.Impact)
	}
	for _, cause := range action.Causes() {
		if cause != "" && !slices.Contains(schema.Causes(), cause) {
			c.fault(action.ID, "unknown cause %q", cause)
		}
	}
	lacksPath := func(change schema.Change) bool { return len(change.Path) == 0 }
	if slices.ContainsFunc(action.Changes, lacksPath) || slices.ContainsFunc(action.Differs, lacksPath) {
		c.fault(action.ID, "a change has no path")
	}
	if slices.ContainsFunc(action.Refreshes, func(path schema.Path) bool { return len(path) == 0 || action.Round < 1 }) {
		c.fault(action.ID, "refreshes goes with a round, and lists paths")
	}
	if action.Verb == schema.Sync {
		return false
	}
	kind := Get(action.Kind)
	if kind == nil {
		c.fault(action.ID, "unknown kind %q", action.Kind)
		return false
	}
	if !slices.Contains(schema.CommonVerbs(), action.Verb) && !slices.Contains(kind.Verbs(), action.Verb) {
		c.fault(action.ID, "unknown verb %q", action.Verb)
	}
	if !schema.ValidAddress(action.Resource) || schema.AddressOf(action.Key()) != action.Resource {
		c.fault(action.ID, "%q is not its address", action.Resource)
	}
	c.label(action.ID, action.Connection, action.Kind)
	if action.Crosses() {
		c.label(action.ID, action.From, action.Kind)
	}
	if action.RecordOnly != (action.Verb == schema.Move || action.Verb == schema.Lookup) && action.Verb != schema.Update && action.Verb != schema.Forget {
		c.fault(action.ID, "recordOnly does not go with its verb")
	}
	if action.Disposable && action.Impact != schema.Disruptive {
		c.fault(action.ID, "the loss of disposable data is disruptive")
	}
	switch action.Verb {
	case schema.Create:
		c.created[action.Key()] = true
	case schema.Rebuild:
		if !action.Wipes() {
			c.fault(action.ID, "a rebuild is destructive")
		}
	case schema.Delete, schema.Migrate, schema.Stop, schema.Restart, schema.Freeze:
		harmless := c.created[action.Key()] || action.Verb == schema.Delete && !kind.HoldsData
		if action.Impact == schema.Safe && !harmless {
			c.fault(action.ID, "%s cannot be safe", action.Verb)
		}
	}
	return len(c.faults) == faults
}

// agreement checks that an action leads to the resource that the plan shows.
func (c *planCheck) agreement(action *schema.Action) {
	if action.Teardown || action.Verb == schema.Move {
		for _, change := range action.Changes {
			stepsAside := action.Part == schema.AsidePart && (change.Field() == "name" || schema.Equal(change.To, schema.Props{"type": "none"}))
			if change.To != nil && change.Field() != schema.StateField && change.Field() != schema.ConnectionField && !stepsAside {
				c.fault(action.ID, "sets %s on an object that is leaving", change.Path)
			}
		}
		if action.Verb == schema.Create {
			c.fault(action.ID, "creates an object that is leaving")
		}
		return
	}
	resource := c.plan.Resources[action.Resource]
	if resource == nil || resource.Kind != action.Kind {
		c.fault(action.ID, "the plan has no %s at %s", action.Kind, action.Resource)
		return
	}
	if resource.Lookup != (action.Verb == schema.Lookup) {
		c.fault(action.ID, "a resource that is looked up has the verb lookup, and no other has")
	}
	if action.Verb == schema.Create && action.Connection != resource.Connection {
		c.fault(action.ID, "its connection is not the resource's")
	}
	if action.Verb == schema.Create && action.Name != "" && action.Name != resource.Name {
		c.fault(action.ID, "its name is not the resource's")
	}
	if name := action.Details[schema.PassingNameDetail]; name != "" && !strings.HasPrefix(name, schema.TrialPrefix) {
		c.fault(action.ID, "%q is not a passing name", name)
	}
	for _, change := range action.Changes {
		field := change.Field()
		if change.To == nil || field == schema.StateField || field == schema.ConnectionField || field == schema.OutputField {
			continue
		}
		wanted := change.Path.Lookup(resource.Props)
		if wanted == nil {
			wanted = change.Path.Lookup(schema.Overlay(resource.Settings(), schema.Props{"name": resource.Name}))
		}
		if !schema.Equal(change.To, wanted) && !c.stepsAside(action, change) {
			c.fault(action.ID, "sets %s to a value that the resource does not have", change.Path)
		}
	}
}

// stepsAside reports whether a change gives an object a passing name, or takes something from it, until a later action.
func (c *planCheck) stepsAside(action *schema.Action, change schema.Change) bool {
	before, _ := change.From.([]any)
	after, isList := change.To.([]any)
	isNew := func(item any) bool {
		return !slices.ContainsFunc(before, func(old any) bool { return schema.Equal(old, item) })
	}
	shortensList := isList && !slices.ContainsFunc(after, isNew)
	masksDevice := schema.Equal(change.To, schema.Props{"type": "none"})
	harmless := change.Field() == "name" || shortensList || masksDevice
	if action.Part != schema.AsidePart || !harmless {
		return false
	}
	later := c.plan.Actions[slices.Index(c.plan.Actions, action)+1:]
	return slices.ContainsFunc(later, func(next *schema.Action) bool {
		return next.Key() == action.Key() && next.Part != schema.AsidePart && change.Path.Overlaps(next.Changes)
	})
}
