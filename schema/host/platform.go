// Package host defines the kinds that live in the kernel of a Linux host.
package host

import (
	"embed"

	"github.com/plan/plan/schema"
)

//go:embed *.cue
var files embed.FS

// Platform is the entry in the registry of kinds.
var Platform = schema.Platform{
	Name:            "host",
	Title:           "the kernel",
	CheckModel:      checkOverlaps,
	Local:           func(connection schema.Connection) bool { return Destination(connection) == "" },
	CheckConnection: checkConnection,
	Hooks:           map[string]schema.Hooks{BridgeKind: {Respell: spellBridge, Validate: checkBridge, Predict: predictGateway}},
}.Load(files)
