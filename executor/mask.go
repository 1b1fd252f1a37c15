package executor

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
)

// maskFields turns what a driver saw into what may be stored and shown. It keeps
// only the fields and keys that one of the resources names, and puts references in place of secrets.
func (v *vault) maskFields(seen schema.Props, resources []*schema.Resource) schema.Props {
	masked := make(schema.Props, len(seen))
	for field, value := range seen {
		var templates []any
		for _, resource := range resources {
			if field == "name" {
				templates = append(templates, resource.Name)
			} else if template := resource.Props[field]; template != nil {
				templates = append(templates, template)
			}
		}
		if len(templates) > 0 {
			masked[field] = v.mask(value, templates, true)
		}
	}
	return masked
}

// mask returns a seen value as a template. narrow drops the keys that no template has.
func (v *vault) mask(seen any, templates []any, narrow bool) any {
	switch value := seen.(type) {
	case string:
		return v.maskText(value, templates)
	case schema.Props:
		narrow = narrow && slices.ContainsFunc(templates, func(template any) bool { _, ok := template.(schema.Props); return ok })
		masked := schema.Props{}
		for key, item := range value {
			if inner := below(templates, key); len(inner) > 0 || !narrow {
				masked[key] = v.mask(item, inner, narrow)
			}
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			key := strconv.Itoa(i)
			if element, ok := item.(schema.Props); ok {
				if name, ok := element["name"].(string); ok {
					key = name
				}
			}
			inner := below(templates, key)
			if key == strconv.Itoa(i) && schema.BearsSecret(templates) {
				inner = elements(templates) // the server may list them in any order
			}
			masked[i] = v.mask(item, inner, false)
		}
		return masked
	}
	return seen
}

func elements(templates []any) []any {
	var all []any
	for _, template := range templates {
		list, _ := template.([]any)
		all = append(all, list...)
	}
	return all
}

func below(templates []any, key string) []any {
	var inner []any
	for _, template := range templates {
		if value := (schema.Path{key}).Lookup(template); value != nil {
			inner = append(inner, value)
		}
	}
	return inner
}

func (v *vault) maskText(seen string, templates []any) any {
	var differs, unreadable any
	for _, template := range templates {
		if _, isText := template.(string); isText && schema.Expand(template, v.resolve) == seen {
			return template
		}
		if schema.BearsSecret(template) {
			differs = schema.SecretDiffers
			if schema.BearsSecret(schema.Fold(template, v.resolve)) {
				unreadable = template
			}
		}
	}
	switch {
	case unreadable != nil: // a secret that is no longer provided cannot be told from what is there
		return unreadable
	case differs != nil:
		return differs
	}
	return schema.Escape(v.redact(seen))
}

// markRotated adds to the seen fields each that cannot be read back and whose secret is no longer the one that was applied.
func (v *vault) markRotated(seen schema.Props, record *schema.Record, hashKey []byte) {
	for field, applied := range record.SecretHashes {
		value := record.Resource.Props[field]
		_, visible := seen[field]
		if visible || !schema.BearsSecret(value) || schema.BearsSecret(schema.Fold(value, v.resolve)) || v.hash(hashKey, value) == applied {
			continue
		}
		seen[field] = schema.MapStrings(value, func(text string) string {
			if schema.BearsSecret(text) {
				return schema.SecretDiffers
			}
			return text
		})
	}
}

// maskNotes returns facts or outputs without those that quote one of the resources' secrets.
func (v *vault) maskNotes(notes map[string]string, resources ...*schema.Resource) map[string]string {
	for _, resource := range resources {
		if resource == nil || len(notes) == 0 {
			continue
		}
		for _, part := range schema.Placeholders(resource.Props) {
			if secret, _ := v.resolve(part); len(secret) >= shortestConcealed {
				notes = maps.Clone(notes)
				maps.DeleteFunc(notes, func(name, value string) bool { return strings.Contains(name+"\x00"+value, secret) })
			}
		}
	}
	return notes
}
