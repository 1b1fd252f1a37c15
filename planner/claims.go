package planner

import (
	"slices"

	"github.com/plan/plan/planner/internal/graph"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A claim is something that only one object can have at a time: a name on a server, an address, a volume.
type claim struct {
	what   string
	isName bool
}

func nameClaim(resource *schema.Resource, connection schema.Connection) claim {
	return claim{kinds.Identity(resource, connection), true}
}

func claimsOf(resource *schema.Resource, connection schema.Connection) []claim {
	var claims []claim
	kind := rulesOf(resource.Kind)
	if !kinds.Get(resource.Kind).SharesNames {
		claims = append(claims, nameClaim(resource, connection))
	}
	if kind.Claims != nil {
		for _, what := range kind.Claims(resource) {
			claims = append(claims, claim{what: kinds.Location(connection) + "\x00" + what})
		}
	}
	return claims
}

// A holding is every form that an object may have before the plan, and every server that it may be on.
type holding struct {
	forms   []*schema.Resource
	servers []schema.Connection
	// certain says that the object is there, in its one form and on its one server.
	certain bool
}

func (p *planning) holdingOf(u *unit) holding {
	existence, have := p.know(u)
	switch {
	case have == nil && u.want != nil && u.want.MigrateFrom != "":
		return holding{forms: []*schema.Resource{u.want}, servers: []schema.Connection{p.plan.Connections[u.want.MigrateFrom]}}
	case have == nil, existence == missing && len(u.down) == 0:
		return holding{}
	}
	h := holding{
		forms: []*schema.Resource{u.record.Resource.WithFields(have.Fields)}, servers: []schema.Connection{u.record.Connection},
		certain: existence == there && !have.Unsure,
	}
	if have.Unsure {
		h.forms = append(h.forms, have.Attempts...)
	}
	if u.record.Moving != nil {
		h.servers = append(h.servers, u.record.Moving.Connection)
	}
	return h
}

func (h holding) claims() []claim {
	var claims []claim
	for _, server := range h.servers {
		for _, form := range h.forms {
			claims = append(claims, claimsOf(form, server)...)
		}
	}
	return claims
}

// A handover is a claim that one unit takes, and that another may have until the plan has made it let go.
type handover struct {
	claim
	giver, taker *unit
}

func (p *planning) handovers() []handover {
	givers, taken := map[claim][]*unit{}, map[*unit][]claim{}
	for _, u := range p.units {
		if len(u.down)+len(u.up) == 0 {
			continue
		}
		holding := p.holdingOf(u)
		held, wanted := holding.claims(), []claim(nil)
		if len(u.up) > 0 {
			wanted = claimsOf(u.want, p.connectionOf(u.want))
		}
		for _, c := range held {
			letsGo := len(u.down) > 0 || !slices.Contains(wanted, c)
			if letsGo && !slices.Contains(givers[c], u) {
				givers[c] = append(givers[c], u)
			}
		}
		taken[u] = slices.DeleteFunc(wanted, func(c claim) bool { return holding.certain && slices.Contains(held, c) })
	}
	var handovers []handover
	for _, taker := range p.units {
		for _, c := range taken[taker] {
			for _, giver := range givers[c] {
				if giver != taker {
					handovers = append(handovers, handover{c, giver, taker})
				}
			}
		}
	}
	return handovers
}

// linkHandovers makes a resource that takes a name or the like wait for each that may have to give it up.
func (o *ordering) linkHandovers() {
	o.handovers = o.planning.handovers()
	for _, h := range o.handovers {
		o.Link(o.release(h), o.chains[h.taker].arrival, h.strength())
	}
}

// release returns the node after which the giver no longer has the claim.
func (o *ordering) release(h handover) graph.Node {
	switch c := o.chains[h.giver]; {
	case len(h.giver.down) > 0:
		return c.down.last
	case h.isName && c.aside.exists:
		return c.aside.last
	default:
		return c.up.last
	}
}

func (h handover) strength() graph.Strength {
	if h.isName {
		return namedAfter
	}
	old := h.giver.resource()
	if h.giver.record != nil {
		old = h.giver.record.Resource
	}
	if overlaps := rulesOf(old.Kind).Overlaps; overlaps != nil && old.Kind == h.taker.want.Kind && overlaps(old, h.taker.want) {
		return overlapAvoided
	}
	return claimedAfter
}
