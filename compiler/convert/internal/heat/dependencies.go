package heat

import (
	"slices"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// A graph says which resources each waits for. A part counts as its whole.
type graph map[*resource][]*resource

func (g graph) leads(from, to *resource) bool {
	seen := map[*resource]bool{from: true}
	for queue := []*resource{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g[queue[0]] {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen[to]
}

// mentioned returns the resources that the functions in a value name.
func (t *template) mentioned(n *input.Node) (found []*resource) {
	for _, pair := range n.Pairs() {
		if names := pair.Value.OneOrMore(); len(names) > 0 && slices.Contains([]string{"get_resource", "get_attr", "Ref"}, pair.Key) && t.byName[names[0].Text()] != nil {
			found = append(found, t.byName[names[0].Text()])
		}
		found = append(found, t.mentioned(pair.Value)...)
	}
	for _, item := range n.Items() {
		found = append(found, t.mentioned(item)...)
	}
	return found
}

// addDependencies converts depends_on. Where that would close a circle, since a part has moved into its whole, the order follows from the references.
func (t *template) addDependencies() {
	waits := graph{}
	for _, r := range t.resources {
		for _, other := range t.mentioned(r.node.Get("properties")) {
			waits[r.whole()] = append(waits[r.whole()], other.whole())
		}
	}
	for _, r := range t.resources {
		for _, name := range r.node.Get("depends_on").OneOrMore() {
			if r.failure != nil || r.whole().kind == "" {
				continue
			}
			from := r.whole()
			other, gap := scope{template: t}.named(name)
			if other == nil {
				extend(from.fields, "dependsOn", &draft.Entry{Name: "depends_on", At: name.At, Value: gap})
				continue
			}
			to := other.whole()
			if to.kind == "" || slices.Contains(waits[from], to) || waits.leads(to, from) {
				continue
			}
			waits[from] = append(waits[from], to)
			extend(from.fields, "dependsOn", &draft.Entry{Name: "depends_on", At: name.At, Value: draft.Text(to.key), Clauses: to.clauses})
		}
	}
}
