// Package decort defines the kinds of the decort platform.
package decort

import (
	"embed"

	"github.com/plan/plan/schema"
)

// ClusterKind is the name of the platform's one kind.
const ClusterKind = "decort.cluster"

// The verbs of a cluster, beyond the common ones. The last four act on the worker group in the action's part.
const (
	Restore     schema.Verb = "restore"
	Enable      schema.Verb = "enable"
	Disable     schema.Verb = "disable"
	AddGroup    schema.Verb = "addGroup"
	RemoveGroup schema.Verb = "removeGroup"
	Grow        schema.Verb = "grow"
	Shrink      schema.Verb = "shrink"
)

//go:embed *.cue
var files embed.FS

// Platform is the entry in the registry of kinds.
var Platform = schema.Platform{
	Name:            "decort",
	Title:           "DECORT",
	CheckConnection: checkConnection,
	Hooks:           map[string]schema.Hooks{ClusterKind: {Respell: normalize, Validate: check, Place: scope}},
}.Load(files)
