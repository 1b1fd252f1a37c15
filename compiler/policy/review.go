package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/plan/plan/compiler/internal/caps"
	"github.com/plan/plan/compiler/policy/internal/pattern"
	"github.com/plan/plan/compiler/policy/internal/shape"
	"github.com/plan/plan/schema"
)

// Review judges a plan. Waivers that expired before now do not count. A rule
// that cannot be evaluated on this plan is an error, and there is then no verdict.
func (p *Policy) Review(plan *schema.Plan, now time.Time) (*Verdict, error) {
	return caps.Run(p.caps, func() (*Verdict, error) { return p.verdict(plan, now) })
}

func (p *Policy) verdict(plan *schema.Plan, now time.Time) (*Verdict, error) {
	run := review{subjects: subjectsOf(plan)}
	run.realPath = p.realPath
	run.analyseAhead(p.rules)
	run.findObjects()
	matched := run.apply(p.rules)
	if err := run.err(); err != nil {
		return nil, err
	}
	verdict := &Verdict{Format: verdictFormat, Stack: plan.Stack, Digest: plan.Digest, Findings: run.findings, files: filesOf(plan)}
	waivers := newWaiverSet(p, plan, now)
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		waivers.apply(f)
		if f.Blocks {
			f.SuggestedWaiver = suggestWaiver(f, plan.Digest)
		}
	}
	verdict.Waivers = waivers.idle()
	verdict.count(p.rules, matched)
	verdict.gate = newGate(run.subjects, waivers, verdict.Findings, p.caps)
	return verdict, nil
}

// A review collects what rules find.
type review struct {
	*subjects
	findings []Finding
	problems schema.Problems
}

// err returns the first few problems: one mistake in a rule can show on every resource.
func (v *review) err() error {
	const shown = 20
	problems := v.problems.Sorted()
	if more := len(problems) - shown; more > 0 {
		problems = append(problems[:shown], schema.Problem{Message: fmt.Sprintf("and %d more", more)})
	}
	if len(problems) == 0 {
		return nil
	}
	return problems
}

// apply runs rules on all their subjects, and returns how many each one selected.
func (v *review) apply(rules []*rule) map[*rule]int {
	matched := map[*rule]int{}
	freeForm := map[*document][]*rule{}
	bySubject := map[string][]*rule{}
	for _, r := range rules {
		if r.reads != nil {
			matched[r], freeForm[r.file] = 1, append(freeForm[r.file], r)
			continue
		}
		for _, each := range r.each {
			bySubject[each] = append(bySubject[each], r)
		}
	}
	for _, each := range eachChoices {
		if bySubject[each] == nil {
			continue
		}
		v.each(each, func(s subject) {
			for _, r := range bySubject[each] {
				selected := v.judge(r, s)
				if selected {
					matched[r]++
				}
			}
		})
	}
	for file, rules := range freeForm {
		v.evaluate(file, rules)
	}
	v.findings = v.withoutRepeats(v.findings)
	slices.SortStableFunc(v.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(slices.Index(a.rule.each, a.each), slices.Index(b.rule.each, b.each)))
	})
	return matched
}

// judge applies a rule with patterns to one subject, and reports whether the rule selected it.
func (v *review) judge(r *rule, s subject) bool {
	isAbsent, isClosed := s.resource != nil && s.resource.State == schema.Absent, s.flow != nil && s.flow.Change == schema.Closed
	if isAbsent && !r.seesAbsent || isClosed && !r.seesClosed {
		return false
	}
	if r.seesServer && s.resource != nil {
		s.value[shape.Server] = v.serverOf(s.resource)
		defer delete(s.value, shape.Server)
	}
	if r.seesUses && s.resource != nil {
		s.value[shape.Uses] = v.uses(s.resource)
		defer delete(s.value, shape.Uses)
	}
	if r.seesForeign && s.step != nil {
		s.value[shape.Foreign] = v.foreign(s.step)
		defer delete(s.value, shape.Foreign)
	}
	selected, outcome, evidence, causes := judgeVariants(r, s)
	if outcome == pattern.No {
		return selected
	}
	if outcome == pattern.Yes && s.isSupposed {
		outcome = pattern.Unknown
	}
	// The kind is how a pattern picks its subject, and seldom what is wrong with it.
	if rest := slices.DeleteFunc(slices.Clone(evidence), func(e pattern.Evidence) bool { return slices.Equal(e.Path, schema.Path{"kind"}) }); len(rest) > 0 {
		evidence = rest
	}
	for _, e := range evidence {
		if s.each == eachPlan && s.source == "" {
			_, s.source = v.owner(e.Path)
		}
	}
	if outcome == pattern.Clash {
		v.reportClash(r, s, evidence)
	} else {
		f := v.finding(r, s, outcome == pattern.Unknown, evidence)
		f.Causes = causes
		v.findings = append(v.findings, f)
	}
	return selected
}

// judgeVariants judges an action once for each of its causes, and a flow for each of its protocols, so that one cannot hide behind another.
// It returns the worst outcome, and the causes for which the rule finds something.
func judgeVariants(r *rule, s subject) (selected bool, outcome pattern.Outcome, evidence []pattern.Evidence, causes []schema.Cause) {
	field, variants := "protocol", protocolsOf(r, s)
	if s.step != nil && s.step.Cause != "" {
		field = shape.Cause
		for _, cause := range s.step.Causes() {
			variants = append(variants, string(cause))
		}
	}
	if variants == nil {
		selected, outcome, evidence = r.judge(s.value)
		return selected, outcome, evidence, nil
	}
	worstLast := []pattern.Outcome{pattern.No, pattern.Unknown, pattern.Yes, pattern.Clash}
	for _, variant := range variants {
		s.value[field] = variant
		applies, found, values := r.judge(s.value)
		selected = selected || applies
		if found != pattern.No && s.step != nil {
			causes = append(causes, schema.Cause(variant))
		}
		if slices.Index(worstLast, found) > slices.Index(worstLast, outcome) {
			outcome, evidence = found, values
		}
	}
	return selected, outcome, evidence, causes
}

func (v *review) reportClash(r *rule, s subject, evidence []pattern.Evidence) {
	for _, e := range evidence {
		shown := shape.Describe(shape.TypeOf(e.Value))
		if !r.Redact {
			shown = spell(schema.ToWire(e.Value))
		}
		v.problems = append(v.problems, schema.Problem{
			Source: cmp.Or(s.source, r.source), Address: s.address, Path: e.Path,
			Message: fmt.Sprintf("rule %q cannot compare %s with %s", r.name, shown, e.Wanted),
			Hint:    fmt.Sprintf("change the value, or give the rule at %s an alternative or a where for it", r.source),
		})
	}
}

func (v *review) finding(r *rule, s subject, undecided bool, evidence []pattern.Evidence) Finding {
	f := Finding{
		Rule: r.name, Status: r.Severity, Blocks: r.Severity == Deny, Message: r.Message,
		Address: s.address, Action: s.action, Source: s.source, rule: r, each: s.each,
	}
	if s.step != nil {
		f.Object, f.Verb = v.objectOf(s.step), verbOf(s.step)
	} else {
		f.Object = v.objectAt(s.address)
	}
	if s.each == eachUsage {
		evidence = slices.Insert(slices.DeleteFunc(evidence, func(e pattern.Evidence) bool { return slices.Equal(e.Path, schema.Path{"what"}) }), 0,
			pattern.Evidence{Path: schema.Path{"what"}, Value: s.value["what"]})
	}
	neverKnown := s.isSupposed
	f.Access = s.flow
	if s.isSupposed {
		f.Unknown = s.gap
	}
	for _, e := range evidence {
		if e.Value == (shape.Unseen{}) {
			f.Unknown, neverKnown = s.gap, true
			continue
		}
		if isInSentence := s.each == eachAccess && len(e.Path) > 0 && e.Path[0] != shape.Target; isInSentence {
			continue
		}
		value := Value{Path: e.Path, Value: schema.ToWire(e.Value), Missing: e.Value == nil}
		if r.Redact && !value.Missing {
			value.Value, value.Redacted = nil, true
		}
		f.Values = append(f.Values, value)
		if undecided {
			address := v.awaited(s, e.Path)
			f.waitsFor = append(f.waitsFor, address)
			neverKnown = neverKnown || address == "" || schema.BearsSecret(e.Value)
		}
	}
	if undecided {
		f.Status = Undecided
		// Nothing judges a server later, so one that cannot be told is on no list of allowed ones.
		unlisted := s.hiddenServer && r.require != nil
		allowed := r.Undecided == undecidedAllow && !unlisted
		deferred := r.Undecided == undecidedDefer && !neverKnown
		f.Blocks = f.Blocks && !allowed && !deferred
	}
	return f
}
