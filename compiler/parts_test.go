package compiler

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/plan/plan/compiler/internal/source"
	"github.com/plan/plan/schema"
)

// In these pieces of a spec, ME and YOU stand for the keys of two members.
var (
	textExpressions = []string{
		`"plain"`, `resources.YOU.#out.id`, `resources["YOU"].#out.name`, `"at \(resources.YOU.#out.ipv4)"`, `"${{ YOU.ipv4 }}"`,
		`resources.YOU.source`, `resources.YOU.config["user.from"]`, `_site`, `outer`, `strings.ToUpper("x")`,
		`json.Marshal({peer: resources.YOU.#out.id})`, `[if resources.YOU.source != _|_ {"there"}, "not there"][0]`,
		`[if resources.ghost != _|_ {"there"}, "not there"][0]`, `[if resources.YOU.#out.volumes != _|_ {"has"}, "lacks"][0]`,
		`[if resources.maybe.#out.id != _|_ {"there"}, "not there"][0]`,
	}
	rareExpressions = []string{
		`"\(len(resources))"`, `resources[_key].source`, `{out: resources.YOU.#out}.out.id`, `resources.YOU.#out.nothing`,
		`resources.ghost.#out.id`, `resources.YOU."#out".id`, `strings.ToUpper(resources.YOU.#out.id)`, `string`, `1 & 2`, `nowhere`,
	}
	inBlock = []string{
		`[K=string]: config: "user.key": K`, `[=~"^ME"]: timeout: "9m"`, `ME?: protect: true`, `maybe?: {kind: "lxd.instance"}`,
		`_base: {description: "shared"}, ME: _base`, `let near = "near", ME: config: "user.near": near`,
		`X=YOU: {}, ME: config: "user.alias": X.source`, `YOU: {}, ME: config: "user.sibling": YOU.#out.id`,
		`YOU: {}, ME: config: "user.copied": YOU.source`, `ME: V={config: "user.own": V.source, source: _}`,
		`ME: config: "limits.memroy": "1GiB"`, `ME: dependsOn: ["YOU"]`, `ME: *{} | {state: "stopped"}`,
		`site: {kind: "stack", resources: {a: #Machine, b: #Machine & {description: a.#out.id}, c: #Machine & {description: resources.a.source}}}`,
	}
	rareInBlock = []string{
		`if true {ME: config: "user.if": "yes"}`, `for key in ["ME"] {(key): config: "user.for": key}`, `(_key): config: "user.dynamic": "yes"`,
		`{ME: config: "user.embedded": "yes"}`, `ME: #out: id: "mine"`, `ME: name: "YOU"`, `ME: colour: "red"`, `ME: _broken: 1 & 2`,
		`ME!: {}`, `copy: resources.ME`, `"bad key": #Machine`, `let unused = 1`,
	}
	atTopLevel = []string{
		`outputs: ME: resources.ME.#out.id`, `outputs: "ME-source": resources.ME.source`, `resources?: ME: retain: true`,
	}
	rareAtTopLevel = []string{
		`outputs: count: len(resources)`, `if true {resources: ME: config: "user.top": "yes"}`, `resources: _more`,
		`R=resources: {}, outputs: aliased: R.ME.source`, `[=~"^resources"]: ME: config: "user.pattern": "yes"`, `_embedded`,
		`outputs: keys: [for key, _ in resources {key}]`, `let all = resources, outputs: all_source: all.ME.source`,
	}
)

const partsHelpers = `stack: "shop"
_site: "north"
_key: "r0"
_more: r0: config: "user.more": "yes"
_embedded: {resources: {}, outputs: embedded: len(resources)}
#Machine: {kind: "lxd.instance", source: "busybox", ...}
`

// drawSpec returns two files of one package.
func drawSpec(t *rapid.T) [2]string {
	const members = 8
	piece := func(usual, rare []string) string {
		if rapid.IntRange(0, 24).Draw(t, "rarity") == 13 {
			usual = rare
		}
		return rapid.SampledFrom(usual).Draw(t, "piece")
	}
	// YOU is an earlier member, so that few specs have a cycle.
	among := func(me int, text string) string {
		you := rapid.IntRange(0, me-1).Draw(t, "you")
		return strings.NewReplacer("ME", fmt.Sprint("r", me), "YOU", fmt.Sprint("r", you)).Replace(text)
	}
	anyone := rapid.IntRange(1, members-1)
	entries := []string{`r0: #Machine & {config: "user.from": "r0"}`}
	for me := 1; me < members; me++ {
		entries = append(entries, among(me, `ME: {kind: "lxd.instance", source: "busybox", config: "user.from": `+piece(textExpressions, rareExpressions)+"}"))
	}
	for range rapid.IntRange(0, 3).Draw(t, "additions") {
		entries = append(entries, among(anyone.Draw(t, "me"), piece(inBlock, rareInBlock)))
	}
	var blocks [4]string
	for _, entry := range rapid.Permutation(entries).Draw(t, "order") {
		blocks[rapid.IntRange(0, len(blocks)-1).Draw(t, "block")] += entry + "\n"
	}
	files := [2]string{partsHelpers, among(anyone.Draw(t, "me"), piece(atTopLevel, rareAtTopLevel)) + "\n"}
	for i, block := range blocks {
		files[i%2] += "resources: {\n" + block + "}\n"
	}
	for i, text := range files {
		head := "package shop\n"
		for _, path := range []string{"strings", "encoding/json"} {
			if strings.Contains(text, filepath.Base(path)+".") {
				head += fmt.Sprintf("import %q\n", path)
			}
		}
		if strings.Contains(text, "outer") {
			head += "let outer = \"outer\"\n"
		}
		files[i] = head + text
	}
	return files
}

// A result is all that later stages can learn from a compilation.
type result struct {
	Model    *schema.Model
	Problems string
	Lines    map[string]string
}

func resultOf(dir string, partSize int) result {
	model, warnings, err := Compile([]string{"."}, Options{Dir: dir, partSize: partSize})
	if err != nil {
		return result{Problems: err.Error()}
	}
	lines := map[string]string{}
	for address, resource := range model.Resources {
		lines[address] = resource.SourceOf(schema.Path{"config", "user.from"})
	}
	return result{Model: model, Problems: fmt.Sprint(warnings), Lines: lines}
}

// compilesInParts reports whether the parts alone give a model, without the whole spec being evaluated.
func compilesInParts(dir string, partSize int) bool {
	files, err := source.Load([]string{"."}, source.Options{Belongs: isSpec, Dir: dir})
	if err != nil {
		return false
	}
	_, done := compileInParts(prepareSyntax(files, DefaultMaxDepth), Options{MaxDepth: DefaultMaxDepth, MaxResources: DefaultMaxResources, partSize: partSize})
	return done
}

func TestPartsGiveWhatTheWholeGives(t *testing.T) {
	dir, drawn, inParts := t.TempDir(), 0, 0
	rapid.Check(t, func(t *rapid.T) {
		files, partSize := drawSpec(t), rapid.IntRange(1, 3).Draw(t, "part size")
		for i, text := range files {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".cue")), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		whole := resultOf(dir, math.MaxInt)
		functions := cmp.Options{cmpopts.IgnoreFields(schema.Resource{}, "Locate"), cmpopts.IgnoreFields(schema.Origin{}, "Omitted", "Unescaped")}
		if diff := cmp.Diff(whole, resultOf(dir, partSize), functions); diff != "" {
			t.Fatalf("%s\n%s\n(-whole +parts)\n%s", files[0], files[1], diff)
		}
		drawn++
		if compilesInParts(dir, partSize) {
			inParts++
		}
	})
	if inParts < drawn/4 {
		t.Errorf("%d of %d specs were compiled in parts: too few to show that the two ways agree", inParts, drawn)
	}
}

// Falling back to the whole spec gives the right result, so only this shows that the parts are of use.
func TestUsualSpecsAreEvaluatedInParts(t *testing.T) {
	const machine = `{kind: "lxd.instance", source: "busybox"`
	for name, text := range map[string]string{
		"chain.cue":  `resources: {a: ` + machine + `}, b: ` + machine + `, description: a.#out.id}, c: ` + machine + `, description: resources.b.#out.id}}`,
		"shared.cue": "import \"strings\"\nlet site = \"north\"\nresources: {a: " + machine + `}, b: ` + machine + `, description: strings.ToUpper(a.source)}, c: ` + machine + `}, d: ` + machine + `, description: site}}`,
		"lines.cue":  "resources: [string]: " + machine + "}\nresources: a: {}\nresources: b: {}\noutputs: b: resources.b.#out.id",
		"data.yaml":  "resources:\n  a: " + machine + "}\n  b: " + machine + `, description: "${{ a.id }}"}`,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"\nstack: \"shop\"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if !compilesInParts(dir, 1) {
			t.Errorf("%s is evaluated whole; its problems: %s", name, resultOf(dir, 1).Problems)
		}
	}
}
