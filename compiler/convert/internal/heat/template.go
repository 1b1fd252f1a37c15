package heat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/schema"
)

const versionKey = "heat_template_version"

var (
	// versions gives the date of each version of the format.
	versions = map[string]string{
		"newton": "2016-10-14", "ocata": "2017-02-24", "pike": "2017-09-01", "queens": "2018-03-02", "rocky": "2018-08-31", "wallaby": "2021-04-16",
	}
	sections = []string{versionKey, "description", "parameter_groups", "parameters", "conditions", "resources", "outputs"}
)

func init() {
	for _, date := range strings.Fields("2013-05-23 2014-10-16 2015-04-30 2015-10-15 2016-04-08 2016-10-14 2017-02-24 2017-09-01 2018-03-02 2018-08-31 2021-04-16") {
		versions[date] = date
	}
}

// A template is the top one or a definition.
type template struct {
	*conversion
	file     string
	document *input.Node
	version  string
	// definition is the name of a nested template's.
	definition draft.Name

	params   map[string]draft.Code
	declared []*draft.Parameter
	// declarations is the params of a nested template.
	declarations *draft.Struct
	resources    []*resource
	byName       map[string]*resource
	keys         draft.Keys
	// labels are those of the hidden fields.
	labels        draft.Keys
	outputs       draft.Struct
	outputsByName map[string]*draft.Entry
	// conditions holds those that have been read, with nil for one that is being read.
	conditions map[string]draft.Expr
	// address is the parameter that tells one use of a nested template from another, once something needs it.
	address *draft.Parameter
	// offers holds what a nested template adds to the resources that its parameters name.
	offers map[string]*parts
	// finishing is the work that waits until every resource has been read.
	finishing []func()
}

func (c *conversion) newTemplate(file string, document *input.Node) (*template, error) {
	written := document.Get(versionKey)
	top := input.Place{File: file, Line: 1}
	var problems schema.Problems
	switch {
	case document.Get("HeatTemplateFormatVersion") != nil || document.Get("AWSTemplateFormatVersion") != nil:
		return nil, schema.Problems{top.Problem("the template is in CloudFormation's format", "only a template with "+versionKey+" is converted")}
	case written == nil:
		return nil, schema.Problems{top.Problem("the file is not a template of Heat, since it has no "+versionKey, "name an environment with -e")}
	case versions[written.Text()] == "":
		problems = append(problems, written.At.Problem("Heat has no version "+written.Text(), schema.Suggest(written.Text(), schema.SortedKeys(versions))))
	}
	for _, section := range document.Pairs() {
		wantsMap := slices.Index(sections, section.Key) >= slices.Index(sections, "parameters")
		if !slices.Contains(sections, section.Key) {
			problems = append(problems, section.At.Problem("a template has no section "+section.Key, schema.Suggest(section.Key, sections)))
		} else if wantsMap && !section.Value.IsNull() && !section.Value.IsMap() {
			problems = append(problems, section.At.Problem(section.Key+" must be a mapping", "write each as NAME: …, indented under it"))
		}
	}
	return &template{
		conversion: c, file: file, document: document, version: versions[written.Text()],
		params: map[string]draft.Code{}, byName: map[string]*resource{}, keys: draft.Keys{}, conditions: map[string]draft.Expr{}, offers: map[string]*parts{},
		labels: draft.Keys{"params": true, "conditions": true},
	}, problems.Err()
}

func (t *template) isTop() bool { return t.definition == "" }

// convert adds the template's fields to a struct.
func (t *template) convert(body *draft.Struct) {
	t.open = append(t.open, t.file)
	defer func() { t.open = t.open[:len(t.open)-1] }()
	params, conditions, resources := &draft.Struct{}, &draft.Struct{}, &draft.Struct{}
	t.readParameters(params)
	for _, pair := range t.document.Get("resources").Pairs() {
		r := &resource{template: t, name: pair.Key, key: t.keys.New(pair.Key, "_"), at: pair.At, node: pair.Value}
		r.self, r.typeName = draft.Select(draft.StructType, draft.Name("resources"), r.key), t.resolveType(r.name, r.node.Get("type").Text())
		t.resources, t.byName[r.name] = append(t.resources, r), r
	}
	// Subnets come first, so that others can tell whether a network has only one.
	for _, isEarly := range []bool{true, false} {
		for _, r := range t.resources {
			if isEarly == (r.typeName == subnetType) {
				r.convert()
			}
		}
	}
	t.readOutputs()
	for _, finish := range t.finishing {
		finish()
	}
	t.addDependencies()
	for _, pair := range t.document.Get("conditions").Pairs() {
		conditions.Append(&draft.Entry{Key: pair.Key, Name: pair.Key, At: pair.At, Doc: pair.Value.Comment, Value: t.namedCondition(pair.Key, pair.At)})
	}

	t.declareParameters(params)
	section := func(label draft.Name, fields *draft.Struct) {
		if len(fields.Entries) > 0 || label == "resources" {
			body.Append(&draft.Entry{Label: label, Value: fields, Apart: true})
		}
	}
	section("params", params)
	section("_conditions", conditions)
	for _, r := range t.resources {
		r.write(body, resources)
	}
	section("resources", resources)
	section("#parts", t.offeredParts())
	section("outputs", &t.outputs)
}

func (t *template) readOutputs() {
	keys := draft.Keys{}
	t.outputsByName = map[string]*draft.Entry{}
	for _, pair := range t.document.Get("outputs").Pairs() {
		s, condition := scope{template: t}.under(pair.Value.Get("condition"))
		value := draft.If(condition, s.value(pair.Value.Get("value")), nil)
		doc := cmp.Or(pair.Value.Get("description").Text(), pair.Value.Comment)
		t.outputsByName[pair.Key] = t.outputs.Append(&draft.Entry{Key: keys.New(pair.Key, "_"), Name: pair.Key, At: pair.At, Doc: doc, Value: value})
	}
}

// ownAddress returns the template's place in the whole stack, as a name that ends in "-". That of the top one is "".
func (t *template) ownAddress() draft.Expr {
	if t.isTop() {
		return draft.Text("")
	}
	if t.address == nil {
		t.address = &draft.Parameter{Name: "stackAddress", Type: draft.TextType, Doc: "What tells this use of the template from others."}
		t.declared = append(t.declared, t.address)
	}
	return draft.Join(t.address.In(draft.Name("params")), draft.Text("-"))
}

// stackName returns what Heat calls the stack of the template, but for the random end of a nested one's.
func (t *template) stackName() draft.Expr {
	stack := draft.Raw(draft.TextType, "stack")
	if t.isTop() {
		return stack
	}
	t.ownAddress()
	name := draft.Join(stack, draft.Text("-"), t.address.In(draft.Name("params")))
	if t.Adopt {
		return draft.Flawed{Value: name, Gap: draft.Gap{Why: "the name of a nested stack loses its random end, so what is named after it is renamed"}}
	}
	return name
}
