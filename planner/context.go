package planner

import (
	"maps"
	"slices"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// addContext gives the plan what an analysis needs besides the resources and the actions.
func (p *planning) addContext() {
	c := &schema.Context{Before: map[string]schema.Object{}, Unlisted: map[string]schema.PublicFields{}, Sizes: map[string]map[string]schema.Size{}}
	if p.Live != nil {
		around := p.Live.Surroundings
		maps.Copy(c.Unlisted, around.Unlisted)
		c.Outside, c.Quotas = around.Outside, around.Quotas
		for _, failure := range around.Failures {
			p.note("", "%s", failure)
		}
	}
	for _, u := range p.units {
		wasLookup := u.want == nil && u.record.IsLookup()
		if !u.isLookup() && !wasLookup {
			p.describeForAnalysis(c, u)
		}
	}
	// A plan that has actions and no context is one of a release that wrote none.
	goesWithoutSaying := p.plan.Basis.Serial == 0 || len(p.plan.Actions) == 0
	if !goesWithoutSaying || len(c.Before)+len(c.Added)+len(c.Unlisted)+len(c.Outside)+len(c.Sizes)+len(c.Quotas) > 0 {
		p.plan.Context = c
	}
}

func (p *planning) describeForAnalysis(c *schema.Context, u *unit) {
	key, isWanted := u.address, u.want != nil && u.want.State != schema.Absent
	if u.want == nil {
		key = u.key
	}
	if observed := p.observedAtWanted(u); isWanted && observed != nil {
		addSizes(c, u.want, observed.Facts)
	}
	was, have := p.standing(u)
	if was == nil {
		if isWanted && p.plan.Basis.Serial > 0 {
			c.Added = append(c.Added, key)
		}
		return
	}
	addSizes(c, was, have.Facts)
	if unlisted := rulesOf(was.Kind).Unlisted; unlisted != nil {
		if fields := kinds.Get(was.Kind).PublicPart(unlisted(have)); len(fields) > 0 {
			c.Unlisted[key] = fields
		}
	}
	isUntouched := isWanted && len(u.actions()) == 0 && !u.leftOut
	if isUntouched && p.plan.Basis.Serial > 0 {
		return
	}
	if before := objectOf(was); !isWanted || p.plan.Basis.Serial == 0 || !isSameObject(before, objectOf(u.want)) {
		c.Before[key] = before
	}
}

// standing returns the object that a unit has before the plan, as a resource. It is nil if there is none.
func (p *planning) standing(u *unit) (*schema.Resource, *rules.Object) {
	existence, have := p.know(u)
	if existence == missing {
		observed := p.observedAtWanted(u)
		if u.want == nil || observed == nil || !observed.Exists {
			return nil, nil
		}
		have = unrecorded(u.want, observed)
		return withActualFields(u.want, have.Fields), have
	}
	was := withActualFields(u.record.Resource, have.Fields)
	if u.want != nil && sameLocation(p.connectionOf(u.want), u.record.Connection) {
		was.Connection = u.want.Connection
	} else {
		was.Connection = p.restated(u.record).Connection
	}
	return was, have
}

// withActualFields keeps the references of a resource only where its object still has their values.
func withActualFields(r *schema.Resource, fields schema.Props) *schema.Resource {
	actual := r.WithFields(fields)
	if len(r.References) > 0 {
		drifted := schema.ChangedPaths(schema.Diff(r.Fields(), fields))
		actual.References = maps.Clone(r.References)
		maps.DeleteFunc(actual.References, func(text string, _ any) bool {
			path, err := schema.ParsePath(text)
			return err != nil || drifted.Overlaps(path)
		})
	}
	return actual
}

// objectOf keeps the references, which tell whose address a value is.
func objectOf(r *schema.Resource) schema.Object {
	return schema.Object{Kind: r.Kind, Name: r.Name, Connection: r.Connection, Fields: kinds.Get(r.Kind).PublicPart(r.Unfolded().Props)}
}

func isSameObject(a, b schema.Object) bool {
	samePlace := slices.Equal([]string{a.Kind, a.Name, a.Connection}, []string{b.Kind, b.Name, b.Connection})
	return samePlace && schema.Equal(schema.Props(a.Fields), schema.Props(b.Fields))
}

func addSizes(c *schema.Context, r *schema.Resource, facts map[string]string) {
	for name, size := range schema.SizesIn(facts) {
		if c.Sizes[r.Connection] == nil {
			c.Sizes[r.Connection] = map[string]schema.Size{}
		}
		c.Sizes[r.Connection][name] = size
	}
}
