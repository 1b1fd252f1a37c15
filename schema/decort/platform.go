// Package decort defines the kinds of the decort platform.
package decort

import (
	_ "embed" // for the CUE files
	"strconv"

	"github.com/plan/plan/schema"
)

var (
	//go:embed connection.cue
	connectionCUE string
	//go:embed cluster.cue
	clusterCUE string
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

// Platform is the entry in the registry of kinds.
var Platform = &schema.Platform{
	Name:            "decort",
	Connection:      &schema.Definition{CUE: connectionCUE},
	CheckConnection: checkConnection,
	Kinds: []*schema.Kind{{
		Name:       ClusterKind,
		Definition: &schema.Definition{CUE: clusterCUE},
		HoldsData:  true,
		Verbs:      []schema.Verb{Restore, Enable, Disable, AddGroup, RemoveGroup, Grow, Shrink},
		NewProps:   func() any { return new(Cluster) },
		Normalize:  normalize,
		Check:      check,
		Scope:      scope,
	}},
}

func scope(r *schema.Resource) string {
	c := schema.As[Cluster](r.Props)
	switch {
	case c.RGID != 0:
		return strconv.Itoa(c.RGID)
	case c.RGName != "":
		return strconv.Itoa(c.AccountID) + "/" + c.AccountName + "/" + c.RGName
	}
	return "id " + strconv.Itoa(c.ID)
}
