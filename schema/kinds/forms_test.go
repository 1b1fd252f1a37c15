package kinds

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/plan/plan/schema"
)

// FuzzStringForms gives a text to each field that takes any, such as "net-id=…" or "k=v,k2=v2".
// What a kind accepts must fit its struct, and be in its one spelling.
func FuzzStringForms(f *testing.F) {
	for _, seed := range []string{
		"", "ubuntu:24.04", "net-id=a,port-name=b", "k=v,k2=v2", "a, b,,a", "10.0.0.0/24", "fd00::/64", "a: [1]", "${{ a.id }},x", "=,=",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := schema.ParseTemplate(text); err != nil || !utf8.ValidString(text) {
			return // the compiler refuses it sooner
		}
		for _, name := range Names() {
			for _, field := range Get(name).Fields() {
				isProp := schema.CommonDefinition.Fields().Get(field.Name) == nil && field.Name != "migrateFrom"
				if isProp && slices.Contains(strings.Split(field.Type, " | "), "string") {
					checkForm(t, Get(name), field.Name, text)
				}
			}
		}
	})
}

func checkForm(t *testing.T, kind *schema.Kind, field, text string) {
	var problems schema.Problems
	resource := &schema.Resource{Kind: kind.Name, Name: "name", State: schema.Present, Props: schema.Props{field: text}}
	normalize := func() {
		kind.Fields().Fill(resource.Props)
		for _, common := range schema.CommonDefinition.Fields() {
			delete(resource.Props, common.Name)
		}
		kind.Normalize(resource, schema.Report{Problems: &problems})
	}
	if normalize(); problems.Err() != nil {
		return
	}
	kind.Check(resource, schema.Report{Problems: &problems})
	if err := kind.Fits(resource.Props); err != nil {
		t.Fatalf("%s %s: %q becomes %v: %v", kind.Name, field, text, resource.Props, err)
	}
	once := schema.ValueOf(resource.Props)
	if normalize(); !schema.Equal(once, resource.Props) {
		t.Fatalf("%s %s: %q becomes %v, and that becomes %v", kind.Name, field, text, once, resource.Props)
	}
}
