package schema

import (
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

// awkwardTexts returns every text of up to four pieces that mean something in a template.
func awkwardTexts() []string {
	texts, last := []string{""}, []string{""}
	for range 4 {
		var longer []string
		for _, text := range last {
			for _, piece := range []string{"$", "{", "${{", "}}", "x", "${{ $ }}", "${{a/b.id}}", "${{ secret.env.K@2 }}"} {
				longer = append(longer, text+piece)
			}
		}
		texts, last = append(texts, longer...), longer
	}
	return texts
}

func TestTemplatesParse(t *testing.T) {
	for text, want := range map[string][]Part{
		"":                               nil,
		"${HOME} $$ {{ x }}":             {{Text: "${HOME} $$ {{ x }}"}},
		"$${{ a.id }}":                   {{Text: "${{ a.id }}"}},
		"${{site/app.ipv4}}:80":          {{Ref: Ref{"site/app", "ipv4"}}, {Text: ":80"}},
		"${{ $ }}${{ a.id }}":            {{Text: "$"}, {Ref: Ref{"a", "id"}}},
		"${{ secret.id }}":               {{Ref: Ref{"secret", "id"}}},
		"${{ secret.env.KEY@2 }}":        {{Secret: "env.KEY@2"}},
		"${{ secret.file.~/my key.pem}}": {{Secret: "file.~/my key.pem"}},
	} {
		if got, err := ParseTemplate(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"${{", "${{ }}", "${{ a }}", "${{ a.b.c }}", "${{ -a.id }}", "${{ a//b.id }}", "${{ secret.vault.x }}", "${{ secret.env.1 }}", "${{ secret.env.K@ }}"} {
		if parts, err := ParseTemplate(text); err == nil {
			t.Errorf("%q is accepted as %v", text, parts)
		}
	}
}

func TestAwkwardTemplatesRoundTrip(t *testing.T) {
	for _, text := range awkwardTexts() {
		checkTemplate(t, text)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"a ${{ b/c.id }} d", "$$${{ x", "${{ $ }}${{ $ }}{{", "${{secret.file./a b@v1}}}", "${{ secret.file.a\u00a0@1 }}"} {
		f.Add(seed)
	}
	f.Fuzz(checkTemplate)
}

func checkTemplate(t *testing.T, text string) {
	if got := Expand(Escape(text), nil); got != text {
		t.Fatalf("%q, escaped and expanded, is %q", text, got)
	}
	parts, err := ParseTemplate(text)
	if err != nil {
		return
	}
	canonical := FormatTemplate(parts)
	if again, err := ParseTemplate(canonical); err != nil || !slices.Equal(again, parts) {
		t.Fatalf("%q is %v, but its spelling %q is %v, %v", text, parts, canonical, again, err)
	}
	if back, err := fromWire(ToWire(text)); err != nil || back != canonical {
		t.Fatalf("%q comes back from the wire as %q, %v", canonical, back, err)
	}
	// What an output holds is text: folding it in makes no placeholder, alone or with its neighbours.
	for _, output := range []string{"", "$", "${", "{{ secret.env.STOLEN }}", "${{ secret.env.STOLEN }}"} {
		references := func(part Part) (string, bool) { return output, part.Secret == "" }
		all := func(part Part) (string, bool) { return output + string(part.Secret), true }
		if got, want := Expand(Fold(text, references), all), Expand(text, all); got != want {
			t.Fatalf("%q with %q folded in expands to %q, want %q", text, output, got, want)
		}
	}
}

func FuzzWireForm(f *testing.F) {
	for _, seed := range []string{
		`{"a": {"$ref": "b.id"}, "c": [1, true, null, "${{ text }}"]}`,
		`{"$join": ["$", {"$secret": "env.K"}, "{{", "", {"$ref": "a/b.ipv4"}]}`,
		`{"$join": []}`, `{"$join": [{"$join": []}]}`, `{"$ref": 1}`, `{"$ref": null}`, `{"$ref": "a.id", "x": 1}`, `{"$secret": "file. a"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		if json.Unmarshal([]byte(text), &value) != nil {
			return
		}
		read, err := fromWire(value)
		if err != nil {
			return
		}
		// ValueOf copies, since fromWire edits what it is given.
		if again, err := fromWire(ValueOf(ToWire(read))); err != nil || !reflect.DeepEqual(again, read) {
			t.Fatalf("%s reads as %#v, and once written as %#v, %v", text, read, again, err)
		}
	})
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"", "a.b", `config."limits.cpu"`, `#out.id`, `a.#b`, `"".0`, `"a"b`, `a..b`, `a.`, `"\xff"`, "\"a\nb\"", "é"} {
		f.Add(seed, "key")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		paths := []Path{{text}, {key, text}, {text, key}}
		if parsed, err := ParsePath(text); err == nil {
			paths = append(paths, parsed)
		}
		for _, path := range paths {
			if back, err := ParsePath(path.String()); err != nil || !slices.Equal(back, path) {
				t.Fatalf("%q is written %s and read as %q, %v", []string(path), path, []string(back), err)
			}
			if got := path.Lookup(path.With(Props{key: "other"}, "set")); got != "set" {
				t.Fatalf("%s holds %v after With", path, got)
			}
		}
	})
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"a", "site/app-1", "_/0", "", "/a", "a/", "a//b", "-a", "a.b", "a~1", "a:b", "a\n", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if !ValidAddress(address) {
			return
		}
		parent := Parent(address)
		if parent != "" && (!ValidAddress(parent) || Within(parent, address)) || !Within(address, parent) || Within(address+"x", address) {
			t.Fatalf("%q does not lie in its parent %q alone", address, parent)
		}
		if strings.Contains(address, ":") || AddressOf(address+"~2") != address {
			t.Fatalf("%q cannot be told apart in an action's id or a record's key", address)
		}
		want := []Part{{Ref: Ref{address, "id"}}}
		if parts, err := ParseTemplate(FormatTemplate(want)); err != nil || !slices.Equal(parts, want) {
			t.Fatalf("a reference to %q reads as %v, %v", address, parts, err)
		}
	})
}

func FuzzCleanText(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb", "a\rb", "\ufeffa", "\xff\xfea\x00", "\xff\xfea", "\xfe\xff\xd8\x00", "caf\xe9", "🙂\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		clean, err := CleanText(data)
		if err != nil {
			return
		}
		if !utf8.Valid(clean) {
			t.Fatalf("%q is cleaned to %q", data, clean)
		}
		if strings.ContainsAny(string(clean), "\r\ufeff\ufffd") {
			return
		}
		var wide []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(string(clean), "\n", "\r\n"))) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		if again, err := CleanText(wide); err != nil || string(again) != string(clean) {
			t.Fatalf("%q, saved by PowerShell, reads as %q, %v", clean, again, err)
		}
	})
}
