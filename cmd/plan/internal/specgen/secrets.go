package specgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/plaintext"
)

// A concealer keeps private text out of one spec.
type concealer struct {
	Options
	// names holds what the spec shows anyway: the names of its objects, and the words in them.
	names map[string]bool
	saved int
}

func newConcealer(options Options, entries []*entry) *concealer {
	c := &concealer{Options: options, names: map[string]bool{options.Stack: true}}
	for _, e := range entries {
		for _, text := range publicTexts(e) {
			c.names[text] = true
			for _, word := range words(text) {
				c.names[word] = true
			}
		}
	}
	return c
}

func publicTexts(e *entry) (texts []string) {
	fields := e.resource.Fields()
	rewrite(nil, fields, func(at schema.Path, text string) any {
		if e.kind.Publishes(withoutPositions(at, fields)) {
			texts = append(texts, text)
		}
		return text
	})
	return texts
}

// withoutPositions returns a path into a value without the keys that select an element of a list.
func withoutPositions(at schema.Path, value any) (keys schema.Path) {
	for _, key := range at {
		if _, inList := value.([]any); !inList {
			keys = append(keys, key)
		}
		value = schema.Path{key}.Lookup(value)
	}
	return keys
}

// connection conceals only what looks like a secret, since the caller wrote these props.
func (c *concealer) connection(connection schema.Connection) (schema.Props, error) {
	return c.conceal(connection.Kind, connection.Props, func(schema.Path, string) piece { return piece{} })
}

// resource returns an entry's resource with a secret reference for each private text.
func (c *concealer) resource(e *entry) (*schema.Resource, error) {
	own := publicTexts(e)
	props, err := c.conceal(e.key, e.resource.Props, func(at schema.Path, template string) piece {
		private := freeText(template)
		inName := c.names[private.text] || slices.ContainsFunc(own, func(name string) bool { return strings.Contains(name, private.text) })
		field := withoutPositions(at, e.resource.Props)
		fromServer := e.kind.Fields().Effect(field) != schema.RecordOnly
		public := inName || e.kind.Publishes(field) || harmless(private.text)
		if c.Reveal || !fromServer || public {
			return piece{}
		}
		return private
	})
	if err != nil {
		return nil, err
	}
	normal, problems := normalize(e.kind, e.resource, props)
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s cannot be written without its private text:\n%w", e.key, problems)
	}
	return normal, nil
}

// conceal saves each text that looks like a secret, and the piece of any other that private returns.
func (c *concealer) conceal(owner string, props schema.Props, private func(schema.Path, string) piece) (_ schema.Props, err error) {
	concealed := rewrite(nil, props, func(at schema.Path, template string) any {
		hidden := private(at, template)
		if hidden.text == "" && plaintext.IsSecret(at, template) {
			hidden = piece{text: template}
		}
		if hidden.text == "" || schema.BearsSecret(template) || err != nil {
			return template
		}
		template, err = c.save(owner, at, hidden)
		return template
	})
	return concealed.(schema.Props), err
}

// save returns the template that stands for a text once a piece of it is saved.
// What the reader of a secret would drop, a byte-order mark or a lone line's end, stays in the template.
func (c *concealer) save(owner string, at schema.Path, hidden piece) (string, error) {
	text := schema.Expand(hidden.text, func(schema.Part) (string, bool) { return "", false }).(string)
	value := strings.TrimLeft(text, "\ufeff")
	hidden.before += text[:len(text)-len(value)]
	if line := strings.TrimRight(value, "\r\n"); !strings.Contains(line, "\n") {
		value, hidden.after = line, value[len(line):]+hidden.after
	}
	secret, err := c.Save(fileName(owner, at), value)
	if err != nil {
		return "", err
	}
	c.saved++
	return schema.FormatTemplate([]schema.Part{{Text: hidden.before}, {Secret: secret}, {Text: hidden.after}}), nil
}

func fileName(owner string, at schema.Path) string {
	const longest = 80
	name := strings.Join(words(owner+" "+strings.Join(at, " ")), "-")
	return name[:min(len(name), longest)]
}
