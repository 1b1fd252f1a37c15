package reference

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plan/plan/schema"
)

var update = flag.Bool("update", false, "rewrite the pages in docs/reference")

const (
	pagesDir   = "../../../../docs/reference"
	regenerate = "go test ./cmd/plan/internal/reference -run TestPages -update"
	generated  = "<!-- Generated from the CUE in schema/ by: " + regenerate + " -->\n\n"
)

const indexIntro = `# Reference

Each page lists the fields that ` + "`plan schema NAME`" + ` prints. The column "A change" says what
editing the field of an existing object takes:

| A change | Means |
| --- | --- |
| in place | The object is updated as it runs. |
| disruptive | The object is kept, with downtime. |
| replacement | The object is deleted and made anew, if ` + "`allowReplace`" + ` lets it. |
| record only | The field steers plan itself; no platform sees it. |
| its own action | A start, stop, delete or the like, each with its own impact. |
| another server or project | The resources behind this connection migrate or are replaced. |
| at worst … | Some edits cost more: they are disruptive, destructive (data is lost) or a replacement. The field's meaning says which. |

The plan gives the impact of each action.

| Page | Describes |
| --- | --- |
`

func pages() map[string]string {
	index, all := generated+indexIntro, map[string]string{}
	for _, topic := range Topics() {
		index += fmt.Sprintf("| [%s](%[1]s.md) | %s |\n", topic.Name, schema.MarkdownText(topic.Summary))
		all[topic.Name+".md"] = page(topic)
	}
	all["README.md"] = index
	return all
}

func page(topic *Topic) string {
	fields, outputs := topic.rows()
	text := generated + "# " + topic.Name + "\n\n" + schema.MarkdownText(topic.Summary) + "\n\n## Fields\n\n" + table(fields)
	if len(outputs) > 0 {
		text += "\n## Attributes\n\nRefer to one as `resources.KEY.#out.NAME`.\n\n" + table(outputs)
	}
	return text
}

// table leaves out the columns that are empty in every row.
func table(rows []row) string {
	code := func(text string) string {
		if text == "" {
			return ""
		}
		return "`" + strings.ReplaceAll(text, "|", `\|`) + "`"
	}
	cells := [][5]string{{"Field", "Type", "Default", "A change", "Meaning"}, {"---", "---", "---", "---", "---"}}
	var used [5]bool
	for _, r := range rows {
		line := [5]string{code(r.path), code(r.typ), code(r.fallback), r.change, schema.MarkdownText(r.doc)}
		if r.required {
			line[2] = "required"
		}
		for i, cell := range line {
			used[i] = used[i] || cell != ""
		}
		cells = append(cells, line)
	}
	var out strings.Builder
	for _, line := range cells {
		for i, cell := range line {
			if used[i] {
				out.WriteString("| " + cell + " ")
			}
		}
		out.WriteString("|\n")
	}
	return out.String()
}

func TestPagesAreCurrent(t *testing.T) {
	want := pages()
	if *update {
		if err := os.RemoveAll(pagesDir); err != nil {
			t.Fatal(err)
		}
		if err := os.MkdirAll(pagesDir, 0o755); err != nil {
			t.Fatal(err)
		}
		for name, text := range want {
			if err := os.WriteFile(filepath.Join(pagesDir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	entries, err := os.ReadDir(pagesDir)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(pagesDir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		got[entry.Name()] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	for _, name := range schema.SortedKeys(got, want) {
		if diff := cmp.Diff(got[name], want[name]); diff != "" {
			t.Errorf("docs/reference/%s is stale; run: %s\n%s", name, regenerate, diff)
		}
	}
}
