package schema

import (
	"encoding/json/v2"
	"sync"
)

// A Platform is a family of kinds that share a kind of connection.
type Platform struct {
	Name string
	// Connection describes the platform's connections; nil if a spec cannot declare any.
	Connection *Definition
	// CheckConnection validates what CUE cannot. It may be nil.
	CheckConnection func(Connection, Report)
	Kinds           []*Kind
	// CheckModel makes the static checks that span resources. It may be nil.
	CheckModel func(*Model, *Problems)
}

// A Kind is one type of resource. Each of its functions may be nil.
type Kind struct {
	Name string
	*Definition
	// HoldsData makes allowReplace false by default.
	HoldsData bool
	// Migrates says that an object can move to another server.
	Migrates bool
	// Verbs lists the kind's verbs beyond the common ones.
	Verbs []Verb
	// Keys lists, by field, the keys that the platform is known to give a meaning in a struct with free keys.
	// Others are allowed, but one that is a near miss of these is taken for a mistake, in a spec or a policy.
	Keys map[string][]string
	// NewProps returns a pointer to the struct that normalised props fit. It is never nil.
	NewProps func() any

	// PublicKey is @public for the structs with free keys: it reports whether the text at a path is harmless to publish.
	PublicKey func(Path) bool

	// Normalize brings props that passed the CUE definition, and have their
	// plain defaults, into their one spelling. It may edit r and its props in place.
	Normalize func(r *Resource, report Report)
	// Check validates a normalised resource and passes over what is not [Known].
	// It runs again whenever a reference has been replaced by its value.
	Check func(r *Resource, report Report)
	// Uses lists the objects that r names, so that managed ones become edges.
	Uses func(r *Resource, connection Connection) []Use
	// Scope tells apart objects of one name behind one connection, such as by namespace.
	Scope func(r *Resource) string
	// Weakens lists the paths, among an object's fields as they were seen, that weaken its confinement.
	Weakens func(fields Props) []Path
	// Pending lists the settings that a machine gets only at its next start. used are the records that it depends on.
	Pending func(r *Resource, status string, facts map[string]string, used []*Record) []string
	// Predict returns the outputs, besides the name, that follow from the fields alone.
	Predict func(r *Resource) map[string]string
}

// A Use is one object that a resource names. It matches a resource of that kind
// and name, which must be behind the same server if it is of the same platform.
type Use struct {
	Kind string
	Name string
	Path Path
	// Loose says that the object need not be there first, so the use makes no edge.
	Loose bool
}

// Fits reports why props are not of the kind's normalised shape, if they are not.
func (k *Kind) Fits(props Props) error {
	return Decode(props, k.NewProps(), json.RejectUnknownMembers(true))
}

// A Definition is one embedded CUE file. It has a closed #Spec of optional
// fields, an #Out of strings if it is a kind's, and any helper definitions.
// Its fields carry a doc comment and these attributes:
//
//	@default(JSON)    what Go fills in; CUE defaults would clash with a user's own
//	@change(EFFECT)   what editing the field takes: see [Effect]
//	@worst(COST)      what some edits take, as the kind's rules decide: disruptive, destructive or replacement
//	@locates()        a connection's field that says which server or project it is, or a kind's that names an image server
//	@public()         what a server holds there, and below, is harmless to publish; any other text is private
//	@keep(a, b)       it has a default that Normalize or the driver gives, unless a or b is written; like any default, an adopted object is spared it
//	@key(name)        the field that tells the elements of a list apart, whose defaults an adopted object is spared too
//	@also(a, b)       other tools' names for the field, for "did you mean"
type Definition struct {
	CUE string

	parse     sync.Once
	spec, out Fields
}

// An Effect says what it takes to change a field of an object that exists.
type Effect string

// The effects.
const (
	// InPlace is the effect of a field that has no @change.
	InPlace Effect = "inPlace"
	// Disrupts is in place, with downtime.
	Disrupts Effect = "disruptive"
	// Replaces needs a new object.
	Replaces Effect = "replace"
	// RecordOnly steers plan itself; no platform sees the field.
	RecordOnly Effect = "record"
)

// PredictedOutputs returns the outputs that follow from a resource's fields, as far as these are known.
func (k *Kind) PredictedOutputs(r *Resource) map[string]string {
	outputs := map[string]string{}
	if k.Predict != nil {
		for name, value := range k.Predict(r) {
			if Known(value) {
				outputs[name] = value
			}
		}
	}
	if Known(r.Name) {
		outputs["name"] = Expand(r.Name, nil).(string)
	}
	return outputs
}
