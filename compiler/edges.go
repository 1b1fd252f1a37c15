package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/internal/shape"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// maxSuggestions bounds the searches for a near address, each of which reads every address.
const maxSuggestions = 20

// A linker fills in the edges.
type linker struct {
	*compilation
	named       map[objectName][]string // addresses
	keyed       map[string][]*leaf      // by default name, without the prefix
	locations   map[string]string       // by platform and label
	suggestions int
}

// An objectName is how one resource names another that it uses. Only a user of the same platform gives a location.
type objectName struct{ kind, name, location string }

func (c *compilation) link() {
	k := &linker{compilation: c, named: map[objectName][]string{}, keyed: map[string][]*leaf{}, locations: map[string]string{}}
	slices.SortFunc(c.leaves, func(a, b *leaf) int { return strings.Compare(a.address, b.address) })
	for _, l := range c.leaves {
		k.keyed[unprefixedName(l.address)] = append(k.keyed[unprefixedName(l.address)], l)
		for _, name := range []objectName{{l.Kind, l.Name, ""}, {l.Kind, l.Name, k.location(l.Resource)}} {
			k.named[name] = append(k.named[name], l.address)
		}
	}
	for _, address := range schema.SortedKeys(c.stacks) { // parents first
		s := c.stacks[address]
		s.dependsOn = k.declared(s.dependsOn, s.address, s.parent, s.report)
		if s.parent != nil {
			s.dependsOn = append(s.dependsOn, s.parent.edgesOf(address)...)
		}
		for _, mention := range s.mentions {
			k.refer(mention, false, s.report)
		}
	}
	for _, l := range c.leaves {
		report := c.problems.About(l.address, l.Resource)
		edges := append(k.declared(l.declared, l.address, l.parent, report), l.parent.edgesOf(l.address)...)
		for _, mention := range l.mentions {
			if k.refer(mention, l.State == schema.Absent, report) {
				edges = append(edges, mention.ref.Address)
			}
		}
		edges = append(edges, k.implied(l, report)...)
		slices.Sort(edges)
		l.DependsOn = slices.Compact(edges)
	}
	c.refuseCycles()
}

// edgesOf returns the edges that a stack passes to a member. The others can wait for one of them.
func (s *stack) edgesOf(member string) []string {
	return slices.DeleteFunc(slices.Clone(s.dependsOn), func(address string) bool { return address == member })
}

// excused reports whether an address lies in something whose own mistake is reported.
func (k *linker) excused(address string) bool {
	for ; !k.broken[address]; address = schema.Parent(address) {
		if address == "" {
			return false
		}
	}
	return true
}

// declared resolves a dependsOn list, trying each address in the enclosing stack first and then outward.
func (k *linker) declared(written []string, self string, scope *stack, report schema.Report) []string {
	var edges []string
	if scope == nil {
		scope = k.stacks[""]
	}
	for i, given := range written {
		at := schema.Path{"dependsOn", strconv.Itoa(i)}
		address, excused := k.resolve(given, self, scope)
		switch nested := k.stacks[address]; {
		case address == "" && excused:
		case address == "":
			report.Error(at, "nothing has the address "+shape.Describe(given), k.suggestAddress(given, scope))
		case nested == nil || nested.leaves > 0:
			edges = append(edges, address)
		}
	}
	return edges
}

// resolve passes over the dependant itself and the stacks around it where a match lies further out.
func (k *linker) resolve(given, self string, scope *stack) (address string, excused bool) {
	for ; scope != nil && given != ""; scope = scope.parent {
		candidate := scope.addressOf(given)
		if k.model.Resources[candidate] == nil && k.stacks[candidate] == nil {
			excused = excused || k.excused(candidate)
			continue
		}
		address = candidate
		if !schema.Within(self, candidate) {
			break
		}
	}
	if excused && schema.Within(self, address) {
		return "", true
	}
	return address, excused
}

func (k *linker) suggestAddress(given string, scope *stack) string {
	k.suggestions++
	if k.suggestions > maxSuggestions {
		return ""
	}
	given = strings.ReplaceAll(strings.ReplaceAll(given, "resources.", ""), ".", "/")
	var choices []string
	for _, s := range k.stacks {
		for _, address := range s.members {
			if address == given || strings.HasSuffix(address, "/"+given) {
				choices = append(choices, address)
			}
		}
	}
	if len(choices) > 0 {
		return schema.DidYouMean(slices.Min(choices))
	}
	for _, s := range k.stacks {
		for _, address := range s.members {
			choices = append(choices, strings.TrimPrefix(address, scope.address+"/"))
		}
	}
	return schema.Suggest(given, choices)
}

// refer reports whether a reference leads to an output of a resource.
func (k *linker) refer(m mention, fromAbsent bool, report schema.Report) bool {
	target := k.model.Resources[m.ref.Address]
	switch {
	case target == nil && k.stacks[m.ref.Address] != nil:
		report.Error(m.path, fmt.Sprintf("%s is a stack, which has no attribute %q", m.ref.Address, m.ref.Attribute),
			"refer to one of its resources, or in CUE to a field of its outputs")
	case target == nil && k.excused(m.ref.Address):
	case target == nil && slices.Contains([]string{"secret", "secrets", "env"}, m.ref.Address):
		report.Error(m.path, shape.Describe(m.ref.String())+" is not a secret", "write ${{ secret.env."+m.ref.Attribute+" }}")
	case target == nil:
		report.Error(m.path, fmt.Sprintf("no resource has the address %q", m.ref.Address), k.suggestAddress(m.ref.Address, k.stacks[""]))
	case !slices.Contains(attributesOf(kinds.Get(target.Kind)), m.ref.Attribute):
		report.Error(m.path, fmt.Sprintf("%s (%s) has no attribute %q", m.ref.Address, target.Kind, m.ref.Attribute),
			suggestAttribute(m.ref.Attribute, kinds.Get(target.Kind)))
	case target.State == schema.Absent && !fromAbsent:
		report.Error(m.path, fmt.Sprintf("refers to %s, which is absent", m.ref.Address), "remove the reference, or let that resource be present")
	default:
		return true
	}
	return false
}

func attributesOf(kind *schema.Kind) []string {
	names := schema.CommonDefinition.Outputs().Names()
	for _, field := range kind.Outputs() {
		if !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

func suggestAttribute(name string, kind *schema.Kind) string {
	for _, field := range kind.Outputs() {
		if slices.Contains(field.Also, name) {
			return schema.DidYouMean(field.Name)
		}
	}
	if len(name) > 1 {
		for _, attribute := range attributesOf(kind) {
			if strings.HasPrefix(attribute, name) {
				return schema.DidYouMean(attribute)
			}
		}
	}
	return schema.Suggest(name, attributesOf(kind))
}

// implied returns the resources that l names, such as a bridge by its name.
func (k *linker) implied(l *leaf, report schema.Report) []string {
	if l.kind.Uses == nil || k.broken[l.address] {
		return nil
	}
	var edges []string
	for _, use := range l.kind.Uses(l.Resource, schema.ConnectionOf(k.model.Connections, l.Connection, l.Kind)) {
		var present, absent []string
		name := objectName{kind: use.Kind, name: use.Name}
		if schema.PlatformOf(use.Kind) == l.Platform() {
			name.location = k.location(l.Resource)
		}
		if len(k.named[name]) == 0 {
			k.refuseKeyAsName(l, use, report)
		}
		if use.Loose {
			continue
		}
		for _, address := range k.named[name] {
			target := k.model.Resources[address]
			switch {
			case target == nil, address == l.address:
			case target.State == schema.Absent:
				absent = append(absent, address)
			default:
				present = append(present, address)
			}
		}
		edges = append(edges, present...)
		if l.State == schema.Absent {
			edges = append(edges, absent...)
		} else if len(absent) > 0 && len(present) == 0 {
			report.Error(use.Path, fmt.Sprintf("uses %q, but the resource %s is absent", use.Name, absent[0]), "stop using it, or let that resource be present")
		}
	}
	return edges
}

func (k *linker) location(r *schema.Resource) string {
	key := r.Platform() + "." + r.Connection
	if _, known := k.locations[key]; !known {
		k.locations[key] = kinds.Location(schema.ConnectionOf(k.model.Connections, r.Connection, r.Kind))
	}
	return k.locations[key]
}
