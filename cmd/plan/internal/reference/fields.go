package reference

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/plan/plan/schema"
)

// A row describes one field at any depth.
type row struct {
	path, typ, doc string
	required       bool
	// fallback is the default as JSON, and change says what editing the field takes. Either may be "".
	fallback, change string
}

func (t *Topic) rows() (fields, outputs []row) {
	definition := &schema.Definition{CUE: t.CUE()}
	var add func(level schema.Fields, at schema.Path, prefix string)
	add = func(level schema.Fields, at schema.Path, prefix string) {
		for _, field := range level {
			path := slices.Concat(at, schema.Path{field.Name})
			r := row{path: prefix + field.Name, typ: typeOf(field), doc: field.Doc, required: field.Required, change: t.change(definition.Fields(), path)}
			if field.Default != nil {
				r.fallback = string(must(json.Marshal(field.Default, json.Deterministic(true))))
			}
			fields = append(fields, r)
			if field.Values != nil {
				add(field.Values.Fields, path, r.path+".*.")
			}
			if strings.Contains(field.Type, "[...{") || strings.Contains(field.Type, "[...({") {
				r.path += "[]"
			}
			add(field.Fields, path, r.path+".")
		}
	}
	add(definition.Fields(), nil, "")
	for _, output := range definition.Outputs() {
		outputs = append(outputs, row{path: output.Name, typ: output.Type, doc: output.Doc})
	}
	return fields, outputs
}

// typeOf spells out a map, which has no fields to list below it.
func typeOf(field *schema.Field) string {
	if field.Values == nil {
		return field.Type
	}
	return strings.Replace(field.Type, "{…}", "{[string]: "+field.Values.Type+"}", 1)
}

// change says what it takes to edit a field of something that exists.
func (t *Topic) change(fields schema.Fields, path schema.Path) string {
	switch field := path[0]; {
	case field == "kind":
		return ""
	case t.kind == nil && fields.Get(field).Locates:
		return "another server or project"
	case t.kind == nil:
		return ""
	case field == schema.StateField:
		return "its own action"
	case field == schema.ConnectionField && t.kind.Migrates:
		return "migration, if the server differs"
	case field == schema.ConnectionField:
		return "replacement, if the server differs"
	}
	usual := "in place"
	switch fields.Effect(path) {
	case schema.Disrupts:
		usual = "disruptive"
	case schema.Renames:
		usual = "rename"
	case schema.Replaces:
		usual = "replacement"
	case schema.RecordOnly:
		usual = "record only"
	}
	if worst := worstAt(fields, path); worst != "" {
		return usual + ", at worst " + worst
	}
	return usual
}

// worstAt returns the innermost @worst on a path, unless a @change comes below it.
func worstAt(fields schema.Fields, path schema.Path) (worst string) {
	for _, key := range path {
		field := fields.Get(key)
		if field == nil {
			break
		}
		if field.Worst != "" || field.Change != "" {
			worst = field.Worst
		}
		fields = field.Fields
	}
	return worst
}

// Text lists each field with its type, default and meaning, and what a change to it takes.
func (t *Topic) Text() string {
	var out strings.Builder
	out.WriteString(wrap(t.Name+": "+t.Summary, ""))
	fields, outputs := t.rows()
	out.WriteString("\nFields:\n")
	for _, r := range fields {
		out.WriteString(r.text())
	}
	if len(outputs) > 0 {
		out.WriteString("\nOutputs, as resources.KEY.#out.NAME:\n")
	}
	for _, r := range outputs {
		out.WriteString(r.text())
	}
	return out.String()
}

func (r row) text() string {
	var facts []string
	if r.required {
		facts = append(facts, "required")
	}
	if r.fallback != "" {
		facts = append(facts, "default "+r.fallback)
	}
	if r.change != "" {
		facts = append(facts, "change: "+r.change)
	}
	heading := fmt.Sprintf("  %s: %s", r.path, r.typ)
	if len(facts) > 0 {
		heading += "  (" + strings.Join(facts, "; ") + ")"
	}
	return heading + "\n" + wrap(r.doc, "      ")
}

func wrap(text, indent string) string {
	const width = 90
	return indent + strings.ReplaceAll(wordwrap.WrapString(text, width), "\n", "\n"+indent) + "\n"
}
