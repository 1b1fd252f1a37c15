package lxd

import (
	_ "embed" // for the CUE file
	"fmt"
	"strings"

	"github.com/plan/plan/schema"
)

// DefaultProfile is the profile that LXD makes by itself, and neither deletes nor renames.
const DefaultProfile = "default"

//go:embed profile.cue
var profileCUE string

var profileKind = &schema.Kind{
	Name:       ProfileKind,
	Definition: &schema.Definition{CUE: profileCUE},
	Verbs:      []schema.Verb{Rename},
	NewProps:   func() any { return new(Settings) },
	Normalize:  normalizeProfile,
	Check:      checkProfile,
	Keys:       configKeys(instanceBooleans, instanceKeys),
	PublicKey:  publicKey,
	Weakens:    Weakenings,
	Uses:       deviceUses,
	Predict:    predictID,
}

func normalizeProfile(r *schema.Resource, report schema.Report) {
	normalizeSettings(r, report)
	if r.Name == DefaultProfile && r.State != schema.Absent {
		r.Retain = true
	}
}

func checkProfile(r *schema.Resource, report schema.Report) {
	if schema.Known(r.Name) && (r.Name == "" || r.Name == "." || r.Name == ".." || strings.Contains(r.Name, "/")) {
		report.Error(schema.Path{"name"}, fmt.Sprintf("%q cannot name a profile", r.Name), `set name to text without "/"`)
	}
	if r.Name == DefaultProfile && r.State == schema.Absent {
		report.Error(schema.Path{"state"}, "LXD never deletes the default profile", "remove the resource")
	}
	if settings, ok := schema.DecodeOrReport[Settings](r.Props, report); ok {
		checkSettings(settings, report)
	}
}
