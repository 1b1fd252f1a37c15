package openstack

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"regexp"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// An identity is what tells one object from others.
type identity struct {
	id, name string
	mark     schema.Mark
	// created orders objects by age.
	created string
	// restored says that the object comes from a backup, and so may have another's name and mark.
	restored bool
}

type object interface{ identity() identity }

// neutronObject is what all of Neutron's objects have. Their marks are at the end of their descriptions.
type neutronObject struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Project     string `json:"project_id"`
	Created     string `json:"created_at"`
	// Others holds the members that no struct has a field for.
	Others jsontext.Value `json:",embed"`
}

func (o neutronObject) common() neutronObject { return o }

func (o neutronObject) identity() identity {
	return identity{id: o.ID, name: o.Name, mark: driver.ParseDescription(o.Description).Mark, created: o.Created}
}

// text returns the description without the mark.
func (o neutronObject) text() string { return driver.ParseDescription(o.Description).Text }

func describe(text string, mark schema.Mark) string {
	return driver.Description{Text: text, Mark: mark}.String()
}

// metadata is that of a server or a volume, and holds its mark.
type metadata map[string]string

func (m metadata) mark() schema.Mark { return schema.Mark(m[openstack.MarkKey]) }

// with returns a copy that holds the given mark, or none for "".
func (m metadata) with(mark schema.Mark) metadata {
	marked := metadata{}
	maps.Copy(marked, m)
	delete(marked, openstack.MarkKey)
	if mark != "" {
		marked[openstack.MarkKey] = string(mark)
	}
	return marked
}

type network struct {
	neutronObject
	External bool `json:"router:external"`
	Shared   bool `json:"shared"`
	MTU      int  `json:"mtu"`
	// Subnets holds the ids of all, also of those that the project may not see.
	Subnets []string `json:"subnets"`
	// Filtered is nil where the cloud cannot turn port security off.
	Filtered *bool `json:"port_security_enabled"`
}

type port struct {
	neutronObject
	Network  string        `json:"network_id"`
	Device   string        `json:"device_id"`
	Owner    string        `json:"device_owner"`
	FixedIPs []fixedIP     `json:"fixed_ips"`
	Groups   []string      `json:"security_groups"`
	MAC      string        `json:"mac_address"`
	Pairs    []addressPair `json:"allowed_address_pairs"`
	// Filtered is nil where the cloud cannot turn port security off.
	Filtered *bool `json:"port_security_enabled"`
}

type fixedIP struct {
	Subnet  string `json:"subnet_id,omitzero"`
	Address string `json:"ip_address,omitzero"`
}

func (f fixedIP) isIPv4() bool { return !strings.Contains(f.Address, ":") }

type floatingIP struct {
	neutronObject
	Address  string `json:"floating_ip_address"`
	Network  string `json:"floating_network_id"`
	Port     string `json:"port_id"`
	Fixed    string `json:"fixed_ip_address"`
	Router   string `json:"router_id"`
	Revision int    `json:"revision_number"`
	// Forwardings lead single ports of an address that has no Port.
	Forwardings []forwarding `json:"port_forwardings"`
}

type forwarding struct {
	Protocol string `json:"protocol"`
	Address  string `json:"internal_ip_address"`
}

func (ip *floatingIP) isFree() bool { return ip.Port == "" && len(ip.Forwardings) == 0 }

type securityGroup struct {
	neutronObject
	Rules []groupRule `json:"security_group_rules"`
	// foreign says that another project shares it.
	foreign bool
}

type groupRule struct {
	ID           string `json:"id,omitzero"`
	Group        string `json:"security_group_id"`
	Direction    string `json:"direction"`
	EtherType    string `json:"ethertype"`
	Protocol     string `json:"protocol,omitzero"`
	Min          *int   `json:"port_range_min,omitzero"`
	Max          *int   `json:"port_range_max,omitzero"`
	RemoteCIDR   string `json:"remote_ip_prefix,omitzero"`
	RemoteGroup  string `json:"remote_group_id,omitzero"`
	AddressGroup string `json:"remote_address_group_id,omitzero"`
}

type server struct {
	ID          string      `json:"id"`
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Created     string      `json:"created"`
	User        string      `json:"user_id"`
	Locked      bool        `json:"locked"`
	Metadata    metadata    `json:"metadata"`
	Tags        []string    `json:"tags"`
	KeyName     string      `json:"key_name"`
	ConfigDrive string      `json:"config_drive"`
	Status      string      `json:"status"`
	VMState     string      `json:"OS-EXT-STS:vm_state"`
	Task        string      `json:"OS-EXT-STS:task_state"`
	Power       int         `json:"OS-EXT-STS:power_state"`
	Launched    string      `json:"OS-SRV-USG:launched_at"`
	Zone        string      `json:"OS-EXT-AZ:availability_zone"`
	Image       serverImage `json:"image"`
	// UserData is empty where Nova hides it, and null for none.
	UserData jsontext.Value `json:"OS-EXT-SRV-ATTR:user_data"`
	Flavor   struct {
		Name string `json:"original_name"`
		dimensions
		Ephemeral int `json:"ephemeral"`
	} `json:"flavor"`
	Volumes []attachedVolume `json:"os-extended-volumes:volumes_attached"`
	Fault   struct {
		Message string `json:"message"`
	} `json:"fault"`
}

type attachedVolume struct {
	ID string `json:"id"`
	// Doomed says that Nova deletes the volume with the server.
	Doomed bool `json:"delete_on_termination"`
}

func (s server) identity() identity {
	return identity{id: s.ID, name: s.Name, mark: s.Metadata.mark(), created: s.Created}
}

// A serverImage has no id for a server that boots from a volume.
type serverImage struct {
	ID string `json:"id"`
}

// UnmarshalJSON also reads the empty string that Nova gives for no image.
func (i *serverImage) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	type plain serverImage
	return json.Unmarshal(data, (*plain)(i))
}

// dimensions are in MB of memory and GB of disk.
type dimensions struct {
	RAM   int `json:"ram"`
	VCPUs int `json:"vcpus"`
	Disk  int `json:"disk"`
}

func (d dimensions) size() schema.Size {
	return schema.Size{CPUs: int64(d.VCPUs), Memory: int64(d.RAM)}
}

type flavor struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	dimensions
	Ephemeral int `json:"OS-FLV-EXT-DATA:ephemeral"`
}

func (f flavor) identity() identity { return identity{id: f.ID, name: f.Name} }

type image struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	// MinRAM is in MB and MinDisk in GB. The sizes are in bytes.
	MinRAM      int   `json:"min_ram"`
	MinDisk     int   `json:"min_disk"`
	Size        int64 `json:"size"`
	VirtualSize int64 `json:"virtual_size"`

	Created string   `json:"created_at"`
	Tags    []string `json:"tags"`
	// Disks is set on the image of a server that boots from a volume.
	Disks string `json:"block_device_mapping,omitzero"`
	// Others holds its other properties.
	Others jsontext.Value `json:",embed"`
}

func (i image) identity() identity { return identity{id: i.ID, name: i.Name, created: i.Created} }

type keypair struct {
	Name        string `json:"name"`
	PublicKey   string `json:"public_key"`
	Fingerprint string `json:"fingerprint,omitzero"`
}

// A keypairEntry is an element of the listing, where Nova wraps each keypair anew.
type keypairEntry struct {
	Keypair keypair `json:"keypair"`
}

func (k keypairEntry) identity() identity { return identity{id: k.Keypair.Name, name: k.Keypair.Name} }

type volume struct {
	ID               string       `json:"id"`
	Name             string       `json:"name"`
	Description      string       `json:"description"`
	Created          string       `json:"created_at"`
	Metadata         metadata     `json:"metadata"`
	Status           string       `json:"status"`
	Size             int          `json:"size"`
	Type             string       `json:"volume_type"`
	Zone             string       `json:"availability_zone"`
	Snapshot         string       `json:"snapshot_id"`
	Multiattach      bool         `json:"multiattach"`
	Bootable         string       `json:"bootable"`
	Group            string       `json:"group_id"`
	ConsistencyGroup string       `json:"consistencygroup_id"`
	Attachments      []attachment `json:"attachments"`
	Source           struct {
		Image  string `json:"image_id"`
		Name   string `json:"image_name"`
		MinRAM string `json:"min_ram"`
	} `json:"volume_image_metadata"`
}

type attachment struct {
	Server string `json:"server_id"`
	Device string `json:"device"`
}

func (v volume) identity() identity {
	return identity{id: v.ID, name: v.Name, mark: v.Metadata.mark(), created: v.Created, restored: v.Metadata["src_backup_id"] != ""}
}

type volumeType struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (t volumeType) identity() identity { return identity{id: t.ID, name: t.Name} }

type snapshot struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Volume string `json:"volume_id"`
	Status string `json:"status"`
	Size   int    `json:"size"`
}

func (s snapshot) identity() identity { return identity{id: s.ID, name: s.Name} }

func isUUID(text string) bool {
	matched, _ := regexp.MatchString(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, text)
	return matched
}
