package analysis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A scene is the objects of a stack and around it at one time: before the plan, or after it.
type scene struct {
	connections map[string]schema.Connection
	context     schema.Context
	// objects holds all by address, and byKind the stack's own in the order of their addresses.
	objects map[string]*object
	byKind  map[string][]*object
	named   *kinds.Directory
	// moved holds the address of each resource by the one that it had.
	moved map[string]string

	// The platforms fill these in.
	machines map[string]*machine
	// ranges holds the addresses of each network and machine, and homes the networks of each machine and group.
	ranges map[string][]netip.Prefix
	homes  map[string][]string
}

// An object is one thing in a scene. Its props have references in place of the values that they were given, unless the spec alone tells those.
type object struct {
	*schema.Resource
	address string
	// planned is the resource as policy sees it.
	planned *schema.Resource
	// isOthers says that it is not the stack's.
	isOthers bool
	// gap ends a sentence that says why the props may not be whole; "" if they are.
	gap string
}

// missing says what is not known of an object, in a sentence about its user.
func (o *object) missing(noun string) string { return fmt.Sprintf("its %s %q %s", noun, o.Name, o.gap) }

func newScene(plan *schema.Plan) *scene {
	s := &scene{
		connections: plan.Connections, context: *cmp.Or(plan.Context, &schema.Context{}),
		objects: map[string]*object{}, byKind: map[string][]*object{}, named: kinds.NewDirectory(plan.Connections), moved: map[string]string{},
		machines: map[string]*machine{}, ranges: map[string][]netip.Prefix{}, homes: map[string][]string{},
	}
	for address, r := range plan.Resources {
		if r.MovedFrom != "" {
			s.moved[r.MovedFrom] = address
		}
	}
	return s
}

// scenesOf returns one scene twice if the plan changes nothing that is in it.
func scenesOf(plan *schema.Plan) (before, after *scene) {
	before, after = newScene(plan), newScene(plan)
	acted, forgotten, added, leftOut := map[string]bool{}, map[string]bool{}, setOf(after.context.Added), map[string]bool{}
	for _, action := range plan.Actions {
		acted[action.Resource] = true
		forgotten[action.Key()] = forgotten[action.Key()] || action.Verb == schema.Forget
	}
	if plan.Partial != nil {
		leftOut = setOf(plan.Partial.LeftOut)
	}
	differ := len(after.context.Before) > 0
	for _, key := range schema.SortedKeys(after.context.Before) {
		if was := resourceOf(after.context.Before[key]); was != nil {
			before.add(key, was, "")
			stays := forgotten[key] || leftOut[schema.AddressOf(key)] && !acted[schema.AddressOf(key)]
			if stays {
				after.add(key, was, "")
			}
		}
	}
	for _, address := range schema.SortedKeys(plan.Resources) {
		r := plan.Resources[address]
		isNew := added[address] || plan.Basis.Serial == 0 && before.objects[address] == nil || lacksBefore(plan) && acted[address]
		isPutOff := leftOut[address] && !acted[address] && (isNew || after.objects[address] != nil)
		if r.State == schema.Absent {
			continue
		}
		if !isPutOff || r.Lookup {
			after.add(address, r, gapOf(plan, r, isNew, address))
		}
		if before.objects[address] == nil && (!isNew || r.Lookup) {
			before.add(address, r, gapOf(plan, r, isNew, address))
		}
		differ = differ || isNew
	}
	after.settle()
	if !differ {
		return after, after
	}
	before.settle()
	return before, after
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// resourceOf returns nil for an object that this build cannot read.
func resourceOf(o schema.Object) *schema.Resource {
	if kinds.Get(o.Kind) == nil {
		return nil
	}
	return &schema.Resource{Kind: o.Kind, Name: o.Name, Connection: o.Connection, State: schema.Present, Props: o.Fields}
}

// accessFields are those whose changes, if they are ignored, may hide a flow.
var accessFields = []string{
	"allowedAddressPairs", "autoIP", "devices", "egress", "floatingIPPools", "floatingIPs", "ingress", "listeners", "networks", "nics",
	"port", "portSecurity", "ports", "profiles", "router", "routes", "rules", "securityGroups",
}

// gapOf says why a resource may not tell all about its object.
func gapOf(plan *schema.Plan, r *schema.Resource, isNew bool, address string) string {
	_, sawUnlisted := cmp.Or(plan.Context, &schema.Context{}).Unlisted[address]
	ignoresAccess := slices.ContainsFunc(r.IgnoreChanges, func(path schema.Path) bool { return slices.Contains(accessFields, path[0]) })
	switch {
	case r.Lookup:
		return "is only looked up"
	case isNew && (r.Adopt || r.MigrateFrom != "") && !plan.Basis.Live:
		return "is to be adopted, and has not been seen"
	case isNew:
		return ""
	case r.IsShared() && !sawUnlisted && slices.ContainsFunc(kinds.Get(r.Kind).Fields(), (*schema.Field).HasRules):
		return "may have rules of others, since exclusive is false"
	case ignoresAccess && !plan.Basis.Live:
		return "may differ from the spec, since it has ignoreChanges"
	}
	return ""
}

func (s *scene) add(address string, r *schema.Resource, gap string) {
	o := &object{Resource: r, planned: r, address: address, isOthers: r.Lookup, gap: gap}
	if len(r.References) > 0 {
		o.Resource = r.Unfolded()
	}
	if seen, wasSeen := s.context.Outside[address]; wasSeen && r.Lookup {
		o.Resource, o.gap = o.WithFields(schema.Overlay(seen.Fields, schema.Props{"name": r.Name})), ""
	} else if unlisted := s.context.Unlisted[address]; len(unlisted) > 0 && !r.IsExclusive() {
		o.Resource = o.WithFields(merged(unlisted, o.Fields()))
	}
	if s.objects[address] == nil {
		s.named.Add(address, o.Resource)
	}
	s.objects[address] = o
}

// merged returns all that two sets of fields have. The second prevails.
func merged(under, top schema.Props) schema.Props {
	all := schema.Overlay(under, top)
	for key, value := range under {
		switch above := top[key].(type) {
		case schema.Props:
			below, _ := value.(schema.Props)
			all[key] = merged(below, above)
		case []any:
			below, _ := value.([]any)
			all[key] = slices.Concat(above, below)
		}
	}
	return all
}

// settle fills in the addresses that the spec alone tells, once all objects are there.
func (s *scene) settle() {
	predicted := func(part schema.Part) (string, bool) {
		source, attribute := s.at(part.Ref.Address), part.Ref.Attribute
		if source == nil || attribute == "id" || attribute == "name" || attribute == "address" {
			return "", false
		}
		value, known := kinds.Get(source.Kind).PredictedOutputs(source.Resource)[attribute]
		return value, known && value != ""
	}
	for _, address := range schema.SortedKeys(s.objects) {
		o := s.objects[address]
		if !schema.Known(o.Props) {
			o.Resource = o.WithFields(schema.Fold(o.Fields(), predicted).(schema.Props))
		}
		if !o.isOthers {
			s.byKind[o.Kind] = append(s.byKind[o.Kind], o)
		}
	}
}

// at returns the object that has or had an address, or nil.
func (s *scene) at(address string) *object {
	return cmp.Or(s.objects[address], s.objects[s.moved[address]])
}

// referred returns the object and the output that a text stands for, if it is one reference with only a suffix after it.
func (s *scene) referred(text string, suffixes ...string) (*object, string) {
	parts, _ := schema.ParseTemplate(text) // what does not parse refers to nothing
	if len(parts) == 2 && slices.Contains(suffixes, parts[1].Text) {
		parts = parts[:1]
	}
	if len(parts) != 1 || parts[0].Ref.Address == "" {
		return nil, ""
	}
	return s.at(parts[0].Ref.Address), parts[0].Ref.Attribute
}

// own returns the object of the spec that a text in a user's field means, or nil.
func (s *scene) own(user *object, kind, text string) *object {
	if o, _ := s.referred(text); o != nil {
		return o
	}
	if matches := s.named.Find(user.Resource, schema.Use{Kind: kind, Name: text}); len(matches) > 0 {
		return s.objects[matches[0].Address]
	}
	return nil
}

// find is [scene.own], but for anything else it returns the object as it was seen, or one with a gap.
func (s *scene) find(user *object, kind, text string) *object {
	if o := s.own(user, kind, text); o != nil {
		return o
	}
	address := schema.OutsideAddress(kind, text, user.Connection)
	if s.objects[address] == nil {
		seen, wasSeen := s.context.Outside[address]
		o := &object{Resource: &schema.Resource{Kind: kind, Name: text, Connection: user.Connection, Props: seen.Fields}, address: address, isOthers: true}
		if !wasSeen {
			o.gap = "is not in the spec"
		}
		s.objects[address] = o
	}
	return s.objects[address]
}

// decode reads an object's props. One whose props do not fit gets a gap.
func decode[T any](o *object) T {
	typed, err := schema.DecodeAs[T](o.Props)
	if err != nil {
		o.gap = "has fields that cannot be read"
	}
	return typed
}
