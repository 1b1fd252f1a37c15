package kinds

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/plan/plan/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte {
	return must(os.ReadFile(filepath.Join("..", "..", "testdata", "format1", name)))
}

func adoptionFixture() []byte {
	var state schema.State
	must(0, schema.DecodeDocument(fixture("export.json"), &state))
	return must(schema.Encode(schema.Adoption{Format: state.Format, Abandoned: state.Stack, Lineage: state.Lineage, Records: state.Records}))
}

// A reader has a sound document, and reads one as what it encodes to.
type reader struct {
	sound []byte
	read  func([]byte) (any, error)
}

func planReader() reader {
	return reader{fixture("plan.json"), func(data []byte) (any, error) { return ReadPlan(data) }}
}

func adoptionReader() reader {
	return reader{adoptionFixture(), func(data []byte) (any, error) { return ReadAdoption(data) }}
}

func exportReader() reader {
	return reader{fixture("export.json"), func(data []byte) (any, error) { return ReadExport(data) }}
}

func wide(data []byte, order binary.AppendByteOrder) (out []byte) {
	for _, unit := range utf16.Encode([]rune(string(data))) {
		out = order.AppendUint16(out, unit)
	}
	return out
}

func waysOfSaving(data []byte) map[string][]byte {
	crlf := bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	marked := append([]byte("\ufeff"), crlf...)
	var tree any
	must(0, json.Unmarshal(data, &tree))
	return map[string][]byte{
		"CRLF":                 crlf,
		"byte-order mark":      marked,
		"UTF-16LE":             wide(marked, binary.LittleEndian),
		"UTF-16BE":             wide(marked, binary.BigEndian),
		"no final newline":     bytes.TrimSpace(data),
		"jq -S -c":             must(json.Marshal(tree, json.Deterministic(true))),
		"jq -S --tab":          must(json.Marshal(tree, json.Deterministic(true), jsontext.WithIndent("\t"))),
		"escaped slashes":      bytes.ReplaceAll(data, []byte("/"), []byte(`\/`)),
		"a number as a double": bytes.ReplaceAll(data, []byte(`"count": 2`), []byte(`"count": 2.0`)),
	}
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	for name, r := range map[string]reader{"plan": planReader(), "adoption": adoptionReader()} {
		want := must(schema.Encode(must(r.read(r.sound))))
		for way, saved := range waysOfSaving(r.sound) {
			if bytes.Equal(saved, r.sound) {
				t.Errorf("%s, %s: nothing differs", name, way)
			} else if document, err := r.read(saved); err != nil {
				t.Errorf("%s, %s: %v", name, way, err)
			} else if got := must(schema.Encode(document)); !bytes.Equal(got, want) {
				t.Errorf("%s, %s: reads as\n%s", name, way, got)
			}
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for name, r := range map[string]reader{"plan": planReader(), "adoption": adoptionReader()} {
		refused := func(data []byte, cause string) {
			t.Helper()
			if _, err := r.read(data); err == nil || !strings.Contains(err.Error(), cause) {
				t.Fatalf("%s of %d bytes: got %v, want %q", name, len(data), err, cause)
			}
		}
		refused(nil, "is empty")
		refused([]byte("\xff\xfe\r\x00\n\x00"), "is empty")
		refused(bytes.Replace(r.sound, []byte("shop"), []byte("caf\xe9"), 1), "line 3: a character is cut off or not UTF-8")
		refused(bytes.Repeat(r.sound, 2), "not JSON")
		refused(wide(r.sound, binary.LittleEndian), "UTF-16 without a byte-order mark")
		refused(wide(r.sound, binary.BigEndian), "UTF-16 without a byte-order mark")
		refused(wide(append([]byte("\ufeff"), r.sound...), binary.LittleEndian)[:101], "cut off")
		for size := bytes.IndexByte(r.sound, ','); size < len(bytes.TrimSpace(r.sound)); size += 3 {
			refused(r.sound[:size], "cut off")
		}
	}
}

func FuzzReadPlan(f *testing.F)     { fuzzReader(f, planReader()) }
func FuzzReadExport(f *testing.F)   { fuzzReader(f, exportReader()) }
func FuzzReadAdoption(f *testing.F) { fuzzReader(f, adoptionReader()) }

// fuzzReader checks that what is accepted can be written, and reads back the same.
func fuzzReader(f *testing.F, r reader) {
	f.Add(r.sound)
	for _, seed := range []string{
		`null`, `[]`, `{"format": 1e99}`, `{"format": 1, "actions": [null], "undo": [null], "resources": {"a": null}}`,
		`{"format": 1, "stack": "s", "op": "apply", "actions": [{"id": "a", "verb": "sync", "changes": [{}]}]}`,
		`{"format": 1, "abandoned": "s", "records": {"a": {"resource": {"kind": "host.bridge"}, "attempts": [null]}}}`,
		strings.Repeat(`{"outputs": `, 20_000),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		document, err := r.read(data)
		if err != nil {
			return
		}
		written := must(schema.Encode(document))
		if again, err := r.read(written); err != nil || !bytes.Equal(must(schema.Encode(again)), written) {
			t.Fatalf("%v: this does not read back:\n%s", err, written)
		}
	})
}
