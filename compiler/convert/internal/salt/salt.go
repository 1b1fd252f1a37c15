// Package salt converts a state file of Salt, with the files that it includes.
package salt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
	"github.com/plan/plan/schema"
)

type conversion struct {
	draft.Request
	engine    *jinja.Engine
	spec      *draft.Spec
	resources *declare.Resources
	problems  schema.Problems

	pillar      draft.Expr
	readsPillar bool
	// read holds the files that have been included, by their paths in the folder.
	read       map[string]bool
	states     []*state
	extensions []*state
	exclusions []input.Pair
	// unknownChange is an extend or an exclude that is left out, and could be about any state.
	unknownChange *draft.Gap
	// guard is a state with failhard that is left out.
	guard *state
}

// Convert implements the conversion.
func Convert(request draft.Request) (*draft.Spec, error) {
	engine := &jinja.Engine{MaxItems: request.MaxResources, Needed: map[string]input.Place{}}
	c := &conversion{Request: request, engine: engine, spec: draft.NewSpec(request), resources: declare.NewResources(engine), read: map[string]bool{}}
	engine.Load = c.load
	if c.spec.Stack == "init" && request.Stack == "" {
		request.File = c.folderName() + ".sls"
		c.spec = draft.NewSpec(request)
	}
	engine.Spec = c.spec
	c.readPillar()
	c.spec.Remember("", c.pillar)
	text, err := input.ReadNamed(c.File)
	if err == nil && strings.TrimSpace(text) == "" {
		c.mistake(input.Place{File: c.File}, "the file is empty", "is it the right file, and was it saved whole?")
	}
	if c.note(err) {
		c.readFile(c.File, text, 0)
	}
	if err := cmp.Or(engine.Err(), c.problems.Err()); err != nil {
		return nil, err
	}
	c.extend()
	c.exclude()
	c.findConditions()
	for _, st := range c.states {
		c.convert(st)
	}
	c.holdBackDeletions()
	c.eachRequisite(ordering, c.require)
	c.resources.Write(c.spec, c.Adopt)
	if c.lacksPillar() {
		c.spec.Steps = append(c.spec.Steps, "The states read pillar data, and none was given. To give it, convert again with --pillar.")
	}
	return c.spec, nil
}

func (c *conversion) lacksPillar() bool { return c.readsPillar && len(c.Values) == 0 }

// note keeps the problems of a file, and reports whether there were none.
func (c *conversion) note(err error) bool {
	problems, _ := errors.AsType[schema.Problems](err) // the readers return nothing else
	c.problems = append(c.problems, problems...)
	return err == nil
}

func (c *conversion) mistake(at input.Place, message, hint string) {
	c.problems = append(c.problems, at.Problem(message, hint))
}

var renderers = regexp.MustCompile(`\A#!([^/\n]*)\n`)

// render returns the document that a file makes, or nil.
func (c *conversion) render(file, text string) *jinja.Document {
	pipeline := "jinja|yaml"
	if match := renderers.FindStringSubmatch(text); match != nil {
		pipeline = strings.Join(strings.Fields(match[1]), "")
	}
	pieces := []jinja.Piece{{Value: draft.Text(text), At: input.Place{File: file, Line: 1}, IsVerbatim: true}}
	var err error
	switch pipeline {
	case "yaml", "json":
	case "jinja|yaml", "jinja|json", "yaml_jinja":
		pieces, err = c.engine.Render(file, text, c.variables(file))
	default:
		pieces[0].Value = draft.Gapf(pieces[0].At, "the renderer %s is not converted", pipeline)
	}
	if !c.note(err) {
		return nil
	}
	document, err := jinja.Parse(file, pieces)
	if c.note(err) && !document.Root.IsNull() && !document.Root.IsMap() {
		c.mistake(document.Root.At, "the file does not hold a mapping", "name a file of Salt, such as init.sls")
		return nil
	}
	return document
}

func (c *conversion) readPillar() {
	c.pillar = &draft.Struct{}
	for _, file := range c.Values {
		text, err := input.ReadNamed(file)
		if !c.note(err) {
			continue
		}
		document := c.render(file, text)
		if document == nil {
			continue
		}
		if include := document.Root.Get("include"); include != nil {
			c.mistake(include.At, "an include in pillar data is not followed", "remove it, and give each file with its own --pillar")
		}
		c.pillar = jinja.Merge(c.pillar, draft.First(document.Data(), &draft.Struct{}), true)
	}
}

// readFile collects the states of a file, after those of the files that it includes.
func (c *conversion) readFile(file, text string, depth int) {
	inside, _ := c.Folder.Inside(file)
	if c.read[inside] {
		return
	}
	c.read[inside] = true
	document := c.render(file, text)
	if document == nil {
		return
	}
	if gap, isBeforeKeys := document.Holes[""]; isBeforeKeys {
		c.states = append(c.states, &state{at: gap.At, gap: &gap})
	}
	for _, key := range []string{"extend", "exclude"} {
		if gap, isSkipped := document.SkippedKeys[key]; isSkipped {
			c.unknownChange = new(draft.Gapf(gap.At, "an %s that is left out could change it", key))
		}
	}
	for _, named := range document.Root.Get("include").OneOrMore() {
		c.include(document, named, depth)
	}
	for _, pair := range document.Root.Pairs() {
		gap, hasHole := document.Holes[pair.Key]
		isSpecial := slices.Contains([]string{"include", "extend", "exclude"}, pair.Key)
		if hasHole && (isSpecial || pair.Value.IsNull()) {
			c.states = append(c.states, &state{id: jinja.Shown(pair.Key), at: gap.At, gap: &gap})
		}
		if hasHole && isSpecial && pair.Key != "include" {
			c.unknownChange = new(draft.Gapf(gap.At, "an %s that is left out could change it", pair.Key))
		}
		switch pair.Key {
		case "include":
		case "extend":
			for _, extended := range pair.Value.Pairs() {
				c.extensions = append(c.extensions, c.declarations(document, file, extended)...)
			}
		case "exclude":
			for _, item := range pair.Value.Items() {
				c.exclusions = append(c.exclusions, item.Pairs()...)
			}
		default:
			c.states = append(c.states, c.declarations(document, file, pair)...)
		}
	}
}

func (c *conversion) include(document *jinja.Document, named *input.Node, depth int) {
	if depth >= c.MaxDepth {
		c.engine.Stop(named.At, fmt.Sprintf("included files nest more than %d deep", c.MaxDepth), "raise --max-depth")
		return
	}
	gap := document.Unknown(named.Text())
	if gap == nil {
		file, text, err := c.findStates(named.At, named.Text())
		if err == nil {
			c.readFile(file, text, depth+1)
			return
		}
		gap = new(draft.Gapf(named.At, "%s", err))
	}
	c.states = append(c.states, &state{id: "include", at: named.At, gap: gap})
}
