package openstack

import "github.com/plan/plan/schema"

// The keys of a server's facts that the driver sets and the diff rules read.
const (
	// ImageFact and FlavorFact record the ids that the server was built with.
	ImageFact  = "imageID"
	FlavorFact = "flavorID"
	// BootVolumeFact records the id of the volume that the server boots from.
	BootVolumeFact = "bootVolumeID"
	// KeyFact records the fingerprint of the keypair that the server was built with.
	KeyFact = "keyFingerprint"
	// UnreadFact is set on a server that was adopted, and may have user data that no spec holds.
	UnreadFact = "unread"
	// ResolvedPrefix begins the key of each name that a live observation resolved; the rest is the key of an action's detail.
	ResolvedPrefix = "resolved "
	// UnresolvedPrefix and a field make the key of the reason why a live observation could not resolve that field.
	UnresolvedPrefix = "unresolved "
	// AllocatedFact records the id of the floating address that was allocated for the server, which also has its mark.
	AllocatedFact = "allocatedIP"
	// KeptAddressFact is that id, from the deletion of a server until its replacement has the address.
	KeptAddressFact = schema.PiecePrefix + "floatingIP"
	// InheritedFact is that id on a replacement that is made first. It is a detail of the create too.
	InheritedFact = "floatingIPID"
	// ResizingFact is set by a live observation of a server whose resize is not confirmed yet.
	ResizingFact = "resizing"
)

// NameFact returns the key under which the id of a named object of that kind is recorded.
func NameFact(kind, name string) string { return kind[len("openstack."):] + " " + name }

// What the deletion of a server says of its boot volume, in the detail BootVolumeDetail.
const (
	BootVolumeDetail = "bootVolume"
	Kept             = "kept"
	Lost             = schema.Lost
)

// What the step that gives a server its floating address says of that.
const (
	AddressDetail = "address"
	Inherited     = "the floating one of the old server"
)

// ProbePart is the step that gives a replacement an address for its readiness probe, until it gets that of the old server.
const ProbePart = "probeAddress"

// What the deletion of a server says of its floating addresses, in the detail FloatingDetail. Exec acts on these texts, so they are part of the plan's format.
const (
	FloatingDetail = "floatingIPs"
	AllReleased    = schema.AllReleased
	HandedOn       = "kept for its replacement"
)

// What a plan's context says of an object, and no spec can.
const (
	// FloatingField is true of a server or a port that has a public address.
	FloatingField = "floating"
	// ExternalField is true of an external network.
	ExternalField = "external"
)
