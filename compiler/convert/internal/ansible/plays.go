package ansible

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

func importedPlaybook(play *input.Node) *input.Node {
	return cmp.Or(play.Get("import_playbook"), play.Get("ansible.builtin.import_playbook"))
}

func isPlay(n *input.Node) bool { return n.Get("hosts") != nil || importedPlaybook(n) != nil }

func isLocal(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, host)
}

func (s *scope) plays(document *input.Node) {
	for _, play := range s.listOf(document, "plays") {
		switch named := importedPlaybook(play); {
		case named != nil:
			s.importPlaybook(play, named)
		case play.Get("hosts").IsNull():
			s.mistake(play.At, "the play has no hosts", "add hosts, or move the tasks into a file of their own")
		default:
			s.inner().play(play)
		}
	}
}

func (s *scope) importPlaybook(play, named *input.Node) {
	inner := s.inner()
	inner.define(playVariables, play.Get("vars"))
	if inner = inner.within(play, named.Text()); inner != nil {
		inner = inner.when(play, named.Text())
	}
	if inner == nil {
		return
	}
	if inner, document := inner.include("import_playbook", "", named); inner != nil {
		inner.playbook = cmp.Or(document, named).At.File
		inner.plays(document)
	}
}

// listOf returns the items of a list of plays, tasks or roles.
func (s *scope) listOf(n *input.Node, what string) []*input.Node {
	if !n.IsNull() && !n.IsList() {
		s.mistake(n.At, "the "+what+" are not a list", `start each with "- "`)
	}
	return n.Items()
}

var playKeywords = strings.Fields("hosts vars_files vars_prompt roles pre_tasks tasks post_tasks handlers gather_facts gather_subset gather_timeout " +
	"fact_path force_handlers max_fail_percentage order serial strategy user")

func (s *scope) play(play *input.Node) {
	for _, pair := range play.Pairs() {
		if !slices.Contains(playKeywords, pair.Key) && !isKeyword(pair.Key) {
			s.mistake(pair.At, "a play has no keyword "+pair.Key, "correct its spelling or its indentation")
		}
	}
	var patterns []string
	for _, pattern := range play.Get("hosts").OneOrMore() {
		patterns = append(patterns, pattern.Text())
	}
	if s.spec.Doc == "" {
		s.spec.Doc = comment(play)
	}
	s.start(strings.Join(patterns, ","))
	s.define(playVariables, play.Get("vars"))
	s.prompt(play.Get("vars_prompt"))
	for _, file := range play.Get("vars_files").OneOrMore() {
		s.define(playVariables, s.variablesFile("vars_files", file))
	}
	if s = s.within(play, "the play"); s == nil {
		return
	}
	for _, role := range play.Get("roles").Items() { // the whole play sees their variables
		if folder, err := s.findRole(roleName(role).Text()); err == nil {
			s.inner().enterRole(folder, role.At)
		}
	}
	s.tasks(play.Get("pre_tasks"))
	for _, role := range s.listOf(play.Get("roles"), "roles") {
		s.listedRole(role)
	}
	s.tasks(play.Get("tasks"))
	s.tasks(play.Get("post_tasks"))
	s.handlers(play.Get("handlers"))
}

// start begins a play on some hosts.
func (s *scope) start(hosts string) {
	s.hosts = hosts
	if isLocal(hosts) {
		s.hosts = "localhost"
		s.set(inventoryVariables, "inventory_hostname", draft.Text(hosts))
	} else {
		s.host = hosts
	}
	if s.facts[s.hosts] == nil {
		s.facts[s.hosts], s.included[s.hosts] = variables{}, variables{}
	}
	s.levels[facts], s.levels[includedVariables] = s.facts[s.hosts], s.included[s.hosts]
	s.levels[otherDefaults], s.levels[otherRoleVariables], s.rolesRun = variables{}, variables{}, map[string]bool{}
	var read []string
	for _, path := range []string{"group_vars/all", "group_vars/" + hosts, "host_vars/" + hosts} {
		for _, file := range s.filesAt(input.Beside(s.playbook, path)) {
			s.define(inventoryVariables, s.optionalFile(file))
			read = append(read, file)
		}
	}
	s.leaveOutInventory(read)
}

func (s *scope) handlers(list *input.Node) {
	for _, handler := range list.Items() {
		s.resources.LeaveOut(cmp.Or(handler.Get("name").Text(), "handler"), draft.Gapf(handler.At, "a handler has no counterpart"))
	}
}

func roleName(entry *input.Node) *input.Node {
	return cmp.Or(entry.Get("role"), entry.Get("name"), entry)
}

// listedRole runs a role of a play or a dependency of a role. Keys that are no keywords are its parameters.
func (s *scope) listedRole(entry *input.Node) {
	inner := s.inner()
	hasParameters := entry.Get("vars") != nil || entry.Get("when") != nil
	for _, pair := range entry.Pairs() {
		if pair.Key != "role" && !isKeyword(pair.Key) {
			inner.define(includeParameters, &input.Node{Value: []input.Pair{pair}})
			hasParameters = true
		}
	}
	inner.define(includeParameters, entry.Get("vars"))
	named := roleName(entry)
	if !hasParameters && s.rolesRun[named.Text()] {
		return
	}
	if inner = inner.within(entry, named.Text()); inner != nil {
		isForGood := !hasParameters && len(s.Clauses) == 0 // one that was passed over runs the next time
		s.rolesRun[named.Text()] = s.rolesRun[named.Text()] || isForGood
		inner.runRole(inner.value(named), draft.Text("main"), entry)
	}
}

// runRole converts a role's tasks. The conditions of the entry that lists it, if any, see its variables.
func (s *scope) runRole(named, tasksFrom draft.Expr, entry *input.Node) {
	name, isKnown := named.(draft.Text)
	from, isKnownFile := tasksFrom.(draft.Text)
	if !isKnown || !isKnownFile {
		s.leaveOutGuard("role", s.engine.Need(entry.At, named, tasksFrom))
		return
	}
	folder, err := s.findRole(string(name))
	if err != nil {
		s.leaveOutGuard(string(name), draft.Gapf(entry.At, "%s", err))
		return
	}
	inner := s.deeper(entry.At)
	if inner == nil {
		return
	}
	inner.enterRole(folder, entry.At)
	if inner = inner.when(entry, string(name)); inner == nil {
		return
	}
	for _, dependency := range inner.roleFile("meta", "main").Get("dependencies").Items() {
		inner.listedRole(dependency)
	}
	tasks := inner.roleFile("tasks", string(from))
	if tasks == nil && from != "main" {
		s.leaveOutGuard(string(name), draft.Gapf(entry.At, "the role has no tasks in %s", from))
	}
	inner.tasks(tasks)
	inner.handlers(inner.roleFile("handlers", "main"))
}

func isTasksOfRole(folder string) bool {
	absolute, err := filepath.Abs(folder)
	return err == nil && filepath.Base(absolute) == "tasks"
}

func (s *scope) enterRole(folder string, at input.Place) {
	s.role = folder
	if _, isInside := s.Folder.Inside(folder); !isInside {
		s.say("The defaults of the role of %s were not read. To read them, add --root %s.", at.File, folder)
		return
	}
	for _, part := range []struct {
		folder           string
		level, forOthers level
	}{{"defaults", roleDefaults, otherDefaults}, {"vars", roleVariables, otherRoleVariables}} {
		for _, file := range s.filesAt(filepath.Join(folder, part.folder, "main")) {
			values := s.optionalFile(file)
			s.define(part.level, values)
			for _, pair := range values.Pairs() {
				s.levels[part.forOthers][pair.Key] = s.levels[part.level][pair.Key]
			}
		}
	}
}
