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

const stackKind = schema.StackKind

// define returns a nested template, and writes its definition when it is first used.
func (c *conversion) define(file string) (*template, error) {
	switch {
	case slices.Contains(c.open, file):
		return nil, errors.New(file + " nests itself")
	case c.nested[file] != nil:
		return c.nested[file], nil
	case len(c.open) > c.MaxDepth:
		return nil, errors.New("templates nest deeper than --max-depth allows")
	}
	content, err := c.Folder.Read(file)
	if err != nil {
		return nil, err
	}
	document, err := input.Parse(file, content)
	if err != nil {
		return nil, firstOf(err)
	}
	t, err := c.newTemplate(file, document)
	if err != nil {
		return nil, firstOf(err)
	}
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	definition := ""
	for word := range strings.SplitSeq(draft.Identifier(name), "_") {
		definition += strings.ToUpper(word[:1]) + word[1:]
	}
	t.definition, c.nested[file] = draft.Name("#"+c.definitions.New(definition, "")), t

	part, body := &draft.Part{Name: name}, &draft.Struct{}
	part.Append(&draft.Entry{Label: t.definition, Doc: document.Get("description").Text(), Value: body, Apart: true})
	c.spec.Parts = append(c.spec.Parts, part)
	body.Add("kind", draft.Text(stackKind))
	t.convert(body)
	body.Append(&draft.Entry{Embeds: true, Value: draft.Name("...")})
	return t, nil
}

// firstOf returns the first problem of a file as one clause.
func firstOf(err error) error {
	if problems, ok := errors.AsType[schema.Problems](err); ok {
		return errors.New(problems[0].Source + ": " + problems[0].Message)
	}
	return err
}

func convertNested(r *resource) {
	var err error
	if r.nested, err = r.define(r.typeName); err != nil {
		r.fail(draft.Gap{Why: err.Error()})
		return
	}
	params := &draft.Struct{}
	for _, given := range r.given.Entries {
		if declared, isDeclared := r.nested.params[given.Key]; isDeclared && given.Value != nil {
			r.read[given.Key] = true
			entry := &draft.Entry{Key: given.Key, Name: given.Name, Value: r.argument(declared.Parameter, given.Value)}
			if declared.Parameter.Default != nil && declared.Type != draft.AnyType {
				entry.At = given.At
			}
			params.Append(entry)
		}
	}
	for _, p := range r.nested.declared {
		switch {
		case params.Find(p.Name) != nil:
		case p == r.nested.address:
			params.Add(p.Name, draft.Join(r.ownAddress(), r.instance))
		case p.Default == nil:
			r.fail(draft.Gapf(r.at, "it gives %s no value for %s", r.typeName, p.Name))
		case p.Type == draft.AnyType:
			params.Add(p.Name, p.Default)
		}
	}
	if len(params.Entries) > 0 {
		r.fields.Add("params", params)
	}
	r.kind = stackKind
	r.id = r.output("OS::stack_id")
}

// argument returns what a nested stack gets for a parameter.
func (r *resource) argument(p *draft.Parameter, value draft.Expr) draft.Expr {
	if r.nested.offers[p.Name] != nil {
		return r.takeParts(p.Name, value)
	}
	value = coerced(value, p.Type)
	if p.Secret {
		value = r.spec.Hidden(value, p.Name, r.at)
	}
	if p.Sample != nil {
		draft.Suppose(value, p.Sample)
	}
	if _, isConstant := value.(draft.Text); p.Type == draft.TextType && !isConstant {
		r.nested.admitReferences(p)
	}
	return value
}

// output returns that of a nested stack, or nil if it has none of that name.
func (r *resource) output(name string) draft.Expr {
	entry := r.nested.outputsByName[name]
	if entry == nil {
		return nil
	}
	if draft.GapIn(entry.Value) != nil {
		return draft.Gap{Why: "it needs the output " + name + " of " + r.name + ", which is left out"}
	}
	return draft.Select(draft.TypeOf(entry.Value), draft.Select(draft.StructType, r.self, "outputs"), entry.Key)
}

func nestedAttribute(r *resource, path attributePath) draft.Expr {
	name := constant(path[0])
	inner, isOfResource := strings.CutPrefix(name, "resource.")
	if !isOfResource {
		return follow(r.output(name), path[1:])
	}
	inner, attribute, _ := strings.Cut(inner, ".")
	member := r.nested.byName[inner]
	if member == nil || member.failure != nil {
		return nil
	}
	value := member.id
	if attribute != "" {
		value = member.attributeAt(append(attributePath{draft.Text(attribute)}, path[1:]...), r.at)
	}
	return seenFrom(value, r.self)
}

// seenFrom returns an expression of a nested template as the enclosing one writes it.
func seenFrom(e, stack draft.Expr) draft.Expr {
	return draft.Rewrite(e, func(part draft.Expr) draft.Expr {
		switch part := part.(type) {
		case draft.Name:
			if !strings.HasPrefix(string(part), "#") {
				return draft.Codef(draft.AnyType, "%s.%s", stack, part)
			}
		case draft.Code:
			return part.Parameter.In(draft.Select(draft.StructType, stack, "params"))
		case draft.Handle:
			return seenFrom(part.Value, stack)
		case draft.Secret:
			return draft.Secret{Name: seenFrom(part.Name, stack)}
		}
		return part
	})
}
