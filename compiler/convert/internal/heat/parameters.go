package heat

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

var parameterTypes = map[string]draft.Type{
	"string": draft.TextType, "number": draft.NumberType, "boolean": draft.BoolType, "comma_delimited_list": draft.ListType, "json": draft.AnyType,
}

// readParameters notes in a nested template's params what is left out of them.
func (t *template) readParameters(params *draft.Struct) {
	if t.isTop() {
		params = &t.spec.Settings
	}
	headings := t.groupHeadings()
	for _, pair := range t.document.Get("parameters").Pairs() {
		written := pair.Value
		p := &draft.Parameter{Name: pair.Key, At: pair.At, Secret: draft.AsBool(draft.Constant(written.Get("hidden"))) == draft.Bool(true)}
		kind, isKnown := parameterTypes[written.Get("type").Text()]
		if !isKnown {
			params.LeaveOut(p.Name, draft.Gapf(p.At, "Heat has no parameter of the type %q", written.Get("type").Text()))
			continue
		}
		p.Type = kind
		given := cmp.Or(t.defaults[p.Name], written.Get("default"))
		if t.isTop() {
			given = cmp.Or(t.parameters[p.Name], given)
		}
		if p.Default = coerced(draft.Constant(given), p.Type); draft.GapIn(p.Default) != nil {
			params.LeaveOut(p.Name+": default", draft.Gapf(given.At, "it is not of the type %s", written.Get("type").Text()))
			p.Default = nil
		}
		docs := []string{headings[p.Name], cmp.Or(written.Get("description").Text(), written.Get("label").Text(), written.Comment)}
		for _, constraint := range written.Get("constraints").Items() {
			docs = append(docs, constrain(p, constraint, params))
		}
		if draft.AsBool(draft.Constant(written.Get("immutable"))) == draft.Bool(true) {
			params.LeaveOut(p.Name+": immutable", noCounterpart(written.Get("immutable").At))
		}
		p.Doc = lines(docs)
		t.addParameter(p)
	}
}

func (t *template) addParameter(p *draft.Parameter) {
	if t.isTop() {
		t.params[p.Name] = t.spec.AddParameter(p)
		return
	}
	if p.Secret && p.Type != draft.TextType && p.Default != nil {
		p.Default = t.spec.NewSecret(p.Name, "the default of "+p.Name, p.At)
	}
	if p.Secret {
		p.Type, p.Constraint, p.Default = draft.TextType, nil, t.spec.Hidden(p.Default, p.Name, p.At)
	}
	p.Default = t.spec.Concealed(p.Default, p.Name, p.At)
	t.params[p.Name], t.declared = p.In(draft.Name("params")), append(t.declared, p)
}

func (t *template) declareParameters(params *draft.Struct) {
	t.declarations = params
	for _, p := range t.declared {
		params.Append(&draft.Entry{Key: p.Name, Doc: p.Doc, Value: declaration(*p)})
	}
}

func declaration(p draft.Parameter) draft.Expr {
	if p.Type == draft.AnyType { // CUE would merge a struct into its default, so each use of the template gives the whole value
		p.Default = nil
	}
	return p.Declaration()
}

// admitReferences lets a parameter with a constraint take a value that is known only at exec.
func (t *template) admitReferences(p *draft.Parameter) {
	if p.Constraint != nil {
		wider := *p
		reference := t.helper("#Reference", "A text that holds a reference or a secret, whose value CUE does not see.", `=~#"\$\{\{"#`)
		wider.Constraint = draft.Codef(p.Type, "%s | %s", p.Constraint, reference)
		t.declarations.Find(p.Name).Value = declaration(wider)
	}
}

func lines(texts []string) (text string) {
	for _, line := range texts {
		if line = strings.TrimSpace(line); line != "" {
			text += line + "\n"
		}
	}
	return text
}

// groupHeadings returns what each group of parameters says of itself, by its first member.
func (t *template) groupHeadings() map[string]string {
	headings := map[string]string{}
	for _, group := range t.document.Get("parameter_groups").Items() {
		if members := group.Get("parameters").Items(); len(members) > 0 {
			headings[members[0].Text()] = lines([]string{group.Get("label").Text(), group.Get("description").Text()})
		}
	}
	return headings
}

// coerced returns a value as a parameter of a type takes it.
func coerced(value draft.Expr, to draft.Type) draft.Expr {
	switch to {
	case draft.TextType:
		return text(value)
	case draft.NumberType:
		return draft.AsNumber(value)
	case draft.BoolType:
		return draft.AsBool(value)
	case draft.ListType:
		return texts(draft.AsList(value))
	}
	if written, isText := value.(draft.Text); isText && written != "" {
		parsed, err := input.Parse("", string(written))
		if err != nil {
			return draft.Gap{Why: "it is not JSON"}
		}
		return draft.Constant(parsed)
	}
	return value
}

// pythonEscape matches a character that is written by its number, which Go spells otherwise.
var pythonEscape = regexp.MustCompile(`((?:\\\\)*)\\u([0-9a-fA-F]{4})`)

// constrain adds one constraint to a parameter, and returns what its comment should say.
func constrain(p *draft.Parameter, constraint *input.Node, params *draft.Struct) (doc string) {
	add := func(format string, args ...draft.Expr) {
		rule := draft.Codef(p.Type, format, args...)
		if p.Constraint == nil && !strings.Contains(format, "|") {
			p.Constraint = draft.Raw(p.Type, p.Type.String())
		}
		if p.Constraint != nil {
			rule = draft.Codef(p.Type, "%s & %s", asOperand(p.Constraint), asOperand(rule))
		}
		p.Constraint = rule
	}
	bounds := func(limits *input.Node, least, most string) {
		for _, bound := range [][2]string{{"min", least}, {"max", most}} {
			if limit, isNumber := draft.AsNumber(draft.Constant(limits.Get(bound[0]))).(draft.Number); isNumber {
				add(bound[1], limit)
			}
		}
	}
	for _, pair := range constraint.Pairs() {
		pattern := "^(?:" + pythonEscape.ReplaceAllString(pair.Value.Text(), `${1}\x{${2}}`) + ")$"
		_, notRE2 := regexp.Compile(pattern)
		switch rule := pair.Value; {
		case pair.Key == "description":
			doc += rule.Text() + "\n"
		case pair.Key == "custom_constraint":
			doc += "Heat checked it as " + rule.Text() + ".\n"
		case p.Secret:
			doc += "Heat checked its " + strings.TrimPrefix(pair.Key, "allowed_") + ".\n"
		case pair.Key == "length" && p.Type == draft.TextType:
			bounds(rule, "strings.MinRunes(%s)", "strings.MaxRunes(%s)")
		case pair.Key == "length" && p.Type == draft.ListType:
			bounds(rule, "list.MinItems(%s)", "list.MaxItems(%s)")
		case pair.Key == "range" && p.Type == draft.NumberType:
			bounds(rule, ">=%s", "<=%s")
			p.Sample = draft.AsNumber(draft.Constant(rule.Get("min")))
		case pair.Key == "modulo" && p.Type == draft.NumberType && rule.Get("offset").Text() == "0":
			add("math.MultipleOf(%s)", draft.AsNumber(draft.Constant(rule.Get("step"))))
		case pair.Key == "allowed_pattern" && p.Type == draft.TextType && notRE2 == nil:
			add("=~%s", draft.Text(pattern))
		case pair.Key == "allowed_values" && len(rule.Items()) > 0 && p.Type != draft.AnyType:
			format, values := allowedValues(p, rule.Items())
			add(format, values...)
		default:
			params.LeaveOut(p.Name+": "+pair.Key, draft.Gapf(pair.At, "CUE cannot check this constraint"))
		}
	}
	return doc
}

func asOperand(constraint draft.Expr) draft.Expr {
	if code, _ := constraint.(draft.Code); strings.Contains(code.Format, "|") {
		return draft.Grouped(constraint)
	}
	return constraint
}

func allowedValues(p *draft.Parameter, written []*input.Node) (format string, values []draft.Expr) {
	of := p.Type
	if of == draft.ListType {
		of = draft.TextType
	}
	for _, value := range written {
		values = append(values, coerced(draft.Constant(value), of))
	}
	format = strings.Repeat(" | %s", len(values))[len(" | "):]
	if p.Type == draft.ListType {
		return "[...(" + format + ")]", values
	}
	p.Sample = values[0]
	return format, values
}

// getParam implements get_param.
func (s scope) getParam(args *input.Node) draft.Expr {
	path := s.values(args.OneOrMore())
	if len(path) == 0 {
		return malformed(args)
	}
	return draft.Map(path[0], func(named draft.Expr) draft.Expr {
		name, _ := named.(draft.Text)
		value, isDeclared := s.params[string(name)]
		switch {
		case name == "OS::stack_name":
			return s.stackName()
		case strings.HasPrefix(string(name), "OS::"):
			return draft.Gapf(args.At, "%s has no counterpart", name)
		case !isDeclared:
			return draft.Gapf(args.At, "the template has no parameter %q", name)
		}
		if p := value.Parameter; p.Type == draft.AnyType && p.Default == nil && len(path) > 1 {
			p.Sample = withPath(p.Sample, path[1:])
		}
		return follow(value, path[1:])
	})
}

// withPath gives the sample of a parameter a value at a path that the template reads.
func withPath(sample draft.Expr, path []draft.Expr) draft.Expr {
	if len(path) == 0 {
		return draft.First(sample, draft.NotKnown("part"))
	}
	key, isKey := path[0].(draft.Text)
	if !isKey {
		return draft.First(sample, draft.Codef(draft.ListType, "list.Repeat([%s], 100)", withPath(nil, path[1:])))
	}
	fields, isStruct := sample.(*draft.Struct)
	if !isStruct {
		fields = &draft.Struct{}
	}
	entry := fields.Find(string(key))
	if entry == nil {
		entry = fields.Add(string(key), nil)
	}
	entry.Value = withPath(entry.Value, path[1:])
	return fields
}

// ask adds a parameter for what Heat learns from the cloud and a spec has to say. A nested template cannot get a new one.
func (r *resource) ask(ending string, kind draft.Type, doc string) draft.Expr {
	if !r.isTop() {
		return draft.Gapf(r.at, "plan needs %s, which the template does not say", doc)
	}
	taken := draft.Keys{}
	for _, p := range r.spec.Parameters {
		taken[p.Name] = true
	}
	name := taken.New(draft.Identifier(r.key)+"_"+ending, "_")
	return r.spec.AddParameter(&draft.Parameter{Name: name, Type: kind, At: r.at, Doc: "Heat did without this: " + doc + "."})
}
