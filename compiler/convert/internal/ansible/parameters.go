package ansible

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/plaintext"
)

// parameters keeps track of those that the variables have become.
type parameters struct {
	// declared is by the name of a variable, which has several if plays or roles give it other values.
	declared map[string][]declaration
	// asked holds those that nothing in the playbook gives a value, by what they stand for.
	asked map[string]*draft.Parameter
	// sources has the variable or loop to write out if a parameter's value is needed.
	sources   map[string]string
	positions map[*draft.Parameter]int
	names     draft.Keys
	count     int
	vaults    map[input.Place]draft.Expr
}

type declaration struct{ value, symbol draft.Expr }

func newParameters() parameters {
	return parameters{
		declared: map[string][]declaration{}, asked: map[string]*draft.Parameter{}, sources: map[string]string{},
		positions: map[*draft.Parameter]int{}, names: draft.Keys{}, vaults: map[input.Place]draft.Expr{},
	}
}

// isData reports whether a value is made of constants and parameters alone.
func isData(value draft.Expr) bool {
	var is func(draft.Expr) bool
	is = func(part draft.Expr) bool {
		switch part.(type) {
		case draft.Handle, draft.Gap:
			return false
		}
		return !slices.ContainsFunc(jinja.Parts(part), func(inner draft.Expr) bool { return !is(inner) })
	}
	return is(jinja.Plain(value))
}

// parameter returns a variable as a parameter whose default is its value, if it can be one.
func (s *scope) parameter(name string, v *variable, value draft.Expr) draft.Expr {
	plain := jinja.Plain(value)
	_, isFixed := s.fixed[name]
	_, isSecret := plain.(draft.Secret)
	choice, isChoice := plain.(draft.Choice)
	code, _ := plain.(draft.Code)
	isOtherName := code.Parameter != nil
	mayBeOmitted := isChoice && (choice.Then == nil || choice.Else == nil)
	if isFixed || isSecret || isOtherName || mayBeOmitted || draft.TypeOf(plain) == draft.AnyType || !isData(value) || len(declare.Used(s.Loops, value)) > 0 {
		return value
	}
	for _, earlier := range s.parameters.declared[name] {
		if draft.Same(earlier.value, plain) {
			return earlier.symbol
		}
	}
	p := &draft.Parameter{Name: s.parameters.names.New(name, "_"), Doc: v.node.Comment, At: v.node.At}
	for _, level := range s.levels { // a value that overrides another seldom repeats its comment
		if other := level[name]; other != nil && other.position > 0 {
			p.Doc = cmp.Or(p.Doc, other.node.Comment)
		}
	}
	giveDefault(p, value)
	s.spec.AddParameter(p)
	s.parameters.sources[p.Name], s.parameters.positions[p] = name, v.position
	symbol := symbolOf(p, value)
	s.parameters.declared[name] = append(s.parameters.declared[name], declaration{plain, symbol})
	return symbol
}

// giveDefault types a parameter. -t gives a list of texts with commas, and any other as JSON.
func giveDefault(p *draft.Parameter, value draft.Expr) {
	p.Default, p.Type = jinja.Plain(value), draft.TypeOf(value)
	holdsTexts := !slices.ContainsFunc(jinja.Parts(p.Default), func(item draft.Expr) bool { return item != nil && draft.TypeOf(item) != draft.TextType })
	if p.Type == draft.ListType && !holdsTexts {
		p.Type = draft.StructType
	}
}

// symbolOf returns a parameter for templates. value is its default, or nil if that says nothing about it.
func symbolOf(p *draft.Parameter, value draft.Expr) draft.Expr {
	code := p.In(draft.Name("_params"))
	if p.Secret || value == nil {
		return code
	}
	if samples := jinja.Samples(value); len(samples) > 0 {
		return jinja.Symbol(code, samples...)
	}
	code.Type = draft.TypeOf(value)
	return code
}

// ask returns the parameter for something that the playbook does not give, and whether it is new.
func (s *scope) ask(name, doc string, at input.Place) (_ *draft.Parameter, isNew bool) {
	key := name + doc
	if p := s.parameters.asked[key]; p != nil {
		return p, false
	}
	p := &draft.Parameter{Name: s.parameters.names.New(name, "_"), Doc: doc, At: at, Type: draft.TextType}
	s.spec.AddParameter(p)
	s.parameters.asked[key] = p
	return p, true
}

// undefined returns a variable that the inventory or the command line would give. Its first default, if that is its first use, is the parameter's.
// Otherwise an empty text stands for "not defined".
func (s *scope) undefined(name string, at input.Place) draft.Expr {
	if _, isFixed := s.fixed[name]; isFixed {
		s.holdBack(name + " was taken to be undefined at " + at.String() + ": give it with -e")
		return jinja.Undefined(draft.Gapf(at, "%s is not defined: give it with -e", name))
	}
	p, isNew := s.ask(name, "", at)
	s.parameters.sources[p.Name] = name
	isGiven := func() draft.Expr {
		if p.Default == nil && p.Type == draft.TextType {
			p.Default = draft.Text("")
		}
		if !draft.Same(p.Default, draft.Text("")) {
			return s.engine.Need(at, symbolOf(p, nil))
		}
		return s.engine.Compare(at, "!=", symbolOf(p, nil), p.Default)
	}
	return draft.Handle{Value: symbolOf(p, unlessEmpty(p.Default)), Of: jinja.Optional{Exists: isGiven, Or: func(fallback draft.Expr) draft.Expr {
		if isNew && !p.Secret && fallback != nil && jinja.IsKnown(fallback) {
			giveDefault(p, fallback)
		}
		if p.Secret || fallback != nil && draft.Same(p.Default, fallback) {
			return symbolOf(p, unlessEmpty(p.Default))
		}
		return draft.If(isGiven(), symbolOf(p, nil), fallback)
	}}}
}

func unlessEmpty(value draft.Expr) draft.Expr {
	if draft.Same(value, draft.Text("")) {
		return nil
	}
	return value
}

// environmentVariable returns a secret of the same name for what is named like one, and otherwise a parameter.
func (s *scope) environmentVariable(name string, at input.Place) draft.Expr {
	if plaintext.IsSecret(schema.Path{strings.ToLower(name)}, "unknown1") {
		return draft.Secret{Name: draft.Text("env." + name)}
	}
	variable := strings.ToLower(draft.Identifier(name))
	if given := s.levels[extraVariables][variable]; given != nil {
		return s.evaluate(variable, given, at)
	}
	p, _ := s.ask(variable, "Ansible reads this from the environment variable "+name+".", at)
	return symbolOf(p, nil)
}

// conceal makes a secret of a parameter that is given for something like a password, whatever its own name is.
// Where the password is only a part of a parameter, that is written out, and so concealed like any other text.
func (s *scope) conceal(key string, value draft.Expr, at input.Place) {
	spellsSecret := slices.ContainsFunc(jinja.Samples(value), func(sample draft.Expr) bool {
		text, _ := sample.(draft.Text)
		return plaintext.IsSecret(schema.Path{key}, schema.Escape(string(text)))
	})
	if draft.TypeOf(value) != draft.TextType {
		return
	}
	code, _ := jinja.Plain(value).(draft.Code)
	p := code.Parameter
	isWhole := p != nil && p.Type == draft.TextType && !p.Secret
	switch {
	case isWhole && (spellsSecret || p.Default == nil && plaintext.IsSecret(schema.Path{key}, "unknown1")):
		p.Secret, p.Default = true, s.spec.NewSecret(p.Name, "the value of "+p.Name, p.At)
	case spellsSecret:
		s.engine.Need(at, value)
	}
}

// keepUsedParameters drops those that only something that is left out has used, and puts the rest in the order of the source.
func (c *conversion) keepUsedParameters() {
	isUsed := map[*draft.Parameter]bool{}
	for queue := jinja.Parameters(&c.spec.Body); len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !isUsed[p] {
			isUsed[p], queue = true, append(queue, jinja.Parameters(p.Default)...)
		}
	}
	c.spec.Parameters = slices.DeleteFunc(c.spec.Parameters, func(p *draft.Parameter) bool { return !isUsed[p] })
	position := func(p *draft.Parameter) int { return cmp.Or(c.parameters.positions[p], math.MaxInt) }
	slices.SortStableFunc(c.spec.Parameters, func(a, b *draft.Parameter) int { return cmp.Compare(position(a), position(b)) })
}
