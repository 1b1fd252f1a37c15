package ansible

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// A level is a place in Ansible's order of precedence. A later one wins.
type level int

const (
	otherDefaults level = iota
	roleDefaults
	inventoryVariables
	playVariables
	otherRoleVariables
	roleVariables
	taskVariables
	includedVariables
	facts
	includeParameters
	extraVariables
	loopVariables
	levelCount
)

// A variable has YAML that is evaluated at each use, or else a value.
type variable struct {
	node  *input.Node
	value draft.Expr
	// conditions are those under which alone a fact is set.
	conditions []draft.Expr
	// position orders the parameters. It is 0 for a variable that belongs to one task or one use of a role, and is written out.
	position int
}

type variables map[string]*variable

func (s *scope) variablesOf(mapping *input.Node, areParameters bool) variables {
	defined := variables{}
	for _, part := range mapping.OneOrMore() {
		if !part.IsMap() {
			s.mistake(part.At, "the variables are not a mapping", "write each as name: value")
		}
		for _, pair := range part.Pairs() {
			defined[pair.Key] = &variable{node: pair.Value}
			if areParameters {
				s.parameters.count++
				defined[pair.Key].position = s.parameters.count
			}
		}
	}
	return defined
}

// define adds variables to this scope alone.
func (s *scope) define(at level, mapping *input.Node) {
	s.extend(at, s.variablesOf(mapping, at != taskVariables && at != includeParameters))
}

func (s *scope) set(at level, name string, value draft.Expr) {
	s.extend(at, variables{name: {value: value}})
}

func (s *scope) extend(at level, added variables) {
	if len(added) > 0 {
		all := variables{}
		maps.Copy(all, s.levels[at])
		maps.Copy(all, added)
		s.levels[at] = all
	}
}

// prompt makes a parameter of each question.
func (s *scope) prompt(questions *input.Node) {
	for _, question := range questions.Items() {
		name := question.Get("name").Text()
		if given := question.Get("default"); given != nil {
			s.define(playVariables, &input.Node{Value: []input.Pair{{Key: name, Value: given}}})
		} else {
			answer, _ := s.ask(name, "", question.At)
			s.set(playVariables, name, symbolOf(answer, nil))
		}
	}
}

func (s *scope) find(name string) (*variable, bool) {
	for at := levelCount - 1; at >= 0; at-- {
		if v := s.levels[at][name]; v != nil {
			return v, true
		}
	}
	return nil, false
}

// setElsewhere returns the hosts of an earlier play that has set a variable which could win here, or "".
func (s *scope) setElsewhere(name string) string {
	isSettled := slices.ContainsFunc(s.levels[includedVariables:], func(level variables) bool { return level[name] != nil })
	if isSettled || isLocal(s.hosts) {
		return ""
	}
	for _, hosts := range slices.Sorted(maps.Keys(s.facts)) {
		if !isLocal(hosts) && cmp.Or(s.facts[hosts][name], s.included[hosts][name]) != nil {
			return hosts
		}
	}
	return ""
}

// atRunTime matches the variables that Ansible fills in from its inventory and its hosts.
var atRunTime = regexp.MustCompile(`^(ansible_.*|inventory_.*|hostvars|groups|group_names|play_hosts|role_name|vars|now)$`)

func (s *scope) lookUp(name string, at input.Place) draft.Expr {
	if hosts := s.setElsewhere(name); hosts != "" {
		return draft.Gapf(at, "%s is set for the hosts %s, and only the inventory says whether these are among them: give it with -e", name, hosts)
	}
	if v, isDefined := s.find(name); isDefined {
		value := s.evaluate(name, v, at)
		s.spec.Remember(name, value)
		return value
	}
	switch {
	case name == "omit":
		return nil
	case name == "lookup" || name == "query" || name == "q":
		return jinja.Callable(name, func(c jinja.Call) draft.Expr { return s.lookup(c, name != "lookup") })
	case name == "playbook_dir":
		return absolute(filepath.Dir(s.playbook), at)
	case name == "role_path" && s.role != "":
		return absolute(s.role, at)
	case name == "item":
		return draft.Gapf(at, "item is used outside its loop")
	case atRunTime.MatchString(name):
		return draft.Gapf(at, "%s is not known offline: give it with -e", name)
	}
	return s.undefined(name, at)
}

func absolute(folder string, at input.Place) draft.Expr {
	path, err := filepath.Abs(folder)
	if err != nil {
		return draft.Gapf(at, "%s", err)
	}
	return draft.Text(path)
}

func (s *scope) evaluate(name string, v *variable, at input.Place) draft.Expr {
	if unmet := declare.Without(v.conditions, s.Conditions); len(unmet) > 0 {
		return s.engine.Need(at, unmet...)
	}
	if v.node == nil {
		return v.value
	}
	if s.evaluating[v] {
		return s.engine.Stop(v.node.At, "the variable "+name+" is defined by itself", "give one of the two another name")
	}
	s.evaluating[v] = true
	defer delete(s.evaluating, v)
	value := s.named(name, v.node)
	if v.position == 0 {
		return value
	}
	return s.parameter(name, v, value)
}

func (s *scope) value(n *input.Node) draft.Expr { return s.named("secret", n) }

// named evaluates YAML. name is what a secret in it is called.
func (s *scope) named(name string, n *input.Node) draft.Expr {
	if n.IsNull() || !s.engine.Step(n.At) {
		return nil
	}
	text, isText := n.Value.(string)
	switch {
	case n.Tag == "!vault":
		return s.vault(name, n)
	case n.Tag == "!unsafe":
		return draft.Constant(n)
	case n.Tag != "":
		return draft.Gapf(n.At, "the tag %s is not converted", n.Tag)
	case isText && jinja.HasJinja(text):
		return s.engine.Value(text, n.At, s.lookUp)
	case n.IsMap():
		return s.mapping(n)
	case n.IsList():
		var items []draft.Expr
		for _, item := range n.Items() {
			items = append(items, s.named(name, item))
		}
		return draft.ListOf(items...)
	}
	return draft.Constant(n)
}

// mapping does not keep a null, since that is also what omit gives.
func (s *scope) mapping(n *input.Node) draft.Expr {
	fields := &draft.Struct{}
	for _, pair := range n.Pairs() {
		if jinja.HasJinja(pair.Key) {
			return draft.Gapf(pair.At, "a key with Jinja in it is not converted")
		}
		s.conceal(pair.Key, fields.Add(pair.Key, s.named(pair.Key, pair.Value)).Value, pair.At)
	}
	s.spec.Remember("", fields)
	return fields
}

func (s *scope) vault(name string, n *input.Node) draft.Expr {
	if s.parameters.vaults[n.At] == nil {
		s.parameters.vaults[n.At] = s.spec.NewSecret(name, "what the vault holds for "+name, n.At)
	}
	return s.parameters.vaults[n.At]
}

func (s *scope) lookup(c jinja.Call, wantsList bool) draft.Expr {
	plugin, _ := c.Arg(0, "").(draft.Text)
	kind := shortName(string(plugin))
	isConverted := kind == "env" || kind == "file" || kind == "template" || kind == "vars"
	if !isConverted {
		return draft.Gapf(c.At, "the lookup %s is not known offline", cmp.Or(kind, "that is named"))
	}
	if wantsList || len(c.Args) != 2 || len(c.Named.Entries) > 0 {
		return draft.Gapf(c.At, "the lookup %s is converted with one term and no options", kind)
	}
	term, isKnown := c.Args[1].(draft.Text)
	switch {
	case !isKnown:
		return s.engine.Unfit(c.At, "a text", c.Args[1])
	case kind == "env":
		return s.environmentVariable(string(term), c.At)
	case kind == "vars":
		return s.lookUp(string(term), c.At)
	case kind == "file":
		return s.embed(string(term), c.At)
	}
	file, text, err := s.read(c.At, "templates", string(term))
	if err != nil {
		return draft.Gapf(c.At, "%s", err)
	}
	pieces, err := s.engine.Render(file, text, s.lookUp)
	if err != nil {
		return draft.Gapf(c.At, "%s", strings.SplitN(err.Error(), "\n", 2)[0])
	}
	return s.engine.Join(c.At, pieces)
}

// embed returns the text of a file without the space at its end, as the lookup does.
func (s *scope) embed(name string, at input.Place) draft.Expr {
	file, text, err := s.read(at, "files", name)
	if err != nil {
		return draft.Gapf(at, "%s", err)
	}
	inside, _ := s.Folder.Inside(file)
	return s.spec.Embed(strings.TrimPrefix(inside, "files/"), strings.TrimRight(text, " \t\r\n"))
}
