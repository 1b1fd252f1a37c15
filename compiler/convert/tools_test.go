package convert_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/plan/plan/compiler/convert"
	"github.com/plan/plan/schema"
)

// survives checks that a file is refused with its lines or gives a spec that compiles, and reports whether one was compiled.
func survives(t *rapid.T, converter convert.Converter, file string) bool {
	result, err := converter(file, convert.Options{})
	if _, isRefused := errors.AsType[schema.Problems](err); isRefused {
		return false
	} else if err != nil {
		text, unread := os.ReadFile(file)
		t.Fatalf("%v\n%s", errors.Join(err, unread), text)
	}
	return len(result.Required) == 0 && compiled(t, result) != nil
}

func TestAnsibleSurvivesDamage(t *testing.T) {
	dir, converted := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		script := rapid.SampledFrom([]string{"lxd", "openstack", "written_out", "left_out", "absent", "secrets"}).Draw(t, "script")
		archive, err := txtar.ParseFile("../../testdata/script/convert/ansible_" + script + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files[1:] {
			write(t, dir, file.Name, file.Data)
		}
		if survives(t, convert.Ansible, write(t, dir, "site.yml", damaged(t, archive.Files[0].Data))) {
			converted++
		}
	})
	if converted == 0 {
		t.Error("no damaged playbook was converted")
	}
}

// expression draws one that is Jinja, or nearly so, whatever the types of its parts.
func expression(t *rapid.T, depth int) string {
	atoms := strings.Fields(`text number truth texts boxes table item item.a absent omit grains none 0 2 1.5 '' 'a' '%s' [] [1] {} true ) . if`)
	forms := strings.Split(`@ + @;@ - @;@ * @;@ % @;@ ~ @;@ == @;@ < @;@ in @;@ not in @;@ and @;@ or @;not @;-@;(@ if @ else @);(@ if @);(@);[@, @];{'a': @};`+
		`@[@];@[@:];@.a;@ is defined;@ is string;@ is none;@ | default(@);@ | default(@, true);@ | int;@ | bool;@ | upper;@ | length;@ | join(@);@ | list;`+
		`@ | first;@ | sort;@ | flatten;@ | dict2items;@ | combine(@);@ | map(attribute=@);@ | map(@);@ | select;@ | selectattr(@, @, @);@ | zip(@);@ | json;`+
		`@ | ternary(@, @);@ | format(@);@ | replace(@, @);@ | indent(@);@ | from_yaml;@.split(@);@.get(@);@.items();@.update(@);@.append(@);range(@);dict(@);`+
		`lookup(@, @);salt.pillar.get(@, @, merge=true);salt.grains.filter_by(@, merge=@);salt.defaults.merge(@, @)`, ";")
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	parts := strings.Split(rapid.SampledFrom(forms).Draw(t, "form"), "@")
	for i := range parts[1:] {
		parts[i] += expression(t, depth-1)
	}
	return strings.Join(parts, "")
}

func TestAnyExpressionSurvives(t *testing.T) {
	const values = `{'text': 'a', 'number': 2, 'truth': true, 'texts': ['a', 'b'], 'boxes': [{'a': 'x'}, {'b': 1}], 'table': {'a': 'y'}}`
	dir, converted := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		fill := strings.NewReplacer("VALUES", values, "FIRST", expression(t, 3), "SECOND", expression(t, 2), "LIST", expression(t, 1))
		playbook := write(t, dir, "site.yml", []byte(fill.Replace(`
- hosts: localhost
  vars: VALUES
  tasks:
    - lxd_profile: {name: "p{{ at }}", config: {user.a: "{{ FIRST }}", user.b: "x{{ SECOND }}"}}
      loop: "{{ boxes }}"
      loop_control: {index_var: at}
    - lxd_profile: {name: "q{{ item }}"}
      with_items: "{{ LIST }}"
      when: "SECOND"
`)))
		states := write(t, dir, "site.sls", []byte(fill.Replace(`
{% set text, number, truth, texts, boxes, table = (VALUES).values() %}
p:
  lxd_profile.present:
    - description: {{ (FIRST) | json }}
{% for item in LIST if SECOND %}
q{{ loop.index }}: lxd_profile.present
{% endfor %}
`)))
		for file, converter := range map[string]convert.Converter{playbook: convert.Ansible, states: convert.Salt} {
			if survives(t, converter, file) {
				converted++
			}
		}
	})
	if converted == 0 {
		t.Error("no expression was converted")
	}
}
