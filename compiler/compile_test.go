package compiler_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"cuelang.org/go/mod/modcache"
	"cuelang.org/go/mod/modregistrytest"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/plan/plan/compiler"
	"github.com/plan/plan/schema"
)

// oneSpec is the same spec in each format.
var oneSpec = map[string]string{
	"spec.cue": `stack: "shop"
resources: db: {kind: "lxd.instance", source: "busybox", description: """
	café
	two
	"""}
resources: web: {kind: "lxd.instance", source: "busybox", config: "user.db": resources.db.#out.ipv4}
`,
	"spec.yaml": `stack: shop
resources:
  db:
    <<: &small {kind: lxd.instance, source: busybox}
    description: |-
      café
      two
  web:
    <<: *small
    config:
      user.db: ${{db.ipv4}}
`,
	"spec.json": `{"stack": "shop", "resources": {
"db": {"kind": "lxd.instance", "source": "busybox", "description": "café\ntwo"},
"web": {"kind": "lxd.instance", "source": "busybox", "config": {"user.db": "${{ db.ipv4 }}"}}}}
`,
}

func compileFiles(t *testing.T, files map[string]string, paths ...string) (*schema.Model, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	model, _, err := compiler.Compile(paths, compiler.Options{Dir: dir})
	return model, err
}

func compileText(spec string) (*schema.Model, error) {
	model, _, err := compiler.Compile([]string{"-"}, compiler.Options{Stdin: strings.NewReader(spec), MaxTime: time.Minute})
	return model, err
}

// meaning returns a model as text, without its places in the spec.
func meaning(model *schema.Model, err error) string {
	if err != nil {
		return err.Error()
	}
	for _, resource := range model.Resources {
		resource.Source = ""
	}
	text, _ := schema.Encode(model)
	return string(text)
}

func TestEveryWayOfSavingGivesOneModel(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	wide := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		}
	}
	ways := map[string]func(string) string{
		"plain":            func(text string) string { return text },
		"byte-order mark":  func(text string) string { return "\ufeff" + text },
		"CRLF":             crlf,
		"no final newline": strings.TrimSpace,
		"UTF-16LE":         wide(unicode.LittleEndian),
		"UTF-16BE":         wide(unicode.BigEndian),
	}
	want := meaning(compileText(oneSpec["spec.json"]))
	if !strings.Contains(want, `"café\ntwo"`) {
		t.Fatal(want)
	}
	for name, text := range oneSpec {
		for way, save := range ways {
			for _, path := range []string{name, "."} {
				if diff := cmp.Diff(want, meaning(compileFiles(t, map[string]string{name: save(text)}, path))); diff != "" {
					t.Errorf("%s, %s, named as %s:\n%s", name, way, path, diff)
				}
			}
		}
	}
}

func TestDeclaredModuleIsFetched(t *testing.T) {
	const module = "example.com_templates_v0.1.0/"
	registry, err := modregistrytest.New(fstest.MapFS{
		module + "cue.mod/module.cue": {Data: []byte(`module: "example.com/templates@v0", language: version: "v0.16.0"`)},
		module + "pair.cue": {Data: []byte(`package templates
#Pair: {kind: "stack", resources: {
	db: {kind: "lxd.instance", source: "busybox"}
	web: {kind: "lxd.instance", source: "busybox", description: db.#out.ipv4}
}}`)},
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer registry.Close()
	cache := t.TempDir()
	t.Cleanup(func() { _ = modcache.RemoveAll(cache) }) // its folders are read-only
	t.Setenv("CUE_REGISTRY", registry.Host()+"+insecure")
	t.Setenv("CUE_CACHE_DIR", cache)
	model, err := compileFiles(t, map[string]string{
		"cue.mod/module.cue": `module: "example.com/infra", language: version: "v0.16.0", deps: "example.com/templates@v0": v: "v0.1.0"`,
		"spec.cue":           "import \"example.com/templates\"\nstack: \"shop\"\nresources: eu: templates.#Pair",
	}, "spec.cue")
	if err != nil {
		t.Fatal(err)
	}
	web := model.Resources["eu/web"]
	if web.Source != "example.com/templates@v0.1.0/pair.cue:4" || !slices.Equal(web.DependsOn, []string{"eu/db"}) {
		t.Errorf("eu/web is at %s and depends on %v", web.Source, web.DependsOn)
	}
}

// For any graph, in any order of its lines: the edges are the references, or else there is a cycle.
func TestEdgesAndCycles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 5
		edges := rapid.SliceOfN(rapid.SliceOfNDistinct(rapid.IntRange(0, size-1), 0, 2, rapid.ID), size, size).Draw(t, "edges")
		forward := rapid.Bool().Draw(t, "forward only")
		lines, want := []string{`stack: "shop"`}, map[string][]string{}
		var reaches [size][size]bool
		for from, targets := range edges {
			key := fmt.Sprint("r", from)
			lines = append(lines, fmt.Sprintf(`resources: %s: {kind: "lxd.instance", source: "busybox"}`, key))
			want[key] = nil
			for _, to := range slices.Sorted(slices.Values(targets)) {
				if !forward || to > from {
					lines = append(lines, fmt.Sprintf(`resources: %s: config: "user.%d": resources.r%[2]d.#out.id`, key, to))
					want[key], reaches[from][to] = append(want[key], fmt.Sprint("r", to)), true
				}
			}
		}
		cyclic := false
		for via := range size {
			for from := range size {
				for to := range size {
					reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
				}
				cyclic = cyclic || reaches[from][from]
			}
		}
		model, err := compileText(strings.Join(rapid.Permutation(lines).Draw(t, "lines"), "\n"))
		if cyclic != (err != nil) || cyclic && !strings.Contains(err.Error(), "dependency cycle") {
			t.Fatalf("cyclic is %v, but the error is %v", cyclic, err)
		}
		if cyclic {
			return
		}
		for key, targets := range want {
			if got := model.Resources[key].DependsOn; !slices.Equal(got, targets) {
				t.Fatalf("%s depends on %v, want %v", key, got, targets)
			}
		}
		if diff := cmp.Diff(meaning(compileText(strings.Join(lines, "\n"))), meaning(model, nil)); diff != "" {
			t.Fatalf("the order of the lines changes the model:\n%s", diff)
		}
	})
}

// Large structs are read another way than small ones.
func TestManyResources(t *testing.T) {
	const spec = `import "list"
stack: "shop"
resources: {
	_hidden: 1
	if false {never: {}}
	for i in list.Range(0, 600, 1) {"r\(i)": {kind: "lxd.instance", source: "busybox"}}
	last: {kind: "lxd.instance", source: "busybox", description: resources.r599.#out.id}
}
`
	model, err := compileText(spec)
	if err != nil {
		t.Fatal(err)
	}
	if last := model.Resources["last"]; len(model.Resources) != 601 || last.Source != "stdin:7" || !slices.Equal(last.DependsOn, []string{"r599"}) {
		t.Errorf("%d resources, and the last is %+v", len(model.Resources), last)
	}
	var group sync.WaitGroup
	for _, address := range []string{"r1", "r2", "r3"} {
		group.Go(func() {
			if source := model.Resources[address].SourceOf(schema.Path{"source"}); source != "stdin:6" {
				t.Errorf("the source of %s is at %s", address, source)
			}
		})
	}
	group.Wait()
	if _, err = compileText(spec + "resources: r300: description: string"); err == nil || !strings.HasPrefix(err.Error(), "stdin:9: r300: description: has no value") {
		t.Errorf("got %v", err)
	}
}

// FuzzCompile holds that any input gives a model whose edges lead somewhere, or problems.
func FuzzCompile(f *testing.F) {
	for _, text := range oneSpec {
		f.Add(text)
	}
	f.Add(`import "strings"
stack: "s", connections: c: kind: "lxd", protect: true
#T: {kind: "stack", P=params: n: *1 | int, resources: a: {kind: "host.bridge", cidr: "10.\(P.n).0.0/24"}, outputs: o: resources.a.#out}
resources: {s: #T & {movedFrom: "t"}, b: {kind: "lxd.instance", dependsOn: ["s"], source: strings.Repeat("a", len(stack))}}
outputs: o: [if resources.s.outputs.o.name != _|_ {"${{ secret.env.A@2 }}"}]`)
	f.Fuzz(func(t *testing.T, spec string) {
		model, err := compileText(spec)
		if err != nil {
			if problems, ok := errors.AsType[schema.Problems](err); !ok || problems.Err() == nil {
				t.Fatalf("%T: %v", err, err)
			}
			return
		}
		for address, resource := range model.Resources {
			for _, edge := range resource.DependsOn {
				if !slices.ContainsFunc(schema.SortedKeys(model.Resources), func(other string) bool { return schema.Within(other, edge) }) {
					t.Errorf("%s depends on %s, which holds nothing", address, edge)
				}
			}
		}
		if _, err := schema.Encode(model); err != nil {
			t.Error(err)
		}
	})
}
