// Package heat converts a template of OpenStack Heat, with the templates that it nests.
package heat

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

// A conversion is the work on one template and all that it nests.
type conversion struct {
	draft.Request
	spec *draft.Spec
	environment
	// made is the stack that is to be adopted, or nil.
	made *madeThing
	// nested holds each template by its file, and open the files that are being converted.
	nested      map[string]*template
	open        []string
	definitions draft.Keys
	helpers     map[draft.Name]bool
}

// Convert implements the conversion.
func Convert(request draft.Request) (*draft.Spec, error) {
	c := &conversion{Request: request, spec: draft.NewSpec(request), nested: map[string]*template{}, definitions: draft.Keys{}, helpers: map[draft.Name]bool{}}
	document, unread := input.Load(c.File)
	var top *template
	if unread == nil {
		top, unread = c.newTemplate(c.File, document)
	}
	made, unlisted := c.readListing()
	c.made = made
	if err := joined(unread, c.readEnvironments(), unlisted); err != nil {
		return nil, err
	}
	if err := c.checkParameters(document.Get("parameters")); err != nil {
		return nil, err
	}
	if made != nil && c.Stack == "" && schema.ValidStackName(made.name) { // names that are made from it stay
		c.spec.Stack = made.name
	}
	c.spec.Doc = document.Get("description").Text()
	c.spec.Settings.Add("namePrefix", draft.Join(draft.Raw(draft.TextType, "stack"), draft.Text("-"))).Apart = true
	c.spec.Settings.Add("timeout", draft.Text("1h")) // Heat waits as long
	top.convert(&c.spec.Body)
	if made != nil {
		c.adopt(top, made)
	}
	return c.spec, nil
}

// joined returns the problems of several files as one error.
func joined(errs ...error) error {
	var all schema.Problems
	for _, err := range errs {
		problems, _ := errors.AsType[schema.Problems](err) // the readers return nothing else
		all = append(all, problems...)
	}
	return all.Err()
}

// An environment is what the environment files say together.
type environment struct {
	// parameters are for the top template, and defaults for all.
	parameters, defaults map[string]*input.Node
	// types and overrides are the resource_registry: the second is for single resources.
	types     []input.Pair
	overrides []input.Pair
}

func (c *conversion) readEnvironments() error {
	c.parameters, c.defaults = map[string]*input.Node{}, map[string]*input.Node{}
	var errs []error
	for _, file := range c.Values {
		document, err := input.Load(file)
		if isOther := document.Get(versionKey) != nil || !document.IsNull() && !document.IsMap(); isOther {
			err = schema.Problems{document.At.Problem("the file is not an environment of Heat", "give -e a file with parameters or a resource_registry")}
		}
		errs = append(errs, err)
		for _, section := range document.Pairs() {
			switch section.Key {
			case "parameters":
				fill(c.parameters, section.Value)
			case "parameter_defaults":
				fill(c.defaults, section.Value)
			case "resource_registry":
				c.register(section.Value)
			default:
				c.spec.Settings.LeaveOut(section.Key, noCounterpart(section.At))
			}
		}
	}
	return joined(errs...)
}

func noCounterpart(at input.Place) draft.Gap { return draft.Gapf(at, "it has no counterpart") }

func fill(values map[string]*input.Node, section *input.Node) {
	for _, pair := range section.Pairs() {
		if !pair.Value.IsNull() {
			values[pair.Key] = pair.Value
		}
	}
}

func (c *conversion) register(registry *input.Node) {
	for _, pair := range registry.Pairs() {
		switch pair.Key {
		case "resources":
			c.registerOverrides(pair.Value)
		case "base_url":
			c.spec.Settings.LeaveOut(pair.Key, draft.Gapf(pair.At, "templates are read from files, and never fetched"))
		default:
			c.types = append(slices.DeleteFunc(c.types, func(earlier input.Pair) bool { return earlier.Key == pair.Key }), pair)
		}
	}
}

func (c *conversion) registerOverrides(resources *input.Node) {
	for _, resource := range resources.Pairs() {
		c.overrides = append(c.overrides, resource)
		for _, setting := range resource.Value.Pairs() {
			if isMapping := strings.Contains(setting.Key, "::") && setting.Value.Text() != ""; !isMapping {
				c.spec.Settings.LeaveOut(resource.Key+": "+setting.Key, noCounterpart(setting.At))
			}
		}
	}
}

// checkParameters refuses, as Heat does, a value for a parameter that the template lacks.
func (c *conversion) checkParameters(declared *input.Node) error {
	var problems schema.Problems
	var names []string
	for _, pair := range declared.Pairs() {
		names = append(names, pair.Key)
	}
	for name, value := range c.parameters {
		if declared.Get(name) == nil {
			problem := value.At.Problem("the template has no such parameter", schema.Suggest(name, names))
			problem.Address = name
			problems = append(problems, problem)
		}
	}
	return problems.Sorted().Err()
}

func isFile(typeName string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".template", ".hot", ".json"}, filepath.Ext(typeName))
}

// resolveType follows the registry from a type to one of Heat's own, or to the name of a file.
func (t *template) resolveType(resource, typeName string) string {
	mappings := slices.Clone(t.types)
	for _, override := range t.overrides {
		if override.Key == resource && t.isTop() {
			mappings = append(mappings, override.Value.Pairs()...)
		}
	}
	for from := t.file; ; {
		i := bestMapping(mappings, typeName)
		if i < 0 && isFile(typeName) {
			return input.Beside(from, typeName)
		} else if i < 0 {
			return typeName
		}
		mapping := mappings[i]
		mappings = slices.Delete(mappings, i, i+1)
		target := mapping.Value.Text()
		if prefix, isWild := strings.CutSuffix(mapping.Key, "*"); isWild {
			target = strings.Replace(target, "*", strings.TrimPrefix(typeName, prefix), 1)
		}
		// A template that stands in for a type may use that type itself.
		wrapsType := isFile(target) && slices.Contains(t.open, input.Beside(mapping.At.File, target))
		if target != "" && !wrapsType {
			from, typeName = mapping.At.File, target
		}
	}
}

// bestMapping returns the last mapping of exactly a type, or else one whose pattern matches, or -1.
func bestMapping(mappings []input.Pair, typeName string) int {
	for i, mapping := range slices.Backward(mappings) {
		if mapping.Key == typeName {
			return i
		}
	}
	return slices.IndexFunc(mappings, func(mapping input.Pair) bool {
		prefix, isWild := strings.CutSuffix(mapping.Key, "*")
		return isWild && strings.HasPrefix(typeName, prefix)
	})
}

// helper adds a definition to the spec, once, and returns its name.
func (c *conversion) helper(name draft.Name, doc, code string) draft.Name {
	if !c.helpers[name] {
		c.helpers[name] = true
		part := &draft.Part{Name: string(name[1:])}
		part.Append(&draft.Entry{Label: name, Doc: doc, Value: draft.Raw(draft.AnyType, code), Apart: true})
		c.spec.Parts = append(c.spec.Parts, part)
	}
	return name
}
