package ansible

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// keywords are the keys of a task that do not name its module.
var keywords = strings.Fields("name vars when loop loop_control register args tags environment module_defaults delegate_to delegate_facts connection " +
	"check_mode diff no_log notify listen run_once throttle timeout collections debugger port remote_user any_errors_fatal ignore_errors ignore_unreachable " +
	"changed_when failed_when until retries delay async poll become become_user become_method become_flags become_exe sudo sudo_user static")

func isKeyword(key string) bool {
	return slices.Contains(keywords, key) || strings.HasPrefix(key, "with_")
}

// guards are the modules that can stop a play.
var guards = []string{"fail", "assert", "meta", "pause"}

// A task is one call of a module.
type task struct {
	*input.Node
	// module is without its collection, and title is what messages call the task.
	module, title string
	// args is a mapping, or else the one text that the module takes.
	args    *input.Node
	isLocal bool
}

// isGuard reports whether the task is there to stop the play if something is wrong.
func (t *task) isGuard() bool {
	failure := t.Get("failed_when")
	checks := t.Get("until") != nil || failure != nil && !draft.Same(draft.Constant(failure), draft.Bool(false))
	return checks || slices.Contains(guards, t.module)
}

var shebang = regexp.MustCompile(`^!.*`)

func comment(n *input.Node) string {
	return strings.TrimSpace(shebang.ReplaceAllString(n.Comment, "") + "\n" + n.Get("name").Text())
}

func (s *scope) tasks(list *input.Node) {
	for _, node := range s.listOf(list, "tasks") {
		if !s.engine.Step(node.At) {
			return
		}
		if node.Get("block") != nil {
			s.block(node)
		} else if t := s.readTask(node); t != nil {
			s.run(t)
		}
	}
}

func (s *scope) block(node *input.Node) {
	title := cmp.Or(node.Get("name").Text(), "block")
	inner := s.inner()
	inner.define(taskVariables, node.Get("vars"))
	if inner = inner.within(node, title); inner != nil {
		inner = inner.when(node, title)
	}
	if inner == nil {
		return
	}
	inner.tasks(node.Get("block"))
	if rescue := node.Get("rescue"); rescue != nil {
		s.resources.LeaveOut(title, draft.Gapf(rescue.At, "rescue has no counterpart"))
	}
	inner.tasks(node.Get("always"))
}

// within returns the scope with the keywords that a play, a role, a block or a task passes on, or nil if it is left out.
func (s *scope) within(node *input.Node, title string) *scope {
	inner := s.inner()
	inner.defaults = append(slices.Clone(s.defaults), node.Get("module_defaults").OneOrMore()...)
	inner.environments = append(slices.Clone(s.environments), node.Get("environment").OneOrMore()...)
	inner.delegate(node)
	mode := node.Get("check_mode")
	isDryRun := mode != nil && !draft.Same(draft.AsBool(s.value(mode)), draft.Bool(false))
	switch {
	case holdsNever(s.value(node.Get("tags"))):
		s.resources.LeaveOut(title, draft.Gapf(node.At, "it has the tag never, and runs only when it is asked for"))
	case isDryRun:
		s.resources.LeaveOut(title, draft.Gapf(mode.At, "check_mode has no counterpart"))
	default:
		return inner
	}
	return nil
}

// delegate sets the host that modules run on. One that depends on a variable or a loop asks for those to be written out.
func (s *scope) delegate(node *input.Node) {
	if written := node.Get("delegate_to"); written != nil {
		value := s.value(written)
		host, isKnown := value.(draft.Text)
		if !isKnown {
			s.engine.Need(written.At, value)
		}
		s.host = cmp.Or(string(host), written.Text())
	}
	if isLocal(s.host) || node.Get("connection").Text() == "local" {
		s.host = ""
	}
}

// holdsNever looks through tags as they are by default, however they nest.
func holdsNever(tags draft.Expr) bool {
	return slices.ContainsFunc(jinja.Samples(tags), func(sample draft.Expr) bool {
		text, _ := sample.(draft.Text)
		return neverTag.MatchString(string(text)) || slices.ContainsFunc(jinja.Parts(sample), func(tag draft.Expr) bool { return tag != nil && holdsNever(tag) })
	})
}

var neverTag = regexp.MustCompile(`(^|,)\s*never\s*(,|$)`)

// when returns the scope under a node's conditions, or nil if one is false.
func (s *scope) when(node *input.Node, title string) *scope {
	for _, written := range node.Get("when").OneOrMore() {
		condition := s.engine.Truth(written.At, draft.Constant(written))
		if text, isText := written.Value.(string); isText || written.IsMap() || written.IsList() {
			condition = s.engine.Condition(text, written.At, s.lookUp)
		}
		holds, isKnown := condition.(draft.Bool)
		if isKnown && !bool(holds) {
			s.say("%q is passed over where its condition is false (%s).", title, written.At)
			return nil
		} else if !isKnown {
			s = s.under(draft.Codef(draft.BoolType, "if %s", jinja.Plain(condition)))
			s.Conditions = append(slices.Clone(s.Conditions), jinja.Plain(condition))
		}
	}
	return s
}

var collections = []string{"ansible.builtin.", "ansible.legacy.", "openstack.cloud.", "community.general."}

func shortName(module string) string {
	for _, collection := range collections {
		module = strings.TrimPrefix(module, collection)
	}
	return module
}

func (s *scope) readTask(node *input.Node) *task {
	var found []input.Pair
	for _, pair := range node.Pairs() {
		if !isKeyword(pair.Key) {
			found = append(found, pair)
		}
	}
	switch {
	case len(found) == 0:
		s.mistake(node.At, "the task names no module", "add one, or remove the task")
		return nil
	case len(found) > 1:
		s.mistake(found[1].At, "the task has both "+found[0].Key+" and "+found[1].Key, "keep one module in a task, and indent its arguments under it")
		return nil
	}
	module, args := found[0].Key, found[0].Value
	isAction := module == "action" || module == "local_action"
	if isAction && args.IsMap() {
		pairs := slices.DeleteFunc(slices.Clone(args.Pairs()), func(pair input.Pair) bool { return pair.Key == "module" })
		module, args = args.Get("module").Text(), &input.Node{At: args.At, Value: pairs}
	} else if isAction {
		first, rest, _ := strings.Cut(strings.TrimSpace(args.Text()), " ")
		module, args = first, &input.Node{At: args.At, Value: rest, Typed: rest}
	}
	title := cmp.Or(node.Get("name").Text(), module)
	return &task{Node: node, module: shortName(module), title: title, args: keyValues(args), isLocal: found[0].Key == "local_action"}
}

var keyValue = regexp.MustCompile(`(?s)^\s*(\w+)=((?:\{\{.*?\}\}|\{%.*?%\}|"[^"]*"|'[^']*'|\S)*)`)

// keyValues returns a text such as "name=web state=started" as a mapping, and any other value as it is.
func keyValues(args *input.Node) *input.Node {
	rest, isText := args.Value.(string)
	pairs := []input.Pair{}
	for isText && strings.TrimSpace(rest) != "" {
		match := keyValue.FindStringSubmatch(rest)
		if match == nil {
			return args
		}
		value := match[2]
		if isQuoted := len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`); isQuoted {
			value = value[1 : len(value)-1]
		}
		pairs, rest = append(pairs, input.Pair{Key: match[1], At: args.At, Value: &input.Node{At: args.At, Value: value, Typed: value}}), rest[len(match[0]):]
	}
	if !isText {
		return args
	}
	return &input.Node{At: args.At, Value: pairs}
}

// An action converts one turn of a task, and returns what that registers.
type action func(s *scope, t *task) draft.Expr

func actionOf(module string) (do action, passesVariables bool) {
	switch module {
	case "include_tasks", "import_tasks", "include":
		return (*scope).includeTasks, true
	case "include_role", "import_role":
		return (*scope).includeRole, true
	case "set_fact":
		return (*scope).setFacts, false
	case "decort_jwt":
		return (*scope).logIn, false
	case "include_vars":
		return (*scope).includeVariables, false
	}
	if m := findModule(module); m != nil {
		return func(s *scope, t *task) draft.Expr { return s.call(m, t) }, false
	}
	return nil, false
}

func (s *scope) run(t *task) {
	unknown := draft.Gapf(input.Place{}, "it needs the result of %q, which is not known offline", t.title)
	result := draft.Expr(unknown)
	defer func() {
		if name := t.Get("register").Text(); name != "" {
			s.levels[facts][name] = &variable{value: result}
		}
	}()
	do, passesVariables := actionOf(t.module)
	if gap := draft.Gapf(t.At, "the module %s has no counterpart", t.module); do == nil && t.isGuard() {
		s.leaveOutGuard(t.title, gap)
		return
	} else if do == nil {
		s.resources.LeaveOut(t.title, gap)
		return
	}
	inner := s.inner()
	if passesVariables {
		inner.define(includeParameters, t.Get("vars"))
	} else {
		inner.define(taskVariables, t.Get("vars"))
	}
	if inner = inner.within(t.Node, t.title); inner == nil {
		return
	}
	if t.isLocal {
		inner.host = ""
	}
	result = draft.First(inner.repeat(t, func(turn *scope) draft.Expr {
		if turn = turn.when(t.Node, t.title); turn == nil {
			return nil
		}
		turn.delegate(t.Node) // it may name the loop's item
		return do(turn, t)
	}), unknown)
}

// onlyArgument returns the one text that a module takes, which may also be given by a name.
func (s *scope) onlyArgument(t *task, name string) *input.Node {
	for _, pair := range t.args.Pairs() {
		if pair.Key != name {
			s.leaveOutGuard(t.title, draft.Gapf(pair.At, "%s with %s is not converted", t.module, pair.Key))
			return nil
		}
	}
	return cmp.Or(t.args.Get(name), t.args)
}

func (s *scope) includeTasks(t *task) draft.Expr {
	if named := s.onlyArgument(t, "file"); named != nil {
		if inner, document := s.include(t.title, "tasks", named); inner != nil {
			inner.tasks(document)
		}
	}
	return nil
}

func (s *scope) includeRole(t *task) draft.Expr {
	for _, pair := range t.args.Pairs() {
		if !slices.Contains([]string{"name", "tasks_from", "public", "allow_duplicates"}, pair.Key) {
			s.leaveOutGuard(t.title, draft.Gapf(pair.At, "%s with %s is not converted", t.module, pair.Key))
			return nil
		}
	}
	if isPrivate := t.module == "include_role" && !draft.Same(draft.AsBool(s.value(t.args.Get("public"))), draft.Bool(true)); isPrivate {
		s = s.inner()
		s.levels[otherDefaults], s.levels[otherRoleVariables] = maps.Clone(s.levels[otherDefaults]), maps.Clone(s.levels[otherRoleVariables])
	}
	s.runRole(s.value(t.args.Get("name")), draft.First(s.value(t.args.Get("tasks_from")), draft.Text("main")), &input.Node{At: t.At})
	return nil
}

// setFacts keeps a condition only for a fact that has a value without it.
func (s *scope) setFacts(t *task) draft.Expr {
	set := variables{}
	for _, pair := range t.args.Pairs() {
		value := s.engine.Bounded(pair.At, s.value(pair.Value), nil)
		if text, _ := value.(draft.Text); slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(string(text))) {
			value = draft.AsBool(text) // as set_fact does
		}
		_, isSet := s.find(pair.Key)
		switch {
		case len(s.Loops) > 0:
			value = s.engine.Need(pair.At, s.Loops...)
		case draft.GapIn(s.Clauses...) != nil:
			value = *draft.GapIn(s.Clauses...)
		case len(s.Conditions) > 0 && !isSet:
			set[pair.Key] = &variable{value: value, conditions: s.Conditions}
			continue
		case len(s.Conditions) > 0:
			value = s.conditional(pair, value)
		}
		set[pair.Key] = &variable{value: value}
	}
	for name, v := range set {
		s.levels[facts][name] = v
	}
	return nil
}

func (s *scope) conditional(fact input.Pair, value draft.Expr) draft.Expr {
	earlier := s.lookUp(fact.Key, fact.At)
	if draft.GapIn(value, earlier) != nil {
		s.engine.Need(fact.At, s.Conditions...)
	}
	for _, condition := range s.Conditions {
		value = draft.If(condition, value, earlier)
	}
	return value
}

func (s *scope) includeVariables(t *task) draft.Expr {
	if len(s.Clauses) > 0 {
		s.leaveOutGuard(t.title, s.engine.Need(t.At, slices.Concat(s.Clauses, s.Loops)...))
		return nil
	}
	if named := s.onlyArgument(t, "file"); named != nil {
		for name, v := range s.variablesOf(s.variablesFile(t.title, named), true) {
			s.levels[includedVariables][name] = v
		}
	}
	return nil
}
