package convert_test

import (
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/compiler/convert"
	"github.com/plan/plan/schema"
)

func write(t rapid.TB, dir, name string, data []byte) string {
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func compiled(t rapid.TB, result *convert.Result, tags ...string) *schema.Model {
	text := string(result.Files[convert.MainFile])
	model, _, err := compiler.Compile([]string{"-"}, compiler.Options{Stdin: strings.NewReader(text), Tags: tags})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return model
}

// Whatever a script holds, the server gets it byte for byte, with the values put in.
func TestHeatKeepsText(t *testing.T) {
	dir := t.TempDir()
	pieces := rapid.SampledFrom([]string{"\n", "\t", " ", `"`, `"""`, `\`, `\(`, "$", "{", "}", "${{", "%s", "#", "//<0", "é", "\r", "\u2028", "x", "NAME"})
	rapid.Check(t, func(t *rapid.T) {
		script := "x" + strings.Join(rapid.SliceOf(pieces).Draw(t, "script"), "")
		quoted, err := json.Marshal(script)
		if err != nil {
			t.Fatal(err)
		}
		file := write(t, dir, "shop.yaml", []byte(`{heat_template_version: rocky, parameters: {name: {type: string, default: web}},
 resources: {web: {type: "OS::Nova::Server", properties: {image: a, flavor: b, user_data_format: RAW,
  user_data: {str_replace: {params: {NAME: {get_param: name}}, template: `+strings.ReplaceAll(string(quoted), "\u2028", `\u2028`)+`}}}}}}`))
		result, err := convert.Heat(file, convert.Options{})
		if err != nil || len(result.LeftOut) > 0 {
			t.Fatal(err, result)
		}
		got := schema.Expand(compiled(t, result).Resources["web"].Props["userData"], func(schema.Part) (string, bool) { return "", false })
		if want := strings.ReplaceAll(script, "NAME", "web"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func nodesOf(node *yaml.Node) []*yaml.Node {
	all := []*yaml.Node{node}
	for _, child := range node.Content {
		all = append(all, nodesOf(child)...)
	}
	return all
}

// A template with a few of its values swapped for others is refused with its lines, or gives a spec that compiles.
func TestHeatSurvivesDamage(t *testing.T) {
	scripts, err := filepath.Glob("../../testdata/script/heat-convert/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no templates", err)
	}
	dir, converted := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		archive, err := txtar.ParseFile(rapid.SampledFrom(scripts).Draw(t, "script"))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			if filepath.Ext(file.Name) == ".yaml" {
				file.Data = damaged(t, file.Data)
			}
			write(t, dir, file.Name, file.Data)
		}
		result, err := convert.Heat(filepath.Join(dir, "shop.yaml"), convert.Options{})
		if _, isRefused := errors.AsType[schema.Problems](err); isRefused {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if len(result.Required) == 0 {
			compiled(t, result)
			converted++
		}
	})
	if converted == 0 {
		t.Error("no damaged template was converted")
	}
}

func damaged(t *rapid.T, data []byte) []byte {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		t.Fatal(err)
	}
	var others []*yaml.Node
	for _, text := range []string{"null", "[]", "{}", "''", "0", "true", "[[]]", "{get_param: []}", "{if: [true, null]}"} {
		var other yaml.Node
		if err := yaml.Unmarshal([]byte(text), &other); err != nil {
			t.Fatal(err)
		}
		others = append(others, other.Content[0])
	}
	var intact yaml.Node
	if err := yaml.Unmarshal(data, &intact); err != nil {
		t.Fatal(err)
	}
	victims, donors := nodesOf(&document)[4:], nodesOf(&intact)[1:]
	for _, seed := range rapid.SliceOfN(rapid.Uint32(), 1, 4).Draw(t, "changes") {
		mixed := int(seed * 2654435761 >> 1) // rapid favours small numbers, which would be the file's first lines
		donor := donors[mixed/len(victims)%len(donors)]
		if seed%2 == 0 {
			donor = others[mixed/len(victims)%len(others)]
		}
		if victim := victims[mixed%len(victims)]; donor.Kind == yaml.ScalarNode || !isKey(&document, victim) {
			*victim = *donor
		}
	}
	data, err := yaml.Marshal(&document)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func isKey(document, node *yaml.Node) bool {
	for _, parent := range nodesOf(document) {
		for i, child := range parent.Content {
			if child == node && parent.Kind == yaml.MappingNode && i%2 == 0 {
				return true
			}
		}
	}
	return false
}
