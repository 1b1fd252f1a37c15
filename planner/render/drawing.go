package render

import (
	"fmt"
	"path"
	"strings"

	"github.com/plan/plan/schema"
)

// A drawing is a plan as boxes and arrows, for a graph language to spell.
// Its identifiers are made up, so a plan's text appears only in labels.
type drawing struct {
	caption []string
	root    *group
	edges   [][2]string
	groups  int
}

// A group is a stack, or the undo.
type group struct {
	id, label string
	nodes     []node
	groups    []*group
}

// A node is an action. A sync is drawn as a dot, so that many can follow many with few arrows.
type node struct {
	id     string
	action *schema.Action
}

// palette returns the fill and outline of an impact.
func palette(impact schema.Impact) (fill, outline string) {
	switch impact {
	case schema.Destructive:
		return "#ffebe9", "#cf222e"
	case schema.Disruptive:
		return "#fff8c5", "#9a6700"
	}
	return "#dafbe1", "#1a7f37"
}

func draw(plan *schema.Plan) *drawing {
	d := &drawing{caption: []string{headline(plan)}, root: &group{}}
	if partial := plan.Partial; partial != nil {
		d.caption = append(d.caption, "This plan is partial: "+selection(partial))
		if len(partial.LeftOut) > 0 {
			d.caption = append(d.caption, "Left out: "+owners(partial.LeftOut))
		}
	}
	d.add(d.root, "a", plan.Actions)
	if len(plan.Undo) > 0 {
		d.add(d.subgroup(d.root, "Undo, if the run fails"), "u", plan.Undo)
	}
	return d
}

func (d *drawing) subgroup(parent *group, label string) *group {
	d.groups++
	child := &group{id: fmt.Sprint("s", d.groups), label: label}
	parent.groups = append(parent.groups, child)
	return child
}

func (d *drawing) add(root *group, prefix string, actions []*schema.Action) {
	stacks := map[string]*group{"": root}
	var groupOf func(stack string) *group
	groupOf = func(stack string) *group {
		if stacks[stack] == nil {
			stacks[stack] = d.subgroup(groupOf(schema.Parent(stack)), path.Base(stack))
		}
		return stacks[stack]
	}
	for i, needs := range newGraph(actions).needs {
		id, home := fmt.Sprint(prefix, i), groupOf(schema.Parent(actions[i].Resource))
		home.nodes = append(home.nodes, node{id, actions[i]})
		for _, need := range needs {
			d.edges = append(d.edges, [2]string{fmt.Sprint(prefix, need), id})
		}
	}
}

// label names the impact too, for readers who cannot tell the colours apart.
func (n node) label() []string {
	tags := []string{n.action.Kind}
	if n.action.Impact != schema.Safe {
		tags = append(tags, string(n.action.Impact))
	}
	return []string{string(n.action.Verb) + " " + subject(n.action), strings.Join(append(tags, flags(n.action)...), ", ")}
}
