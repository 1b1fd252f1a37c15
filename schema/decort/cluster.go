package decort

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
)

// The run states of a cluster. A spec cannot ask for Deleted, which is the recycle bin.
const (
	Running  = "running"
	Stopped  = "stopped"
	Disabled = "disabled"
	Deleted  = "deleted"
)

// The keys of an action's details that the driver acts on.
const (
	// NodeIDsDetail lists the only nodes that a shrink may remove.
	NodeIDsDetail = "nodeIDs"
	// GroupIDDetail names a group that is removed because an older one has its name.
	GroupIDDetail = "groupID"
	// ReplacesDetail is on the actions of a replacement, and names the group or cluster that is replaced.
	ReplacesDetail = "replaces"
	// OnlyForDetail is on a change of run state that is needed only if the workers have to change.
	OnlyForDetail = "onlyFor"
)

// The facts that the driver notes and the diff rules read.
const (
	// AdoptedFact is set if this stack did not make the cluster.
	AdoptedFact = "adopted"
	// BuiltFact holds, as JSON, the real values of the fields that cannot change in place.
	BuiltFact = "built"
)

// GroupFact names the fact that holds, as JSON, the [Hardware] of a group that this stack made.
func GroupFact(group string) string { return "group." + group }

// GroupHardware reads every [GroupFact], by the name of its group.
func GroupHardware(facts map[string]string) (map[string]Hardware, error) {
	byGroup := map[string]Hardware{}
	for name, text := range facts {
		group, isGroup := strings.CutPrefix(name, GroupFact(""))
		if !isGroup || text == "" {
			continue
		}
		hardware, err := DecodeNote[Hardware](facts, name)
		if err != nil {
			return nil, err
		}
		byGroup[group] = hardware
	}
	return byGroup, nil
}

// Inherited reports whether a group came with an adopted cluster.
func Inherited(facts map[string]string, group string) bool {
	return facts[AdoptedFact] != "" && facts[GroupFact(group)] == ""
}

// Cluster holds the normalised props of a decort.cluster.
type Cluster struct {
	Permanent bool `json:"permanent"`

	ID          int    `json:"id,omitzero"`
	RGID        int    `json:"rgID,omitzero"`
	RGName      string `json:"rgName,omitzero"`
	AccountID   int    `json:"accountID,omitzero"`
	AccountName string `json:"accountName,omitzero"`

	K8CIID        int     `json:"k8ciID,omitzero"`
	NetworkPlugin string  `json:"networkPlugin,omitzero"`
	Description   *string `json:"description,omitzero"`
	Masters       Nodes   `json:"masters,omitzero"`
	Workers       Groups  `json:"workers,omitempty"`

	VinsID         int      `json:"vinsID,omitzero"`
	ExtnetID       int      `json:"extnetID"`
	ExtnetOnly     bool     `json:"extnetOnly"`
	WithLB         bool     `json:"withLB"`
	HALB           bool     `json:"haLB"`
	AdditionalSANs []string `json:"additionalSANs,omitempty"`

	InitConfig      schema.Props `json:"initConfig,omitempty"`
	ClusterConfig   schema.Props `json:"clusterConfig,omitempty"`
	KubeletConfig   schema.Props `json:"kubeletConfig,omitempty"`
	KubeProxyConfig schema.Props `json:"kubeProxyConfig,omitempty"`
	JoinConfig      schema.Props `json:"joinConfig,omitempty"`
	OIDCCert        string       `json:"oidcCert,omitzero"`
}

// Nodes are some machines of one size. A Disk of 0 is whatever the image has.
type Nodes struct {
	Count int `json:"count,omitzero"`
	CPU   int `json:"cpu,omitzero"`
	RAM   int `json:"ram,omitzero"`
	Disk  int `json:"disk,omitzero"`
	Hardware
}

// Hardware is what the platform is told about machines and never reports.
type Hardware struct {
	SepID   int    `json:"sepID,omitzero"`
	Pool    string `json:"pool,omitzero"`
	Chipset string `json:"chipset,omitzero"`
}

// EffectiveChipset returns the chipset, or the platform's default.
func (h Hardware) EffectiveChipset() string { return cmp.Or(h.Chipset, "i440fx") }

// A Group is one group of workers.
type Group struct {
	Name string `json:"name"`
	Nodes
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      []string          `json:"taints,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// UserData is a struct, or in an observation a text that stands for one.
	UserData any `json:"userData,omitempty"`
}

// Groups are a cluster's workers.
type Groups []Group

// WorkersOf returns the groups in a resource's or an observation's fields.
func WorkersOf(fields schema.Props) (Groups, error) {
	return schema.DecodeAs[Groups](fields["workers"])
}

// Get returns the group of that name, or nil.
func (gs Groups) Get(name string) *Group {
	if i := slices.IndexFunc(gs, func(g Group) bool { return g.Name == name }); i >= 0 {
		return &gs[i]
	}
	return nil
}

// Rebuilds lists the changes from g to want that only a new group can bring.
func (g Group) Rebuilds(want Group) []schema.Change {
	g.Count, g.UserData = want.Count, want.UserData
	if want.Disk == 0 {
		g.Disk = 0
	}
	if g.EffectiveChipset() == want.EffectiveChipset() {
		g.Chipset = want.Chipset
	}
	changes := schema.Diff(schema.PropsOf(g), schema.PropsOf(want))
	for i := range changes {
		changes[i].Path = slices.Concat(schema.Path{"workers", want.Name}, changes[i].Path)
	}
	return changes
}

// Excused returns g with the count and size that a resource gives it by default, which is all the same to an inherited group.
func (g Group) Excused(r *schema.Resource, want Group) Group {
	if Defaulted(r, "workers", g.Name, "count") {
		g.Count = want.Count
	}
	if Defaulted(r, "workers", g.Name, "cpu") {
		g.CPU = want.CPU
	}
	if Defaulted(r, "workers", g.Name, "ram") {
		g.RAM = want.RAM
	}
	return g
}

// Match reports whether the groups need no action to be the wanted ones. Wanting none leaves them alone.
func (gs Groups) Match(want Groups) bool {
	return len(want) == 0 || len(gs) == len(want) && !slices.ContainsFunc(want, func(w Group) bool {
		g := gs.Get(w.Name)
		return g == nil || g.Count != w.Count || !schema.Equal(g.UserData, w.UserData) || len(g.Rebuilds(w)) > 0
	})
}

const standInSuffix = "-interim"

// StandIn returns the name of the group that holds the place of a cluster's only group while that is replaced.
func StandIn(group string) string { return group + standInSuffix }

// A GroupOutput is the output masters, or one element of the output workers.
type GroupOutput struct {
	ID    int          `json:"id"`
	Name  string       `json:"name"`
	Count int          `json:"count"`
	CPU   int          `json:"cpu"`
	RAM   int          `json:"ram"`
	Disk  int          `json:"disk"`
	Nodes []NodeOutput `json:"nodes"`
}

// A NodeOutput is one machine of a [GroupOutput].
type NodeOutput struct {
	ID         int    `json:"id"`
	Name       string `json:"name"`
	ExternalIP string `json:"externalIP,omitzero"`
}

// Passing reports whether the platform's status or technical status is one that ends by itself.
func Passing(status, techStatus string) bool {
	if status == "DELETED" || status == "DESTROYED" {
		return false
	}
	return status == "MODELED" || strings.HasSuffix(status, "ING") || strings.HasSuffix(techStatus, "ING") || techStatus == "SCHEDULED"
}

// Unreadable reports whether the platform never shows the value at a path outside the workers.
func Unreadable(path schema.Path) bool {
	switch path[0] {
	case "masters":
		return len(path) > 1 && (path[1] == "sepID" || path[1] == "pool" || path[1] == "chipset")
	case "extnetOnly", "additionalSANs", "oidcCert":
		return true
	}
	return strings.HasSuffix(path[0], "Config")
}

// Defaulted reports whether the spec left the value at a path to its default.
func Defaulted(r *schema.Resource, path ...string) bool {
	return slices.Contains(r.Defaulted, schema.Path(path).String())
}

func scope(r *schema.Resource) string {
	switch p := r.Props; {
	case p["rgID"] != nil:
		return fmt.Sprint(p["rgID"])
	case p["rgName"] != nil:
		return fmt.Sprintf("%v/%v/%v", p["accountID"], p["accountName"], p["rgName"])
	}
	return fmt.Sprint("id ", r.Props["id"])
}

// DecodeNote reads a fact or an output that holds JSON. One that is not there gives the zero value.
func DecodeNote[T any](notes map[string]string, name string) (value T, err error) {
	if notes[name] == "" {
		return value, nil
	}
	if err := json.Unmarshal([]byte(notes[name]), &value); err != nil {
		return value, fmt.Errorf("cannot read what the state holds as %q: %w", name, err)
	}
	return value, nil
}
