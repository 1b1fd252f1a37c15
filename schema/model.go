package schema

import (
	"strings"
	"time"
)

// A Model is what a spec asks for, with nested stacks flattened.
type Model struct {
	Stack       string
	Connections map[string]Connection // by label
	Resources   map[string]*Resource  // by address
	Outputs     Outputs
	// Uses lists, sorted, the other stacks whose outputs the spec refers to. StackOutputs holds the values that were folded in, by stack.
	Uses         []string           `json:"-"`
	StackOutputs map[string]Outputs `json:"-"`
	// Abandon lists the addresses, of resources or stacks, whose objects stay when they leave the spec.
	Abandon []string `json:"-"`
	Origin  *Origin  `json:"-"` // nil unless the model was compiled from files
}

// Outputs are a stack's named results, as JSON values.
type Outputs map[string]any

// The states that every kind has. A kind may add run states of its own.
const (
	Present = "present"
	Absent  = "absent"
)

// A Resource is one object that a spec describes.
type Resource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// DefaultName says that the spec gave no name, so the recorded one stands.
	DefaultName bool `json:"defaultName,omitzero"`
	// NamedAt is the address that the default name was made from, if the resource has moved since.
	NamedAt string `json:"namedAt,omitzero"`
	// Connection is a label; without one the platform's defaults apply.
	Connection   string `json:"connection,omitzero"`
	State        string `json:"state"`
	Timeout      string `json:"timeout,omitzero"`
	Protect      bool   `json:"protect"`
	Adopt        bool   `json:"adopt"`
	Retain       bool   `json:"retain"`
	AllowReplace bool   `json:"allowReplace"`
	// NeverReplace says that the spec writes allowReplace: false, which holds for a disposable object too.
	NeverReplace bool `json:"-"`
	// Disposable says that the object holds nothing worth keeping.
	Disposable bool `json:"disposable,omitzero"`
	// Lookup says that the object is someone else's, and is only read. Props are then the conditions that it has to meet.
	Lookup bool `json:"lookup,omitzero"`
	// Exclusive says whether keys, devices and rules that the spec does not list are removed. If it is nil, only rules are.
	Exclusive *bool `json:"exclusive,omitzero"`
	// CreateBeforeDelete turns the order of a replacement round.
	CreateBeforeDelete bool `json:"createBeforeDelete,omitzero"`
	// AdoptID is the id of the object to adopt, whatever its name.
	AdoptID string `json:"adoptID,omitzero"`
	// TakeOver is the lineage of another stack whose mark may be overwritten.
	TakeOver string `json:"takeOver,omitzero"`
	// MovedFrom is one of the OldAddresses: in a plan, the one that the state has, if any.
	MovedFrom    string   `json:"movedFrom,omitzero"`
	OldAddresses []string `json:"-"`
	// AdoptFrom is the stack whose object the resource adopts, if it has none yet.
	AdoptFrom string `json:"-"`
	// MigrateFrom is the label of a connection where the object may be now.
	MigrateFrom string `json:"migrateFrom,omitzero"`
	// DependsOn holds every edge, sorted: those declared, those of references
	// and those implied by a name. An entry may be the address of a stack.
	DependsOn []string `json:"dependsOn,omitempty"`
	// MaxUnavailable holds the limit of each enclosing stack that has one, by address.
	MaxUnavailable map[string]int `json:"maxUnavailable,omitempty"`
	// References keeps, by path, the spelling of each value that had a reference
	// folded into it, so that a rollback can resolve it anew.
	References map[string]any `json:"references,omitempty"`
	// StackOutputs holds the values that were folded in from other stacks, by "stack.NAME.OUTPUT".
	StackOutputs Outputs `json:"stackOutputs,omitzero"`
	// Defaulted lists the paths of defaults that only steer creation: an adopted object keeps its own values there.
	Defaulted []string `json:"defaulted,omitempty"`
	// Kept lists the paths where an adopted object keeps its own value, since the spec writes none.
	Kept []Path `json:"kept,omitempty"`
	// IgnoreChanges lists, sorted, the paths that count only when the object is made.
	IgnoreChanges []Path `json:"ignoreChanges,omitempty"`
	// Drain lists, sorted, the paths of the texts and lists that a rolling change takes each member out of for its turn.
	Drain []Path `json:"drain,omitempty"`
	// Unwritten lists the paths that the compiler filled in with defaults.
	Unwritten []Path `json:"-"`
	// ToReplace tells a live observation that the user has asked for a replacement.
	ToReplace bool `json:"-"`
	// Source is file:line of the resource in the spec. It is outside the digest.
	Source string `json:"definedAt,omitzero"`

	// Props are the kind's own fields. In JSON they stand beside the others.
	Props Props `json:",embed"`

	// Locate returns file:line of one field, where the spec is at hand.
	Locate func(Path) string `json:"-"`
}

// DefaultName returns the name of a resource that gives none.
func DefaultName(prefix, address string) string {
	return prefix + strings.ReplaceAll(address, "/", "-")
}

// Platform returns the part of the kind before the dot.
func (r *Resource) Platform() string { return PlatformOf(r.Kind) }

// PlatformOf returns the part of a kind's name before the dot.
func PlatformOf(kind string) string {
	platform, _, _ := strings.Cut(kind, ".")
	return platform
}

// SourceOf returns file:line of a field, or failing that of the resource.
func (r *Resource) SourceOf(path Path) string {
	if r.Locate != nil && len(path) > 0 {
		if source := r.Locate(path); source != "" {
			return source
		}
	}
	return r.Source
}

// Deadline returns how long one action on the resource may take.
func (r *Resource) Deadline() time.Duration {
	if limit, err := time.ParseDuration(r.Timeout); err == nil && limit > 0 {
		return limit
	}
	return 5 * time.Minute
}

// Fields returns what describes the real object: the props and the name.
func (r *Resource) Fields() Props { return Overlay(r.Props, Props{"name": r.Name}) }

// WithFields returns a copy of r with the given [Resource.Fields].
func (r *Resource) WithFields(fields Props) *Resource {
	changed := *r
	changed.Name, _ = fields["name"].(string)
	changed.Props = Overlay(fields, Props{"name": nil})
	return &changed
}

// Settings returns the common fields that the state remembers and that no platform sees.
func (r *Resource) Settings() Props {
	edges := make([]any, len(r.DependsOn))
	for i, address := range r.DependsOn {
		edges[i] = address
	}
	settings := Props{"protect": r.Protect, "retain": r.Retain, "dependsOn": edges}
	if r.Disposable {
		settings[DisposableField] = true
	}
	if len(r.Kept) > 0 {
		settings["kept"] = ValueOf(r.Kept)
	}
	if len(r.IgnoreChanges) > 0 {
		settings["ignoreChanges"] = MapStrings(ValueOf(r.IgnoreChanges), Escape)
	}
	if len(r.Drain) > 0 {
		settings["drain"] = MapStrings(ValueOf(r.Drain), Escape)
	}
	if len(r.StackOutputs) > 0 {
		settings["stackOutputs"] = Props(r.StackOutputs)
	}
	if r.Exclusive != nil {
		settings["exclusive"] = *r.Exclusive
	}
	if r.Timeout != "" {
		settings["timeout"] = r.Timeout
	}
	return settings
}

// Unfolded returns a copy of r with its [Resource.References] put back in place.
func (r *Resource) Unfolded() *Resource {
	var references []Change
	for _, text := range SortedKeys(r.References) {
		if path, err := ParsePath(text); err == nil {
			references = append(references, Change{Path: path, To: r.References[text]})
		}
	}
	unfolded := r.WithFields(Apply(r.Fields(), references))
	unfolded.References = nil
	return unfolded
}

// Folded returns a copy of r with the known references replaced, and kept in [Resource.References].
func (r *Resource) Folded(resolve Resolver) *Resource {
	if Known(r.Props) && Known(r.Name) {
		copied := *r
		return &copied
	}
	fields := r.Fields()
	values := Fold(fields, resolve).(Props)
	folded := r.WithFields(values)
	references := Props{}
	for _, change := range Diff(fields, values) {
		references[change.Path.String()] = change.From
	}
	if len(references) > 0 {
		folded.References = Overlay(references, r.References)
	}
	return folded
}
