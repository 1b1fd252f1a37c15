package ansible

import (
	"cmp"
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// remove reads the few arguments that count for a deletion.
func (c *call) remove() {
	c.Set("state", draft.Text("absent"))
	need(c.Arguments, arg("forceStop", draft.AsBool, "force_stop"), arg("deleteFloatingIPs", draft.AsBool, "delete_ips", "delete_fip"),
		arg("permanent", draft.AsBool, "permanent"), arg("pool", optionalText, "pool"))
	c.locateCluster()
	c.Usual(draft.Text("custom"), "type")
	c.Refuse(narrowing[c.module.names[0]]...)
}

// narrowing holds the arguments that say which of the objects with one name a module deletes.
var narrowing = map[string][]string{"keypair": {"user"}, "port": {"network"}, "lxd_storage_volume": {"type", "target"}}

// leaveOutGuard leaves out something that could have stopped the play or changed a variable.
func (s *scope) leaveOutGuard(title string, gap draft.Gap) {
	s.resources.LeaveOut(title, gap)
	s.holdBack("what is left out at " + gap.At.String() + " could have kept it from running")
}

// holdBack keeps every later deletion out of the spec.
func (c *conversion) holdBack(doubt string) { c.doubt = cmp.Or(c.doubt, doubt) }

// checkDeletion leaves out a task that would delete by default where Ansible might not.
func (c *call) checkDeletion() {
	state := c.Take("state")
	if isComputed := len(jinja.Samples(state)) == 0 && hasDefaults(state); isComputed { // it could come out as "absent"
		c.Fail(c.Engine.Need(c.At, state))
		return
	}
	if !slices.ContainsFunc(jinja.Samples(state), func(sample draft.Expr) bool { return draft.Same(sample, draft.Text("absent")) }) {
		return
	}
	doubt := c.scope.doubt
	if !slices.ContainsFunc(c.scope.Conditions, isFalseByDefault) {
		doubt = cmp.Or(doubt, c.scope.assumption(append(slices.Clone(c.scope.Clauses), state, c.made.name, c.made.connection)))
	}
	if doubt != "" {
		c.Fail(draft.Gapf(c.At, "it deletes something, and %s", doubt))
	}
}

func hasDefaults(value draft.Expr) bool {
	used := jinja.Parameters(value)
	return len(used) > 0 && !slices.ContainsFunc(used, func(p *draft.Parameter) bool { return p.Default == nil })
}

// assumption says which variable in some values the playbook does not define, but gives a default, or returns "".
func (c *conversion) assumption(values []draft.Expr) string {
	for _, p := range jinja.Parameters(values...) {
		isAsked := c.parameters.positions[p] == 0 && p.At.Line > 0
		if isAsked && p.Default != nil {
			return p.Name + " may have a value that the playbook does not show: give it with -e"
		}
		if inner := c.assumption([]draft.Expr{p.Default}); inner != "" {
			return inner
		}
	}
	return ""
}

// isFalseByDefault knows a plain parameter, and one that is compared with a constant or read as a truth.
func isFalseByDefault(condition draft.Expr) bool {
	code, _ := condition.(draft.Code)
	if code.Parameter != nil {
		return draft.Same(code.Parameter.Default, draft.Bool(false))
	}
	operand, _ := draft.First(code.Args...).(draft.Code)
	if operand.Parameter == nil || operand.Parameter.Default == nil || !jinja.IsKnown(code.Args[1:]...) {
		return false
	}
	value := operand.Parameter.Default
	switch code.Format {
	case "%s == %s":
		return jinja.IsKnown(value) && !draft.Same(value, code.Args[1])
	case "%s != %s":
		return draft.Same(value, code.Args[1])
	}
	return draft.Same(code, draft.AsBool(operand)) && draft.Same(draft.AsBool(value), draft.Bool(false))
}
