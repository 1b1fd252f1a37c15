package decortserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ImageDisk is the size in GB of a node's disk if none is asked for.
const ImageDisk = 8

// platformLabel is on every worker group, though no client asks for it.
const platformLabel = "decort.example/managed=true"

// A Cluster is one Kubernetes cluster.
type Cluster struct {
	ID                 int
	Name, Description  string
	Status, TechStatus string
	RGID, K8CIID       int
	NetworkPlugin      string
	VinsID, ExtnetID   int
	WithLB, HALB       bool
	Masters            Group
	Workers            []Group

	hidden bool
}

// A Group is the masters, or one group of workers.
type Group struct {
	ID                          int
	Name                        string
	CPU, RAM, Disk              int
	Labels, Taints, Annotations []string
	UserData                    string
	Nodes                       []Node
}

// A Node is one machine. In [Server.Add] and [Server.Edit], a zero Node is given an id and a name.
type Node struct {
	ID   int
	Name string
}

// Group returns the worker group of that name, or nil.
func (c *Cluster) Group(name string) *Group {
	if i := slices.IndexFunc(c.Workers, func(g Group) bool { return g.Name == name }); i >= 0 {
		return &c.Workers[i]
	}
	return nil
}

func (c *Cluster) balancerID() int {
	if c.WithLB {
		return c.ID + 400
	}
	return 0
}

func (c *Cluster) gone() bool    { return c.Status == "DELETED" || c.Status == "DESTROYED" }
func (c *Cluster) enabled() bool { return c.Status == "ENABLED" || c.Status == "CREATED" }
func (c *Cluster) started() bool { return c.enabled() && c.TechStatus == "STARTED" }
func (c *Cluster) settled() bool {
	return (c.enabled() || c.Status == "DISABLED") && (c.TechStatus == "STARTED" || c.TechStatus == "STOPPED")
}

func (s *Server) nextID(kind string) int {
	s.lastID[kind]++
	return s.lastID[kind]
}

// complete gives ids, names and default sizes to what has none.
func (s *Server) complete(c *Cluster) {
	fill := func(g *Group, cpu, ram int) {
		if g.ID == 0 {
			g.ID = s.nextID("group")
		}
		g.CPU, g.RAM, g.Disk = cmp.Or(g.CPU, cpu), cmp.Or(g.RAM, ram), cmp.Or(g.Disk, ImageDisk)
		if len(g.Nodes) == 0 {
			g.Nodes = make([]Node, 1)
		}
		for i := range g.Nodes {
			if g.Nodes[i].ID == 0 {
				id := s.nextID("node")
				g.Nodes[i] = Node{id, fmt.Sprintf("%s-%d", g.Name, id)}
			}
		}
	}
	c.Masters.Name = "master"
	fill(&c.Masters, 2, 2048)
	for i := range c.Workers {
		fill(&c.Workers[i], 1, 1024)
	}
}

// Add makes a cluster as its owner would by hand, and returns its id. What is left
// out has a usual value. A passing status lasts until [Server.Edit] ends it.
func (s *Server) Add(c Cluster) int {
	defer s.lock()()
	return s.add(c.clone()).ID
}

func (s *Server) add(c Cluster) *Cluster {
	c.ID = s.nextID("cluster")
	c.Status, c.TechStatus = cmp.Or(c.Status, "ENABLED"), cmp.Or(c.TechStatus, "STARTED")
	c.RGID, c.K8CIID, c.NetworkPlugin = cmp.Or(c.RGID, RGID), cmp.Or(c.K8CIID, K8CIID), cmp.Or(c.NetworkPlugin, "flannel")
	c.VinsID, c.ExtnetID = cmp.Or(c.VinsID, c.ID+200), cmp.Or(c.ExtnetID, 3)
	if len(c.Workers) == 0 {
		c.Workers = []Group{{Name: "main"}}
	}
	s.complete(&c)
	s.clusters = append(s.clusters, &c)
	return &c
}

// Edit changes a cluster behind its manager's back. It reports whether there is one with that id.
func (s *Server) Edit(id int, edit func(*Cluster)) bool {
	defer s.lock()()
	c, found := find(s.clusters, func(c *Cluster) bool { return c.ID == id })
	if found {
		edit(c)
		s.complete(c)
	}
	return found
}

// Clusters returns a copy of every cluster that was ever made, oldest first.
func (s *Server) Clusters() []Cluster {
	defer s.lock()()
	clusters := make([]Cluster, len(s.clusters))
	for i, c := range s.clusters {
		clusters[i] = c.clone()
	}
	return clusters
}

func (c *Cluster) clone() Cluster {
	copied := *c
	copied.Masters.Nodes = slices.Clone(c.Masters.Nodes)
	copied.Workers = slices.Clone(c.Workers)
	for i := range copied.Workers {
		copied.Workers[i].Nodes = slices.Clone(c.Workers[i].Nodes)
	}
	return copied
}

// Dump describes every cluster, group and node, as text to compare.
func (s *Server) Dump() string {
	var out strings.Builder
	for _, c := range s.Clusters() {
		fmt.Fprintf(&out, "%d %s %s/%s %q\n", c.ID, c.Name, c.Status, c.TechStatus, c.Description)
		if c.Status == "DESTROYED" {
			continue
		}
		for _, g := range append([]Group{c.Masters}, c.Workers...) {
			fmt.Fprintf(&out, "  %s cpu=%d ram=%d disk=%d nodes=", g.Name, g.CPU, g.RAM, g.Disk)
			ids := make([]string, len(g.Nodes))
			for i, node := range g.Nodes {
				ids[i] = fmt.Sprint(node.ID)
			}
			out.WriteString(strings.Join(ids, ","))
			extras := map[string][]string{
				"labels": g.Labels, "taints": g.Taints, "annotations": g.Annotations, "userData": strings.Fields(g.UserData),
			}
			for _, name := range slices.Sorted(maps.Keys(extras)) {
				if len(extras[name]) > 0 {
					fmt.Fprintf(&out, " %s=%v", name, extras[name])
				}
			}
			out.WriteByte('\n')
		}
	}
	return out.String()
}
