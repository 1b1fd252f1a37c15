package declare

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// A Context is what a task stands under.
type Context struct {
	// Clauses are its "for" and "if", in order. Conditions are the truths among them, and Loops the variables.
	Clauses, Conditions, Loops []draft.Expr
}

// A Resource is one object, or one for each turn of a loop.
type Resource struct {
	Kind string
	// Name is as a template has given it.
	Name       draft.Expr
	Connection *draft.Struct
	// MigratesFrom is the connection to bring the object over from, or nil.
	MigratesFrom *draft.Struct
	Fields       *draft.Struct
	// Entry has its place, its comment and what the source calls it.
	Entry *draft.Entry
	Context
	// Key is set once it is declared.
	Key draft.Expr
}

// Gap returns why the resource is left out, or nil.
func (r *Resource) Gap() *draft.Gap {
	parts := append(slices.Clone(r.Clauses), r.Entry.Value, r.Name, r.Connection, r.Fields)
	if r.MigratesFrom != nil {
		parts = append(parts, r.MigratesFrom)
	}
	return draft.GapIn(parts...)
}

// IsAbsent reports whether the resource deletes its object while the parameters are at their defaults.
func (r *Resource) IsAbsent() bool { return draft.Same(r.Fields.Get("state"), draft.Text("absent")) }

func (r *Resource) leaveOut(gap draft.Gap) { r.Entry.Value = gap }

func (r *Resource) platform() string { platform, _, _ := strings.Cut(r.Kind, "."); return platform }

func (r *Resource) word() string { _, word, _ := strings.Cut(r.Kind, "."); return word }

// Resources collects those of a spec, in order.
type Resources struct {
	Engine *jinja.Engine

	entries draft.Struct
	all     []*Resource
	keys    draft.Keys
	names   Index[*Resource]
}

// NewResources returns an empty collection.
func NewResources(engine *jinja.Engine) *Resources {
	return &Resources{Engine: engine, keys: draft.Keys{}}
}

// LeaveOut notes a task or a state that is no resource.
func (s *Resources) LeaveOut(name string, gap draft.Gap) { s.entries.LeaveOut(name, gap) }

// SameServer reports whether two connections could lead to one place.
func SameServer(a, b *draft.Struct) bool { return draft.Same(a, b) || draft.GapIn(a, b) != nil }

// Declare adds a resource, and returns the one that stands for its object. That is an earlier one if it has taken its fields.
func (s *Resources) Declare(r *Resource) *Resource {
	if kind := draft.TypeOf(r.Name); kind == draft.ListType || kind == draft.StructType {
		r.leaveOut(draft.Gapf(r.Entry.At, "its name is not a text"))
	}
	for _, earlier := range s.names.Find(r.Kind, r.Name) {
		if SameServer(earlier.Connection, r.Connection) && s.reconcile(earlier, r) {
			return earlier
		}
	}
	if r.Key == nil && r.Gap() == nil {
		r.Key = s.newKey(r)
	}
	s.entries.Append(r.Entry)
	s.all = append(s.all, r)
	s.names.Add(r.Kind, r.Name, r)
	return r
}

// reconcile settles two declarations of one object, and reports whether the earlier has taken the later one in.
// A spec has one state for each object, and that is never "absent" where the source also makes it.
func (s *Resources) reconcile(earlier, later *Resource) bool {
	differing := slices.Concat(Without(earlier.Conditions, later.Conditions), Without(later.Conditions, earlier.Conditions))
	areAlternatives := jinja.AreAlternatives(earlier.Conditions, later.Conditions)
	undecided := slices.Concat(differing, earlier.Loops, later.Loops, []draft.Expr{earlier.Fields.Get("state"), later.Fields.Get("state")})
	if !draft.Same(earlier.Name, later.Name) {
		undecided = append(undecided, earlier.Name, later.Name)
	}
	switch {
	case earlier.Gap() != nil || later.Gap() != nil:
		keepObject(earlier, later)
	case areAlternatives && len(earlier.Loops)+len(later.Loops) == 0:
		later.Key = earlier.Key
	case areAlternatives:
	case !jinja.IsKnown(undecided...):
		later.leaveOut(s.Engine.Need(later.Entry.At, undecided...))
		keepObject(earlier, later)
	case earlier.IsAbsent() != later.IsAbsent():
		keepObject(earlier, later)
		later.Key = earlier.Key
	case earlier.platform() == "openstack" && !draft.Same(earlier.Fields, later.Fields):
		later.leaveOut(draft.Gapf(later.Entry.At, "%s declares the same object in another way", earlier.Entry.At))
	default:
		s.absorb(earlier, later)
		return true
	}
	return false
}

// keepObject leaves out the one of two declarations that deletes what the other makes.
func keepObject(a, b *Resource) {
	if b.IsAbsent() {
		a, b = b, a
	}
	if a.IsAbsent() && !b.IsAbsent() && a.Gap() == nil {
		a.leaveOut(draft.Gapf(a.Entry.At, "it deletes what %s declares, and a spec has one state for each object", b.Entry.At))
	}
}

func (s *Resources) absorb(earlier, later *Resource) {
	earlier.MigratesFrom = cmp.Or(later.MigratesFrom, earlier.MigratesFrom)
	earlier.Entry.Doc = strings.TrimSpace(earlier.Entry.Doc + "\n" + later.Entry.Doc)
	for _, field := range later.Fields.Entries {
		present := earlier.Fields.Find(field.Key)
		switch {
		case field.Key == "" || present == nil:
			earlier.Fields.Append(field)
		case field.Key == "state" && draft.Same(field.Value, draft.Text("present")), field.Key == "source", field.Value == nil:
		case field.Key == "config" && later.Fields.Get("exclusive") == nil:
			present.Value = s.merged(later, present.Value, field.Value)
		default:
			*present = *field
		}
	}
}

func (s *Resources) merged(later *Resource, under, over draft.Expr) draft.Expr {
	for _, config := range []draft.Expr{under, over} {
		if _, isWritten := config.(*draft.Struct); !isWritten {
			return s.Engine.Unfit(later.Entry.At, "a mapping", config)
		}
	}
	return jinja.Merge(under, over, false)
}

// Without returns the expressions that are not among others.
func Without(all, others []draft.Expr) []draft.Expr {
	return slices.DeleteFunc(slices.Clone(all), func(e draft.Expr) bool {
		return slices.ContainsFunc(others, func(other draft.Expr) bool { return draft.Same(e, other) })
	})
}

// Used returns the variables of loops that a value depends on.
func Used(loops []draft.Expr, value draft.Expr) []draft.Expr {
	return slices.DeleteFunc(slices.Clone(loops), func(variable draft.Expr) bool {
		return !slices.Contains(jinja.Parameters(value), jinja.Parameters(variable)[0])
	})
}

var plainKey = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// newKey names a resource after its object. A loop whose names would not do as keys has to be written out.
func (s *Resources) newKey(r *Resource) draft.Expr {
	names := namesOf(r.Name)
	if len(r.Loops) == 0 {
		name := cmp.Or(append(names, r.word())...)
		if s.keys[name] {
			name += "-" + r.word()
		}
		return draft.Text(s.keys.New(name, "-"))
	}
	suffix := ""
	if slices.ContainsFunc(names, func(name string) bool { return s.keys[name] }) {
		suffix = "-" + r.word()
	}
	suits := len(Used(r.Loops, r.Name)) == len(r.Loops) && len(Used(r.Loops, r.Connection)) == 0
	for _, name := range names {
		suits = suits && plainKey.MatchString(name) && !s.keys[name+suffix]
		s.keys[name+suffix] = true
	}
	if !suits {
		r.leaveOut(s.Engine.Need(r.Entry.At, r.Loops...))
		return nil
	}
	name := draft.Computed(jinja.Plain(r.Name))
	if len(names) == 0 { // it could be empty, or that of something else
		return asLabel(draft.Join(draft.Text(r.word()+"-"), name))
	}
	return asLabel(draft.Join(name, draft.Text(suffix)))
}

// asLabel puts a text in parentheses if it may be printed as a sum.
func asLabel(text draft.Expr) draft.Expr {
	parts, _ := text.(draft.Concat)
	if slices.ContainsFunc(parts, func(part draft.Expr) bool { return len(jinja.Parts(part)) > 1 }) {
		return draft.Codef(draft.TextType, "%s", text)
	}
	return text
}

// Write puts the resources and their connections into a spec.
func (s *Resources) Write(spec *draft.Spec, adopt bool) {
	if adopt {
		spec.Settings.Add("adopt", draft.Bool(true))
	}
	written := slices.DeleteFunc(slices.Clone(s.all), func(r *Resource) bool { return r.Gap() != nil })
	connections := &connections{labels: draft.Keys{}, platforms: map[string]bool{}}
	for _, r := range written {
		connections.platforms[r.platform()] = connections.platforms[r.platform()] || len(r.Connection.Entries) > 0 || r.MigratesFrom != nil
	}
	for _, r := range s.all {
		if gap := r.Gap(); gap != nil {
			r.Entry.Value, r.Entry.Doc = *gap, ""
			continue
		}
		fields := &draft.Struct{}
		fields.Add("kind", draft.Text(r.Kind))
		fields.Add("name", Text(jinja.Plain(r.Name)))
		fields.Add("connection", connections.label(r, r.Connection))
		fields.Add("migrateFrom", connections.label(r, r.MigratesFrom))
		fields.Entries = append(fields.Entries, r.Fields.Entries...)
		r.Entry.Label, r.Entry.Value, r.Entry.Clauses, r.Entry.Apart = r.Key, fields, r.Clauses, true
		if key, isFixed := r.Key.(draft.Text); isFixed {
			r.Entry.Key, r.Entry.Label = string(key), nil
		}
	}
	for i, entry := range s.entries.Entries { // a note stands apart from the resource before it
		entry.Apart = entry.Apart || i > 0 && draft.GapIn(s.entries.Entries[i-1].Value) == nil
	}
	if len(connections.Entries) > 0 {
		spec.Body.Append(&draft.Entry{Label: draft.Name("connections"), Value: &connections.Struct, Apart: true})
	}
	spec.Body.Append(&draft.Entry{Label: draft.Name("resources"), Value: &s.entries, Apart: true})
}

// connections holds each one once. platforms are those that need any, since they have one that is not the default.
type connections struct {
	draft.Struct
	labels    draft.Keys
	platforms map[string]bool
}

// label is always written, so that a resource does not go to another server if its connection is left out.
func (c *connections) label(r *Resource, given *draft.Struct) draft.Expr {
	if given == nil || !c.platforms[r.platform()] {
		return nil
	}
	fields := &draft.Struct{}
	fields.Add("kind", draft.Text(r.platform()))
	fields.Entries = append(fields.Entries, given.Entries...)
	i := slices.IndexFunc(c.Entries, func(other *draft.Entry) bool { return draft.Same(other.Value, fields) })
	if i < 0 {
		i = len(c.Entries)
		c.Append(&draft.Entry{Key: c.labels.New(r.platform(), "-"), Value: fields, At: r.Entry.At, Name: "the connection of " + r.Entry.Name})
	}
	return draft.Text(c.Entries[i].Key)
}
