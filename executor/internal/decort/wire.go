package decort

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// An entry is what accounts, resource groups, catalog items and clusters have in common.
type entry struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
}

type resourceGroup struct {
	entry
	AccountID   int    `json:"accountId"`
	AccountName string `json:"accountName"`
}

func (e entry) key() string { return strconv.Itoa(e.ID) }

// A cluster is an item of k8s/list, and after [cloud.detail] also what other calls show.
type cluster struct {
	entry
	TechStatus    string  `json:"techStatus"`
	Desc          string  `json:"desc"`
	AccountID     int     `json:"accountId"`
	AccountName   string  `json:"accountName"`
	RGID          int     `json:"rgId"`
	RGName        string  `json:"rgName"`
	K8CIID        int     `json:"ciId"`
	LBID          int     `json:"lbId"`
	VinsID        int     `json:"vinsId"`
	ExtnetID      int     `json:"extnetId"`
	NetworkPlugin string  `json:"networkPlugin"`
	Workers       []group `json:"workersGroups"`

	masters *group
	haLB    *bool
	// unread names each part that the platform would not show.
	unread []string
}

type group struct {
	ID          int      `json:"id"`
	Name        string   `json:"name"`
	Num         int      `json:"num"`
	CPU         int      `json:"cpu"`
	RAM         int      `json:"ram"`
	Disk        int      `json:"disk"`
	Labels      []string `json:"labels"`
	Taints      []string `json:"taints"`
	Annotations []string `json:"annotations"`
	Nodes       []node   `json:"detailedInfo"`

	// userData is nil if it was not read.
	userData *schema.Props
}

type node struct {
	ID         int    `json:"id"`
	Name       string `json:"name"`
	ExternalIP string `json:"externalip"`
}

// group returns the worker group of that name, or nil.
func (c *cluster) group(name string) *group {
	if i := slices.IndexFunc(c.Workers, func(g group) bool { return g.Name == name }); i >= 0 {
		return &c.Workers[i]
	}
	return nil
}

// isTwin reports whether an older group has the same name.
func (c *cluster) isTwin(g group) bool {
	return slices.ContainsFunc(c.Workers, func(other group) bool { return other.Name == g.Name && other.ID < g.ID })
}

const destroyed = "destroyed"

// state returns the run state that the cluster is in or on its way to.
func (c *cluster) state() string {
	switch c.Status {
	case "MODELED", "CREATING":
		return decort.Running
	case "DISABLED", "DISABLING", "RESTORING":
		return decort.Disabled
	case "DELETED", "DELETING":
		return decort.Deleted
	case "DESTROYED", "DESTROYING":
		return destroyed
	case "CREATED", "ENABLED", "ENABLING":
		if strings.HasPrefix(c.TechStatus, "START") {
			return decort.Running
		}
		return decort.Stopped
	}
	return strings.ToLower(c.Status)
}

func (c *cluster) passing() bool { return decort.Passing(c.Status, c.TechStatus) }
func (c *cluster) live() bool    { return c.state() != decort.Deleted && c.state() != destroyed }

func (c *cluster) String() string {
	return "cluster " + c.key() + " is " + c.Status + "/" + c.TechStatus
}

// replacedNote, in a description, keeps a cluster in the recycle bin from being taken for its successor.
const replacedNote = "replaced"

// blankDescription stands for an empty one, which k8s/update takes to mean "leave it as it is".
const blankDescription = " "

func (c *cluster) description() driver.Description {
	if c.Desc == blankDescription {
		return driver.Description{}
	}
	return driver.ParseDescription(c.Desc)
}

func (c *cluster) replaced() bool { return c.description().Note == replacedNote }

type task struct {
	ID        string `json:"auditId"`
	Status    string `json:"status"`
	Completed bool   `json:"completed"`
	Error     string `json:"error"`
	Result    any    `json:"result"`
}

func (t task) key() string  { return t.ID }
func (t task) ended() bool  { return t.Completed || t.Status == "OK" || t.Status == "ERROR" }
func (t task) failed() bool { return t.ended() && (t.Error != "" || t.Status == "ERROR") }

// clusterID returns the id in the result of a create task, or "".
func (t task) clusterID() string {
	result := t.Result
	if items, ok := result.([]any); ok && len(items) > 0 {
		result = items[0]
	}
	if id, err := strconv.Atoi(strings.Trim(jsonText(result), `"`)); err == nil && id > 0 {
		return strconv.Itoa(id)
	}
	return ""
}

// taskIn returns the id of the task that a change was answered with, or "" if the work is done.
func taskIn(reply []byte) string {
	match := regexp.MustCompile(`^\s*"([\w.:-]{1,80})"\s*$`).FindSubmatch(reply)
	if match == nil || strings.Trim(string(match[1]), "0123456789") == "" {
		return ""
	}
	return string(match[1])
}

// groupFields returns the parameters that describe a new group.
func groupFields(g decort.Group) map[string]any {
	return map[string]any{
		"workerNum": g.Count, "workerCpu": g.CPU, "workerRam": g.RAM, "workerDisk": g.Disk,
		"workerSepId": g.SepID, "workerSepPool": g.Pool, "chipset": g.Chipset, "userData": g.UserData,
		"labels": decort.Pairs(g.Labels), "annotations": decort.Pairs(g.Annotations), "taints": g.Taints,
	}
}
