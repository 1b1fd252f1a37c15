package policy

import (
	"slices"

	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/parallel"
)

// analyseAhead lets another core analyse the plan while earlier rules are applied, if a rule will need that.
func (s *subjects) analyseAhead(rules []*rule) {
	needsIt := func(r *rule) bool { return slices.Contains(r.each, eachAccess) || slices.Contains(r.each, eachUsage) }
	if slices.ContainsFunc(rules, needsIt) {
		s.analysed = parallel.Start(s.analysed)
	}
}

// flows passes on a subject for each entry of the access, and for each flow that an unknown may hide.
func (s *subjects) flows(visit func(subject)) {
	a := s.analysed()
	var target schema.Props // the flows to one machine come together
	about := func(address string, value schema.Props) subject {
		resource := a.Machines[address].Resource
		if target[shape.Address] != address {
			target = shape.View(resource)
			target[shape.Address] = address
		}
		value["to"], value[shape.Target] = address, target
		return subject{address: address, source: resource.Source, value: value}
	}
	for i := range a.Access {
		entry := &a.Access[i]
		flow := about(entry.To, shape.View(entry))
		flow.flow, flow.value[shape.Known] = entry, true
		if a.LacksBefore && entry.Change != schema.Kept {
			flow.value[shape.Change], flow.gap = shape.Unseen{}, "the plan does not say how things stood before it"
		}
		visit(flow)
	}
	for _, unknown := range a.Unknown {
		for _, hidden := range unknown.Hides {
			flow := about(unknown.Address, viewOfHidden(hidden))
			flow.gap, flow.isSupposed = unknown.Reason, true
			visit(flow)
		}
	}
}

// viewOfHidden keeps only what holds for every flow within a bound.
func viewOfHidden(bound schema.Access) schema.Props {
	value := schema.Props{shape.Known: false}
	for _, name := range []string{"from", "protocol", "portMin", "portMax", "public", "via", shape.Change, "ipVersion", "routed"} {
		value[name] = shape.Unseen{}
	}
	if !bound.Public {
		value["public"] = false
	}
	if bound.Protocol != schema.AnyProtocol && bound.Protocol != schema.OtherProtocols {
		value["protocol"] = bound.Protocol
	}
	if bound.PortMin == bound.PortMax && bound.Protocol != schema.OtherProtocols {
		value["portMin"], value["portMax"] = float64(bound.PortMin), float64(bound.PortMax)
	}
	return value
}

// protocolsOf returns those that a flow is judged as: one of any protocol is also one of TCP, of UDP and of ICMP. Its own comes last.
func protocolsOf(r *rule, s subject) []string {
	if s.flow == nil || s.flow.Protocol != schema.AnyProtocol || !r.seesProtocol {
		return nil
	}
	return []string{"tcp", "udp", "icmp", schema.AnyProtocol}
}

func (s *subjects) usage() (list []subject) {
	a := s.analysed()
	for _, row := range a.Usage {
		use := subject{address: connectionAddress(row.Connection), source: s.plan.Connections[row.Connection].Source, value: shape.View(row)}
		use.value["uncounted"], use.value[shape.Exceeds] = float64(row.Uncounted), row.Exceeds()
		unseen := func(gap string, names ...string) {
			for _, name := range names {
				use.value[name], use.gap = shape.Unseen{}, gap
			}
		}
		if !s.plan.Basis.Live {
			unseen("only a live plan sees quotas", "quota", "others", shape.Exceeds)
		}
		if a.LacksBefore {
			unseen("the plan does not say how things stood before it", "before", "peak")
		}
		isWhole := map[string]bool{
			"before": row.IsWholeBefore, "after": row.IsWholeAfter, "peak": row.Uncounted == 0,
			shape.Exceeds: row.Uncounted == 0 || row.Quota == nil || row.Exceeds(),
		}
		for name := range isWhole {
			if !isWhole[name] {
				unseen("no limit or size is known for "+schema.Count(row.Uncounted, "resource"), name)
			}
		}
		list = append(list, use)
	}
	return list
}

// withoutRepeats drops the findings on flows that say nothing new: an unknown that is named already,
// and a flow that is let in by a resource which the same rule denies, so that one waiver excuses both.
func (s *subjects) withoutRepeats(findings []Finding) []Finding {
	type key struct {
		rule             *rule
		address, unknown string
	}
	denied, undecided := map[key]bool{}, map[key]bool{}
	for _, f := range findings {
		if f.Access == nil && f.Action == "" && f.Status != Undecided {
			denied[key{f.rule, f.Address, ""}] = true
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		if f.Access != nil {
			return slices.ContainsFunc(s.admitters(f.Access), func(address string) bool { return denied[key{f.rule, address, ""}] })
		}
		named := key{f.rule, f.Address, f.Unknown}
		isRepeat := f.Unknown != "" && undecided[named]
		undecided[named] = true
		return isRepeat
	})
}

// admitters returns the resources that let in the source of a flow. Past a machine that passes it on, the others see only that machine.
func (s *subjects) admitters(flow *schema.Access) []string {
	for i, address := range flow.Via {
		if _, isMachine := s.analysed().Machines[address]; isMachine {
			return flow.Via[:i+1]
		}
	}
	if isOwnDevice := flow.Entrance.Name != ""; isOwnDevice {
		return append([]string{flow.To}, flow.Via...)
	}
	return flow.Via
}
