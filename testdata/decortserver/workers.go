package decortserver

import (
	"net/http"
	"slices"
)

func (c *Cluster) groupByID(id int) *Group {
	if i := slices.IndexFunc(c.Workers, func(g Group) bool { return g.ID == id }); i >= 0 {
		return &c.Workers[i]
	}
	return nil
}

func onGroup(handle func(*Server, *Cluster, *Group, params) reply) func(*Server, params) reply {
	return onCluster(func(s *Server, c *Cluster, p params) reply {
		g := c.groupByID(p.number("workersGroupId", 0))
		if g == nil {
			return refuse(http.StatusNotFound, "no such worker group")
		}
		return handle(s, c, g, p)
	})
}

func (c *Cluster) groupObject(g Group, detailed bool) object {
	var nodes []object
	if detailed {
		for _, node := range g.Nodes {
			nodes = append(nodes, object{"id": node.ID, "name": node.Name, "status": "ENABLED", "techStatus": c.TechStatus, "externalip": ""})
		}
	}
	return object{"id": g.ID, "name": g.Name, "num": len(g.Nodes), "cpu": g.CPU, "ram": g.RAM, "disk": g.Disk, "detailedInfo": nodes}
}

func (c *Cluster) workerObjects(detailed bool) []object {
	var groups []object
	for _, g := range slices.Backward(c.Workers) { // no order is promised
		group := c.groupObject(g, detailed)
		group["guid"], group["taints"], group["annotations"] = "", g.Taints, g.Annotations
		group["labels"] = append([]string{platformLabel}, g.Labels...)
		groups = append(groups, group)
	}
	return groups
}

func newGroup(name string, p params) Group {
	return Group{
		Name: name, CPU: p.number("workerCpu", 0), RAM: p.number("workerRam", 0), Disk: p.number("workerDisk", 0),
		Labels: p.Values["labels"], Taints: p.Values["taints"], Annotations: p.Values["annotations"],
		UserData: p.Get("userData"), Nodes: make([]Node, p.number("workerNum", 1)),
	}
}

// addGroup shows nothing until the group is whole, and takes a second group of one name.
func (s *Server) addGroup(c *Cluster, p params) reply {
	if !c.started() {
		return illegal(c)
	}
	g := newGroup(p.Get("name"), p)
	g.ID = s.nextID("group")
	return s.work(c, g.ID, func() {
		c.Workers = append(c.Workers, g)
		s.complete(c)
	})
}

func (s *Server) deleteGroup(c *Cluster, g *Group, _ params) reply {
	if !c.started() {
		return illegal(c)
	}
	if len(c.Workers) == 1 {
		return refuse(http.StatusConflict, "the last worker group must stay")
	}
	id := g.ID
	return s.work(c, true, func() {
		c.Workers = slices.DeleteFunc(c.Workers, func(g Group) bool { return g.ID == id })
	})
}

func (s *Server) addWorkers(c *Cluster, g *Group, p params) reply {
	if !c.started() {
		return illegal(c)
	}
	grown := Cluster{Masters: c.Masters, Workers: []Group{{ID: g.ID, Name: g.Name, Nodes: make([]Node, p.number("num", 1))}}}
	s.complete(&grown)
	added := grown.Workers[0]
	var ids []int
	for _, node := range added.Nodes {
		ids = append(ids, node.ID)
	}
	return s.work(c, ids, func() {
		if g := c.groupByID(added.ID); g != nil {
			g.Nodes = append(g.Nodes, added.Nodes...)
		}
	})
}

func (s *Server) deleteWorker(c *Cluster, g *Group, p params) reply {
	meant := func(node Node) bool { return node.ID == p.number("workerId", 0) }
	switch {
	case !c.started():
		return illegal(c)
	case !slices.ContainsFunc(g.Nodes, meant):
		return refuse(http.StatusNotFound, "no such worker")
	case len(g.Nodes) == 1:
		return refuse(http.StatusConflict, "the last worker of a group must stay")
	}
	id := g.ID
	return s.work(c, true, func() {
		if g := c.groupByID(id); g != nil {
			g.Nodes = slices.DeleteFunc(g.Nodes, meant)
		}
	})
}

func (s *Server) getUserData(_ *Cluster, g *Group, _ params) reply { return s.plainText(g.UserData) }

func (s *Server) setUserData(c *Cluster, g *Group, p params) reply {
	if !c.started() {
		return illegal(c)
	}
	g.UserData = p.Get("userData")
	return value(true)
}
