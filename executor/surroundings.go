package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A surveyor reads what lies around a stack, for analysis. What it cannot read is unknown there, and fails no plan.
type surveyor struct {
	*liveProbes
	schema.Surroundings
	named *kinds.Directory
	// asked holds the addresses of the objects that were asked for, and the labels whose quotas were.
	asked map[string]bool
}

func (l *liveProbes) surroundings(ctx context.Context) schema.Surroundings {
	s := surveyor{liveProbes: l, named: kinds.NewDirectory(l.model.Connections), asked: map[string]bool{}}
	s.Unlisted, s.Outside, s.Quotas = map[string]schema.PublicFields{}, map[string]schema.Object{}, map[string]map[schema.Measure]schema.Quota{}
	for address, r := range l.model.Resources {
		s.named.Add(address, r)
	}
	for _, address := range schema.SortedKeys(l.model.Resources) {
		r, p := l.model.Resources[address], l.wanted[address]
		if p.session == nil || !p.wasObserved() || r.State == schema.Absent {
			continue
		}
		s.noteOthersRules(p)
		if through, surveys := p.session.Session.(driver.Surveyor); surveys {
			s.survey(ctx, through, p)
		}
	}
	return s.Surroundings
}

func (s *surveyor) survey(ctx context.Context, through driver.Surveyor, p *probe) {
	r := p.want
	if r.Lookup {
		s.read(ctx, through, p.address, &schema.Resource{Kind: r.Kind, Name: r.Name, Connection: r.Connection}, p.observed.ID)
		return
	}
	s.follow(ctx, through, r)
	if p.record.HoldsObject() && p.record.Resource.Connection == r.Connection {
		s.follow(ctx, through, p.record.Resource)
	}
	s.follow(ctx, through, r.WithFields(schema.Overlay(r.Fields(), p.observed.Fields)))
	if key := "quotas " + r.Platform() + " " + r.Connection; !s.asked[key] {
		s.asked[key] = true
		quotas, err := through.Quotas(ctx)
		s.fail("the quotas of "+p.session.server, err)
		if len(quotas) > 0 {
			s.Quotas[schema.ConnectionName(r.Connection, r.Kind)] = quotas
		}
	}
}

// noteOthersRules keeps the rules that a resource with exclusive: false leaves alone.
func (s *surveyor) noteOthersRules(p *probe) {
	kind := kinds.Get(p.want.Kind)
	if !p.want.IsShared() || !p.observed.Exists || !slices.ContainsFunc(kind.Fields(), (*schema.Field).HasRules) {
		return
	}
	_, others := s.vault.splitRules(p.subject, p.raw.Fields)
	fields := schema.Props{}
	for field, rules := range others {
		fields[field] = rules
	}
	s.Unlisted[p.address] = s.publish(kind, fields)
}

// follow reads the objects that a resource names and the spec does not have.
func (s *surveyor) follow(ctx context.Context, through driver.Surveyor, user *schema.Resource) {
	for _, use := range kinds.Get(user.Kind).Uses(user, schema.Connection{}) {
		isOfPlatform := schema.PlatformOf(use.Kind) == user.Platform()
		if isOfPlatform && !use.Loose && schema.Known(use.Name) && len(s.named.Find(user, use)) == 0 && !s.isIDOfResource(user, use.Name) {
			other := &schema.Resource{Kind: use.Kind, Name: use.Name, Connection: user.Connection}
			s.read(ctx, through, schema.OutsideAddress(use.Kind, use.Name, user.Connection), other, use.Name)
		}
	}
}

func (s *surveyor) isIDOfResource(user *schema.Resource, text string) bool {
	return slices.ContainsFunc(user.DependsOn, func(address string) bool {
		p := s.wanted[address]
		return p != nil && p.observed != nil && p.observed.ID == text
	})
}

func (s *surveyor) read(ctx context.Context, through driver.Surveyor, address string, r *schema.Resource, nameOrID string) {
	if s.asked[address] || nameOrID == "" {
		return
	}
	s.asked[address] = true
	fields, err := through.Survey(ctx, r.Kind, nameOrID)
	s.fail(fmt.Sprintf("the %s %q", kinds.Get(r.Kind).Noun(), r.Name), err)
	if fields == nil || err != nil {
		return
	}
	r.Props = s.publish(kinds.Get(r.Kind), fields)
	s.Outside[address] = schema.Object{Kind: r.Kind, Name: r.Name, Connection: r.Connection, Fields: r.Props}
	s.follow(ctx, through, r)
}

func (s *surveyor) publish(kind *schema.Kind, fields schema.Props) schema.PublicFields {
	published := schema.PublicFields{}
	maps.Copy(published, masker{vault: s.vault, kind: kind}.value(nil, schema.Props(kind.PublicPart(fields)), nil, false).(schema.Props))
	return published
}

// fail leaves out the server's own words, since the failure goes into the plan.
func (s *surveyor) fail(what string, err error) {
	switch {
	case err == nil:
	case driver.IsDown(err):
		s.Failures = append(s.Failures, "the analysis goes without "+what+": the server did not answer")
	default:
		s.Failures = append(s.Failures, "the analysis goes without "+what+": the server refused to show it")
	}
}
