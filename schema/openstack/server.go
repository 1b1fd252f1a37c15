package openstack

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// The run states of a server that a spec can ask for.
const (
	Running   = "running"
	Stopped   = "stopped"
	Suspended = "suspended"
	Paused    = "paused"
)

// The verbs of a server beyond the common ones.
const (
	Suspend schema.Verb = "suspend"
	Resume  schema.Verb = "resume"
	Pause   schema.Verb = "pause"
	Unpause schema.Verb = "unpause"
	Resize  schema.Verb = "resize"
	Attach  schema.Verb = "attach"
	Detach  schema.Verb = "detach"
)

// DeprecatedImages stands in a server's normalised props where imageExclude is not written.
const DeprecatedImages = "(deprecated)"

// MatchesImageByPart reports whether a server's image may be a part of a name, which a spec asks for by writing imageExclude.
func MatchesImageByPart(r *schema.Resource) bool {
	return !slices.Contains(r.Defaulted, "imageExclude")
}

// StatesUserData reports whether a server's spec gives its user data, or asks for the default of none by writing "".
func StatesUserData(r *schema.Resource) bool {
	return r.Props["userData"] != nil || slices.Contains(r.Defaulted, "userData")
}

// A Server holds the normalised fields of server.cue.
type Server struct {
	Wait      bool   `json:"wait"`
	ReplaceBy string `json:"replaceBy,omitzero"`

	Image         string `json:"image,omitzero"`
	ImageExclude  string `json:"imageExclude"`
	Flavor        string `json:"flavor,omitzero"`
	FlavorRAM     int    `json:"flavorRAM,omitzero"`
	FlavorInclude string `json:"flavorInclude,omitzero"`

	NICs []NIC `json:"nics,omitempty"`
	// SecurityGroups is nil where the groups are left alone.
	SecurityGroups []string `json:"securityGroups,omitzero"`

	// AutoIP is nil if FloatingIPs or FloatingIPPools is not.
	AutoIP            *bool    `json:"autoIP,omitzero"`
	FloatingIPs       []string `json:"floatingIPs,omitzero"`
	FloatingIPPools   []string `json:"floatingIPPools,omitzero"`
	ReuseIPs          bool     `json:"reuseIPs"`
	DeleteFloatingIPs bool     `json:"deleteFloatingIPs"`

	BootFromVolume  bool        `json:"bootFromVolume"`
	VolumeSize      int         `json:"volumeSize,omitzero"`
	VolumeType      string      `json:"volumeType,omitzero"`
	BootVolume      string      `json:"bootVolume,omitzero"`
	TerminateVolume bool        `json:"terminateVolume"`
	Volumes         []string    `json:"volumes,omitempty"`
	NewVolumes      []NewVolume `json:"newVolumes,omitempty"`

	Meta        map[string]string `json:"meta,omitempty"`
	Description string            `json:"description,omitzero"`
	Tags        []string          `json:"tags,omitempty"`

	KeyName          string         `json:"keyName,omitzero"`
	UserData         string         `json:"userData,omitzero"`
	ConfigDrive      bool           `json:"configDrive"`
	AvailabilityZone string         `json:"availabilityZone,omitzero"`
	ServerGroup      string         `json:"serverGroup,omitzero"`
	SchedulerHints   map[string]any `json:"schedulerHints,omitempty"`
}

// WantsAutoIP reports whether autoIP is on.
func (s Server) WantsAutoIP() bool { return s.AutoIP != nil && *s.AutoIP }

// FlavorAsked says in one text which flavor the server asks for.
func (s Server) FlavorAsked() string {
	if s.Flavor != "" {
		return s.Flavor
	}
	return strings.TrimSpace(fmt.Sprintf("%d MB %s", s.FlavorRAM, s.FlavorInclude))
}

// OnlyPorts reports whether every NIC is an existing port, so that Nova makes none.
func (s Server) OnlyPorts() bool {
	return len(s.NICs) > 0 && !slices.ContainsFunc(s.NICs, func(nic NIC) bool { return nic.Port == "" })
}

func spellServer(r *schema.Resource, report schema.Report) {
	props := r.Props
	expandNICs(props, report)
	if props["imageExclude"] == nil {
		props["imageExclude"], r.Defaulted = DeprecatedImages, append(r.Defaulted, "imageExclude")
	}
	if props["userData"] == "" {
		r.Defaulted = append(r.Defaulted, "userData")
	}

	s, ok := schema.DecodeOrReport[Server](props, report)
	if !ok {
		return
	}
	if s.SecurityGroups == nil && !s.OnlyPorts() {
		s.SecurityGroups = []string{"default"}
	}
	if s.AutoIP == nil && s.FloatingIPs == nil && s.FloatingIPPools == nil {
		s.AutoIP = new(true)
	}
	r.Props = schema.Overlay(schema.PropsOf(s), schema.Props{schema.ReadyField: props[schema.ReadyField]})
}

func checkServer(r *schema.Resource, report schema.Report) {
	s, ok := schema.DecodeOrReport[Server](r.Props, report)
	if !ok {
		return
	}
	exclusive(r.Props, nil, report, "flavor", "flavorRAM")
	exclusive(r.Props, nil, report, "autoIP", "floatingIPs", "floatingIPPools")
	requires(r.Props, nil, report, "flavorInclude", "flavorRAM")
	if s.ServerGroup != "" && s.SchedulerHints["group"] != nil {
		report.Error(schema.Path{"schedulerHints", "group"}, "cannot be given with serverGroup", "remove one of the two")
	}
	if r.State != schema.Absent {
		if s.Flavor == "" && s.FlavorRAM == 0 {
			report.Error(schema.Path{"flavor"}, "a server needs a flavor", "add flavor or flavorRAM")
		}
		checkBoot(s, report)
	}
	checkNICs(s.NICs, report)
	checkNoBlanks(s.SecurityGroups, "securityGroups", report)
	checkNoBlanks(s.FloatingIPs, "floatingIPs", report)
	checkNoBlanks(s.FloatingIPPools, "floatingIPPools", report)
	checkNoBlanks(s.Volumes, "volumes", report)
	if s.FloatingIPPools != nil && len(s.FloatingIPPools) == 0 {
		report.Error(schema.Path{"floatingIPPools"}, "names no pool", "name an external network, or write autoIP: false")
	}
	for _, text := range s.FloatingIPs {
		if schema.CheckAddress(text, schema.Path{"floatingIPs"}, report).Is6() {
			report.Error(schema.Path{"floatingIPs"}, text+" is not an IPv4 address", "Neutron has no floating IPv6 addresses")
		}
	}
	checkDisks(r, s, report)
	checkTags(s.Tags, report)
	const maxUserData = 65535 // after encoding
	if base64.StdEncoding.EncodedLen(len(s.UserData)) > maxUserData {
		report.Error(schema.Path{"userData"}, fmt.Sprintf("is %d bytes long", len(s.UserData)), fmt.Sprintf("Nova takes at most %d", maxUserData/4*3))
	}
}

func checkBoot(s Server, report schema.Report) {
	if s.BootVolume != "" {
		for field, set := range map[string]bool{"image": s.Image != "", "bootFromVolume": s.BootFromVolume, "volumeSize": s.VolumeSize != 0} {
			if set {
				report.Error(schema.Path{field}, "cannot be given with bootVolume", "remove one of the two")
			}
		}
		if slices.Contains(s.Volumes, s.BootVolume) {
			report.Error(schema.Path{"volumes"}, fmt.Sprintf("%q is already the boot volume", s.BootVolume), "remove it from volumes")
		}
		return
	}
	if s.Image == "" {
		report.Error(schema.Path{"image"}, "a server needs something to boot from", "add image or bootVolume")
	}
	if s.BootFromVolume && s.VolumeSize == 0 {
		report.Error(schema.Path{"bootFromVolume"}, "needs volumeSize", "add the size of the new volume in GB")
	}
	if !s.BootFromVolume && s.VolumeSize != 0 {
		report.Error(schema.Path{"volumeSize"}, "needs bootFromVolume: true", "add it, or remove volumeSize")
	}
	if !s.BootFromVolume && s.TerminateVolume {
		report.Error(schema.Path{"terminateVolume"}, "the server has no boot volume", "add bootFromVolume or bootVolume, or remove terminateVolume")
	}
}

func checkTags(tags []string, report schema.Report) {
	const maxTags = 50
	path := schema.Path{"tags"}
	if len(tags) > maxTags {
		report.Error(path, fmt.Sprintf("there are %d tags", len(tags)), fmt.Sprintf("Nova takes at most %d", maxTags))
	}
	for _, tag := range tags {
		checkTag(tag, path, report)
	}
}

func checkTag(tag string, path schema.Path, report schema.Report) {
	const maxTag = 60
	accepted := tag != "" && !isDots(tag) && len([]rune(tag)) <= maxTag && !strings.ContainsAny(tag, ",/")
	if schema.Known(tag) && !accepted {
		report.Error(path, fmt.Sprintf("Nova does not accept the tag %q", tag), `use 1 to 60 characters, without "," and "/"`)
	}
}
