package draft

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/plaintext"
)

// A Request is what every converter is given.
type Request struct {
	// File is the one to convert, and Folder holds those that it may name.
	File   string
	Folder *input.Folder
	// Values are files that give parameters, variables or pillar data. A later one wins.
	Values []string
	// Stack is the name that the user has chosen for the stack, or "".
	Stack string
	// Adopt takes over what exists, and Package asks for a folder of files.
	Adopt, Package bool
	// Listing is the file that says what a Heat stack has made.
	Listing string
	// MaxDepth limits how deep files nest, and MaxResources what loops make.
	MaxDepth, MaxResources int
}

// A Spec is what a converter makes. Its parts are written in this order.
type Spec struct {
	Doc string
	// Stack is the default name, and Settings holds the other fields that come before the parameters.
	Stack      string
	Settings   Struct
	Parameters []*Parameter
	// Body holds the resources, the outputs and what they share.
	Body Struct
	// Parts get files of their own in a package.
	Parts []*Part
	// Steps are what the user has to do next, in whole sentences.
	Steps []string

	secrets Keys
	// concealed holds the reference for each secret that was spelled out, so that one password stays one.
	concealed map[string]Secret
	// remembered holds the name of each password that a template could have copied into any text.
	remembered map[string]string
	isPackage  bool
	embedded   []embedding
	labels     Keys
}

// A Part is a file's worth of top-level fields. Its Name is a plain word.
type Part struct {
	Name string
	Struct
}

// NewSpec returns an empty spec for a request.
func NewSpec(r Request) *Spec {
	named := strings.TrimSuffix(filepath.Base(r.File), filepath.Ext(r.File))
	stack := cmp.Or(r.Stack, strings.ToLower(strings.ReplaceAll(Identifier(named), "_", "-")))
	return &Spec{Stack: stack, labels: Keys{}, secrets: Keys{}, concealed: map[string]Secret{}, remembered: map[string]string{}, isPackage: r.Package}
}

// Required returns the tags that have to be set.
func (s *Spec) Required() (tags []string) {
	for _, p := range s.Parameters {
		if p.Default == nil {
			tags = append(tags, Identifier(p.Name))
		}
	}
	return tags
}

// A Parameter is a value that -t can set.
type Parameter struct {
	Name, Doc string
	At        input.Place
	Type      Type
	// Default is nil if the parameter has to be given.
	Default Expr
	// Constraint narrows the type, in CUE.
	Constraint Expr
	// Sample stands in for a missing default while the spec is tried out. Without one, a text is taken to be not known yet.
	Sample Expr
	// Others are further values to try, since they switch parts of the spec on.
	Others []Expr
	// Secret says that the value is a reference to one.
	Secret bool
}

// AddParameter declares a parameter and returns its value. One that is named like a password becomes a secret.
func (s *Spec) AddParameter(p *Parameter) Code {
	written, _ := First(p.Default, Text("unknown1")).(Text)
	if p.Secret || plaintext.IsSecret(schema.Path{p.Name}, schema.Escape(string(written))) {
		s.makeSecret(p)
	}
	s.Parameters = append(s.Parameters, p)
	return p.In(Name("_params"))
}

func (s *Spec) makeSecret(p *Parameter) {
	p.Secret, p.Type, p.Constraint, p.Default = true, TextType, nil, s.NewSecret(p.Name, "the value of "+p.Name, p.At)
}

// In returns the parameter as a field of a struct.
func (p *Parameter) In(params Expr) Code {
	value := Select(p.Type, params, p.Name)
	value.Parameter = p
	return value
}

// NewSecret returns a reference to a new variable, and tells the user what to set it to.
func (s *Spec) NewSecret(name, what string, at input.Place) Secret {
	variable := s.secrets.New(strings.ToUpper(Identifier(s.Stack+"_"+name)), "_")
	s.Steps = append(s.Steps, fmt.Sprintf("Set the variable %s to %s (%s).", variable, what, at))
	return Secret{Text("env." + variable)}
}

// Embed returns the text of a file, which a package keeps as a file at a path.
func (s *Spec) Embed(path, text string) Expr {
	isPlain := plainPath.MatchString(path) && schema.Escape(text) == text && !plaintext.IsSecret(nil, text)
	if !isPlain || !s.isPackage {
		return Text(text)
	}
	i := slices.IndexFunc(s.embedded, func(file embedding) bool { return file.path == path })
	if i < 0 {
		label := Name("_" + s.labels.New(Identifier("file_"+filepath.Base(path)), "_"))
		i, s.embedded = len(s.embedded), append(s.embedded, embedding{path, text, label})
	}
	return Handle{Text(text), s.embedded[i]}
}

// An embedding is a file of the package, and the hidden field that has its text.
type embedding struct {
	path, text string
	label      Name
}

var (
	plainPath     = regexp.MustCompile(`^(\w[\w.-]*/)*\w[\w.-]*$`)
	notInKey      = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	notIdentifier = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// Identifier returns a name with only letters, digits and "_", and a letter first.
func Identifier(name string) string {
	name = strings.Trim(notIdentifier.ReplaceAllString(name, "_"), "_")
	if name == "" || name[0] <= '9' {
		return "x" + name
	}
	return name
}

// Keys hands out keys that differ from each other.
type Keys map[string]bool

// New returns a name as the key of a resource, with a number after a separator if that is taken.
func (k Keys) New(name, separator string) string {
	base := cmp.Or(strings.TrimLeft(notInKey.ReplaceAllString(name, "_"), "_"), "x")
	key := base
	for n := 2; k[key]; n++ {
		key = base + separator + strconv.Itoa(n)
	}
	k[key] = true
	return key
}

// String returns the type in CUE.
func (t Type) String() string {
	return map[Type]string{AnyType: "_", TextType: "string", NumberType: "number", BoolType: "bool", ListType: "[...]", StructType: "_"}[t]
}

// Declaration returns the parameter's type with its constraint and its default.
func (p *Parameter) Declaration() Expr {
	allowed := First(p.Constraint, Raw(p.Type, p.Type.String()))
	if p.Default == nil {
		return allowed
	}
	if choices, _ := allowed.(Code); choices.Format != "" && strings.Trim(choices.Format, "%s| ") == "" {
		others := slices.DeleteFunc(slices.Clone(choices.Args), func(choice Expr) bool { return Same(choice, p.Default) })
		return Codef(p.Type, "*%s"+strings.Repeat(" | %s", len(others)), append([]Expr{p.Default}, others...)...)
	}
	return Codef(p.Type, "*%s | %s", Grouped(p.Default), allowed)
}

// entries returns the fields that declare a parameter. A tag gives only text, so a list or a struct is read from that.
func (p *Parameter) entries(trial *Setting) []*Entry {
	entry := &Entry{Key: p.Name, Doc: p.Doc, Value: p.Declaration(), Name: p.Name}
	tag := Identifier(p.Name)
	switch p.Type {
	case TextType:
		entry.Attribute = "@tag(" + tag + ")"
	case NumberType, BoolType:
		entry.Attribute = fmt.Sprintf("@tag(%s,type=%s)", tag, p.Type)
	}
	switch {
	case p.Secret:
		entry.Value, entry.Attribute = p.Default, ""
	case trial != nil && trial.Parameter == p:
		entry.Value, entry.Attribute = trial.Value, ""
	case trial != nil && p.Default == nil:
		entry.Value, entry.Attribute = p.sample(), ""
	case entry.Attribute == "":
		given := Name("_" + tag + "_text")
		text := &Entry{Label: given, Value: Raw(TextType, "string"), Attribute: "@tag(" + tag + ")"}
		entry.Value = Codef(p.Type, "json.Unmarshal(%s)", given)
		if p.Type == ListType {
			entry.Value = Codef(p.Type, `strings.Split(%s, ",")`, given)
		}
		isEmpty := Codef(BoolType, `%s == ""`, given)
		if p.Default != nil {
			text.Value, entry.Value = Raw(TextType, `*"" | string`), Choice{isEmpty, p.Default, entry.Value}
		} else if p.Type == ListType {
			entry.Value = Choice{isEmpty, &List{}, entry.Value}
		}
		if p.Constraint != nil {
			entry.Value = Codef(p.Type, "%s & %s", entry.Value, Grouped(p.Constraint))
		}
		return []*Entry{entry, text}
	}
	return []*Entry{entry}
}

func (p *Parameter) sample() Expr {
	notKnown := NotKnown(p.Name)
	return First(p.Sample, map[Type]Expr{TextType: notKnown, NumberType: Int(1), BoolType: Bool(true), ListType: ListOf(notKnown)}[p.Type], &Struct{})
}

// NotKnown returns a sample that the compiler takes for any text, as it does the output of another stack.
func NotKnown(name string) Expr {
	return Raw(TextType, strconv.Quote("${{ stack.parameters."+Identifier(name)+" }}"))
}

// head returns the fields that a spec starts with. trial is nil for the spec that is written.
func (s *Spec) head(trial *Setting) []*Entry {
	stack := &Entry{Label: Name("stack"), Value: Text(s.Stack)}
	if !slices.ContainsFunc(s.Parameters, func(p *Parameter) bool { return Identifier(p.Name) == "stack" }) {
		stack.Value, stack.Attribute = Codef(TextType, "*%s | string", stack.Value), "@tag(stack)"
	}
	entries := append([]*Entry{stack}, s.Settings.Entries...)
	parameters := &Struct{}
	for _, p := range s.Parameters {
		parameters.Entries = append(parameters.Entries, p.entries(trial)...)
	}
	if len(s.Parameters) > 0 {
		entries = append(entries, &Entry{Label: Name("_params"), Value: parameters, Apart: true})
	}
	return entries
}
