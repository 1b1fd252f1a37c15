// Package openstack defines the kinds of the openstack platform.
package openstack

import "github.com/plan/plan/schema"

// The names of the kinds.
const (
	KeypairKind       = "openstack.keypair"
	NetworkKind       = "openstack.network"
	SecurityGroupKind = "openstack.securityGroup"
	ServerKind        = "openstack.server"
	VolumeKind        = "openstack.volume"
)

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{
	Name:            "openstack",
	Connection:      &schema.Definition{CUE: connectionCUE},
	CheckConnection: checkConnection,
	Kinds:           []*schema.Kind{keypairKind, networkKind, securityGroupKind, serverKind, volumeKind},
	CheckModel:      checkModel,
}
