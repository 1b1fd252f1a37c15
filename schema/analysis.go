package schema

import (
	"net/netip"
	"slices"
)

// An Analysis says who can reach what, and what is used, before and after a plan. Its JSON form is that of plan analyze.
type Analysis struct {
	Access  []Access  `json:"access"`
	Usage   []Usage   `json:"usage"`
	Unknown []Unknown `json:"unknown"`

	// Machines holds all that an Access can lead to, by address.
	Machines map[string]Machine `json:"-"`
	// Ranges holds the addresses that each named source may send from, as far as they are known.
	Ranges map[string][]netip.Prefix `json:"-"`
	// LacksBefore says that the plan does not tell how things stood, so that what is listed as opened may have been open.
	LacksBefore bool `json:"-"`
}

// An AccessChange says what a plan does to a flow.
type AccessChange string

// The changes of a flow.
const (
	Opened AccessChange = "opened"
	Closed AccessChange = "closed"
	Kept   AccessChange = "kept"
)

// The protocols of an [Access] that stand for several.
const (
	AnyProtocol = "any"
	// OtherProtocols are all but tcp, udp and icmp.
	OtherProtocols = "other"
)

// MaxPort is the highest port.
const MaxPort = 65535

// HasPorts reports whether the traffic of a protocol can be narrowed to ports.
func HasPorts(protocol string) bool {
	return slices.Contains([]string{"tcp", "udp", "sctp", "dccp", "udplite"}, protocol)
}

// An Access is one flow that can reach a machine or a load balancer.
type Access struct {
	// From is a CIDR, or the address of a network, group or machine.
	From     string `json:"from"`
	To       string `json:"to"`
	Protocol string `json:"protocol"`
	// PortMin and PortMax are those at To. They are 0 for a protocol that has no ports.
	PortMin int `json:"portMin"`
	PortMax int `json:"portMax"`
	// Public says that From has addresses on the internet, and that a path leads from there.
	Public bool `json:"public"`
	// Via holds the addresses of the resources that it passes through, from the source on.
	Via    []string     `json:"via"`
	Change AccessChange `json:"change"`
	// IPVersion is 4 or 6 if From is no CIDR, and only one of the two versions that To has is let in.
	IPVersion int `json:"ipVersion,omitzero"`
	// Routed says that it comes from beyond the networks of the spec to an address of To itself, and so needs a route to that.
	Routed   bool     `json:"routed,omitzero"`
	Entrance Entrance `json:"-"`
}

// An Entrance is the part of a machine that lets a flow in, where that is no resource.
type Entrance struct {
	// Words are fixed ones, such as "its floating address".
	Words string
	// Name is that of a device, which follows them.
	Name string
}

// A Measure is something that objects use and that quotas limit.
type Measure string

// The measures. Memory is in MiB, and disk in GiB.
const (
	CPUs            Measure = "cpus"
	Memory          Measure = "memory"
	Disk            Measure = "disk"
	Machines        Measure = "machines"
	PublicAddresses Measure = "publicAddresses"
)

// Measures lists every measure.
func Measures() []Measure { return []Measure{CPUs, Memory, Disk, Machines, PublicAddresses} }

// A Usage is how much the stack uses of one thing behind one connection.
type Usage struct {
	// Connection is a label, or "default:PLATFORM".
	Connection string  `json:"connection"`
	What       Measure `json:"what"`
	Before     int64   `json:"before"`
	Peak       int64   `json:"peak"`
	After      int64   `json:"after"`
	// Uncounted is the number of resources that the amounts leave out, since theirs has no limit or is not known.
	Uncounted int `json:"uncounted,omitzero"`
	// IsWholeBefore and IsWholeAfter say that those amounts leave out none.
	IsWholeBefore, IsWholeAfter bool `json:"-"`
	// Quota is nil unless a live plan saw one. Others is what it counts besides the stack.
	Quota  *int64 `json:"quota,omitzero"`
	Others int64  `json:"others,omitzero"`
}

// Exceeds reports whether the run is known to need more than the quota leaves.
func (u Usage) Exceeds() bool {
	return u.Quota != nil && u.Peak > u.Before && u.Others+u.Peak > *u.Quota
}

// An Unknown is something that an analysis cannot see.
type Unknown struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
	// Hides is the most that may reach the machine because of it. Those flows have no From.
	Hides []Access `json:"-"`
	// New says that it is about access, and did not hold before the plan or hid less.
	New bool `json:"-"`
}

// A Machine is where flows end.
type Machine struct {
	// Resource is as the plan leaves it, or as it was if it goes.
	Resource *Resource
	// Networks and Groups hold the addresses of those that it is in.
	Networks, Groups []string
	// Host is equal for machines whose networks one kernel routes between, and otherwise "".
	Host string
}
