package reference

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/plan/plan/schema"
)

func parseJSON(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// validator also checks the topic's JSON Schema against the draft's own schema.
func validator(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	topic, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	text, err := topic.JSONSchema()
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:topic", parseJSON(t, text)); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:topic")
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestEveryTopicIsDescribed(t *testing.T) {
	for _, topic := range Topics() {
		fields, outputs := topic.rows()
		for _, r := range append(fields, outputs...) {
			if r.doc == "" {
				t.Errorf("%s: %s has no doc comment", topic.Name, r.path)
			}
		}
		if topic.Summary == "" {
			t.Errorf("%s: #Spec has no doc comment", topic.Name)
		}
		if validator(t, topic.Name).Validate(parseJSON(t, `{"noSuchField": 1}`)) == nil {
			t.Errorf("%s: the JSON Schema takes any field", topic.Name)
		}
	}
}

func TestKindAsJSONSchema(t *testing.T) {
	group := validator(t, "openstack.securityGroup")
	for rule, valid := range map[string]bool{`{"port": 22}`: true, `{"prot": 22}`: false, `{"icmpType": 256}`: false, `{"direction": "up"}`: false} {
		err := group.Validate(parseJSON(t, `{"kind": "openstack.securityGroup", "protect": true, "rules": [`+rule+`]}`))
		if (err == nil) != valid {
			t.Errorf("%s: got %v", rule, err)
		}
	}
	if got := group.Properties["rules"].Items2020.Ref.Properties["direction"].Default; got == nil || *got != "ingress" {
		t.Errorf("a rule's direction has the default %v", got)
	}
}

func TestFreeStructsTakeAnyKeyAndNothingButAStruct(t *testing.T) {
	for _, c := range []struct{ topic, document, free string }{
		{"spec", `{"stack": "s", "resources": %s}`, `{"br0": {"kind": "host.bridge", "cidr": "10.1.0.0/24"}}`},
		{"spec", `{"stack": "s", "outputs": %s}`, `{"gateway": "${{ br0.gateway }}"}`},
		{"spec", `{"stack": "s", "connections": %s}`, `{"lab": {"kind": "lxd"}}`},
		{"stack", `{"kind": "stack", "params": %[1]s, "outputs": %[1]s}`, `{"size": 2}`},
		{"policy", `{"each": "action", "message": "m", "where": %[1]s, "require": %[1]s, "forbid": %[1]s}`, `{"impact": "safe"}`},
		{"decort.cluster", `{"kind": "decort.cluster", "initConfig": %[1]s, "joinConfig": %[1]s}`, `{"skipPhases": ["addon"]}`},
		{"decort.cluster", `{"kind": "decort.cluster", "workers": [{"name": "all", "userData": %s}]}`, `{"packages": ["jq"]}`},
		{"lxd.profile", `{"kind": "lxd.profile", "devices": {"eth0": %s}}`, `{"type": "nic", "mtu": 1400}`},
	} {
		topic := validator(t, c.topic)
		for value, valid := range map[string]bool{c.free: true, "7": false, "[]": false} {
			document := fmt.Sprintf(c.document, value)
			if err := topic.Validate(parseJSON(t, document)); (err == nil) != valid {
				t.Errorf("%s: %s: got %v", c.topic, document, err)
			}
		}
	}
	if validator(t, "lxd.instance").Validate(parseJSON(t, `{"kind": "lxd.instance", "devices": {"eth0": {"network": "lan"}}}`)) == nil {
		t.Error("a device needs no type")
	}
}

// outlineOfType notes each JSON key below a Go type, and whether it is always written.
func outlineOfType(typ reflect.Type, prefix string, into map[string]bool) {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct {
		return
	}
	for field := range typ.Fields() {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			into[prefix+name] = !strings.Contains(options, "omit")
			outlineOfType(field.Type, prefix+name+".", into)
		}
	}
}

func outlineOfSchema(s *jsonschema.Schema, prefix string, into map[string]bool) {
	if s == nil {
		return
	}
	values, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for _, next := range []*jsonschema.Schema{s.Ref, s.Items2020, values} {
		outlineOfSchema(next, prefix, into)
	}
	for name, property := range s.Properties {
		into[prefix+name] = false
		outlineOfSchema(property, prefix+name+".", into)
	}
	for _, name := range s.Required {
		into[prefix+name] = true
	}
}

func TestPlanDefinitionMatchesTheGoTypes(t *testing.T) {
	plan := validator(t, PlanTopic)
	inGo, inCUE := map[string]bool{}, map[string]bool{}
	outlineOfType(reflect.TypeFor[schema.Plan](), "", inGo)
	outlineOfSchema(plan, "", inCUE)
	if diff := cmp.Diff(inGo, inCUE); diff != "" {
		t.Errorf("the keys, and whether each is required (-Go +schema/plan.cue):\n%s", diff)
	}
	if got, want := fmt.Sprint(plan.Properties["op"].Enum.Values), fmt.Sprint(schema.Ops()); got != want {
		t.Errorf("the operations are %s, want %s", got, want)
	}
	if got := fmt.Sprint(*plan.Properties["format"].Const); got != fmt.Sprint(schema.PlanFormat) {
		t.Errorf("the format is %s", got)
	}
	verbs := schema.PlanDefinition.Fields().Get("actions").Fields.Get("verb").Doc
	for _, verb := range schema.CommonVerbs() {
		if !strings.Contains(verbs, " "+string(verb)+",") {
			t.Errorf("the verb %s is not described", verb)
		}
	}
}
