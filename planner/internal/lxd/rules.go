// Package lxd holds the diff rules of the lxd platform.
package lxd

import (
	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema/lxd"
)

// Kinds are the rules that the declarations cannot give, by kind.
var Kinds = map[string]rules.Kind{
	lxd.ACLKind:     {Impact: aclImpact},
	lxd.ForwardKind: {Create: createForward, Impact: forwardImpact, Holds: forwardHolds, Release: releaseTargets},
	lxd.InstanceKind: {
		Create:   createInstance,
		Update:   updateInstance,
		Delete:   deleteInstance,
		Effect:   instanceEffect,
		Holds:    instanceHolds,
		Release:  releaseDevices,
		Unlisted: unlistedSettings,
		Asleep:   lxd.Frozen,
		Restarts: true,
	},
	lxd.NetworkKind: {Effect: settingsEffect, Impact: networkImpact, Holds: networkHolds, Release: rules.Unset, StaysWhileUsed: true},
	lxd.ProfileKind: {Effect: settingsEffect, Label: labelProfile, Holds: profileHolds, Release: releaseDevices, Unlisted: unlistedSettings, StaysWhileUsed: true},
	lxd.ProjectKind: {Update: updateProject},
	lxd.ServerKind:  {Impact: serverImpact},
	lxd.PoolKind:    {Effect: poolEffect, Impact: poolImpact},
	lxd.VolumeKind:  {Effect: volumeEffect, Update: updateVolume, MovesUnused: true},
}
