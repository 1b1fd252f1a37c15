package planner

import (
	"cmp"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A claim is something that one object has and another may take over: a name on a server, a port, an address, a volume.
type claim struct {
	schema.Claim
	// key is the same for the claims of one pool in one place.
	key              string
	platform, server string
	isName           bool
}

func nameClaim(resource *schema.Resource, connection schema.Connection) claim {
	return claim{Claim: schema.Claim{Path: namePath}, key: kinds.Identity(resource, connection), isName: true}
}

// claimsOf lists what one form of a resource claims. used are the resources that it may get claims from.
func (p *planning) claimsOf(resource *schema.Resource, connection schema.Connection, used []*schema.Resource) []claim {
	var claims []claim
	kind := kinds.Get(resource.Kind)
	if !kind.SharesNames {
		claims = append(claims, nameClaim(resource, connection))
	}
	holds := rulesOf(resource.Kind).Holds
	if holds == nil {
		return claims
	}
	own := holds(resource, used)
	if len(own) == 0 {
		return claims
	}
	server := kinds.Machine(connection)
	places := map[schema.Reach]string{schema.InProject: kinds.Location(connection), schema.OnServer: server, schema.OnHost: kinds.Host(p.plan.Connections, connection)}
	for _, c := range own {
		claims = append(claims, claim{Claim: c, key: places[c.Reach] + "\x00" + cmp.Or(c.Pool, c.What), platform: kind.Platform.Name, server: server})
	}
	return claims
}

// meets reports whether two claims of one key are of one thing. Two local servers of one platform may be tunnels to two hosts.
func (c claim) meets(other claim) bool {
	oneHost := c.server == other.server || c.platform != other.platform
	may, _ := c.Meets(other.Claim)
	return oneHost && may
}

// A stake is a claim of one unit.
type stake struct {
	claim
	unit *unit
}

// stakes finds the claims that meet another, without comparing each address of a network with all the rest.
type stakes map[[2]string][]stake

// The shelves of [stakes], besides one for each single address.
const (
	allClaims  = "all"
	wideClaims = "wide"
)

func (c claim) shelf() string {
	if c.Range.IsSingleIP() {
		return c.Range.String()
	}
	return wideClaims
}

func (s stakes) add(u *unit, claims ...claim) {
	for _, c := range claims {
		for _, shelf := range []string{allClaims, c.shelf()} {
			s[[2]string{c.key, shelf}] = append(s[[2]string{c.key, shelf}], stake{c, u})
		}
	}
}

func (s stakes) meeting(c claim) []stake {
	shelves := []string{allClaims}
	if c.Range.IsSingleIP() {
		shelves = []string{c.shelf(), wideClaims}
	}
	var met []stake
	for _, shelf := range shelves {
		for _, other := range s[[2]string{c.key, shelf}] {
			if c.meets(other.claim) {
				met = append(met, other)
			}
		}
	}
	return met
}

// has reports whether a unit has just that claim, in the same field.
func (s stakes) has(u *unit, c claim) bool {
	return slices.ContainsFunc(s[[2]string{c.key, c.shelf()}], func(other stake) bool {
		return other.unit == u && other.Range == c.Range && other.Member == c.Member && other.server == c.server && slices.Equal(other.Path, c.Path)
	})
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
	case have == nil, existence == missing && len(u.down) == 0, u.isLookup():
		return holding{}
	case u.record.IsAside() && u.origin != schema.AddressOf(u.origin): // a replacement has kept it, once it had let go of everything
		return holding{}
	}
	form := u.record.Resource.WithFields(have.Fields)
	if form.State != schema.Present {
		form.State = cmp.Or(have.Status, schema.Present)
	}
	h := holding{forms: []*schema.Resource{form}, servers: []schema.Connection{u.record.Connection}, certain: existence == there && !have.Unsure}
	if have.Unsure {
		h.forms = append(h.forms, have.Attempts...)
	}
	if u.record.Moving != nil {
		h.servers = append(h.servers, u.record.Moving.Connection)
	}
	return h
}

func (p *planning) claimsOfHolding(h holding, used []*schema.Resource) []claim {
	var claims []claim
	for _, server := range h.servers {
		for _, form := range h.forms {
			claims = append(claims, p.claimsOf(form, server, used)...)
		}
	}
	return claims
}

// usedBefore returns what a unit's object depends on, as recorded.
func (p *planning) usedBefore(u *unit) []*schema.Resource {
	var used []*schema.Resource
	for _, address := range recordedEdges(u.record) {
		if record := p.records[address]; record.HoldsObject() {
			used = append(used, record.Resource)
		}
	}
	return used
}

// usedAfter returns what a unit depends or depended on, as the plan leaves it. What changes there is a handover of that resource's own.
func (p *planning) usedAfter(u *unit) []*schema.Resource {
	if rulesOf(u.resource().Kind).Holds == nil {
		return nil
	}
	var used []*schema.Resource
	for _, address := range slices.Concat(u.resource().DependsOn, recordedEdges(u.record)) {
		if other := p.wanted[address]; other != nil {
			used = append(used, other.want)
		}
	}
	return append(used, p.usedBefore(u)...)
}

func (p *planning) wantedClaims(u *unit) []claim {
	if u.want == nil || u.want.State == schema.Absent || u.want.Lookup {
		return nil
	}
	return p.claimsOf(u.want, p.connectionOf(u.want), p.usedAfter(u))
}

// checkClaims reports two resources that want one thing, unless both have it already.
func (p *planning) checkClaims() {
	if p.Op != schema.OpApply {
		return
	}
	hasAlready := func(s stake) bool {
		held := stakes{}
		held.add(s.unit, p.claimsOfHolding(p.holdingOf(s.unit), p.usedBefore(s.unit))...)
		return len(held.meeting(s.claim)) > 0
	}
	earlier := stakes{}
	for _, u := range p.units {
		if rulesOf(u.resource().Kind).Holds == nil {
			continue
		}
		checked := map[string]bool{} // a range of ports is one mistake
		for _, c := range p.wantedClaims(u) {
			if c.isName || c.Hold != schema.SoleHold {
				continue
			}
			rivals := slices.DeleteFunc(earlier.meeting(c), func(rival stake) bool { return rival.unit == u && slices.Equal(rival.Path, c.Path) })
			if len(rivals) == 0 {
				earlier.add(u, c)
			}
			if len(rivals) == 0 || checked[c.Path.String()] {
				continue
			}
			checked[c.Path.String()] = true
			if !hasAlready(stake{c, u}) || !hasAlready(rivals[0]) {
				reportRivalry(stake{c, u}, rivals[0])
			}
		}
	}
}

// reportRivalry only warns where a cluster may keep the two apart. Exec knows whether there is one.
func reportRivalry(s, rival stake) {
	cause := "wants " + s.What + ", and so does " + rival.Path.String() + " of " + rival.unit.address
	if _, surely := s.Meets(rival.Claim); surely || s.unit == rival.unit {
		s.unit.report().Error(s.Path, cause, "only one can have it: give the other something else")
	} else {
		s.unit.report().Warn(s.Path, cause, "only one on a host can have it")
	}
}
