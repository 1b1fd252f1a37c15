package decortserver

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) visible(id int) (*Cluster, bool) {
	return find(s.clusters, func(c *Cluster) bool { return c.ID == id && !c.hidden })
}

func onCluster(handle func(*Server, *Cluster, params) reply) func(*Server, params) reply {
	return func(s *Server, p params) reply {
		c, found := s.visible(p.number("k8sId", 0))
		if !found {
			return refuse(http.StatusNotFound, "no such cluster")
		}
		return handle(s, c, p)
	}
}

func illegal(c *Cluster) reply {
	return refuse(http.StatusConflict, "cluster %d is %s/%s", c.ID, c.Status, c.TechStatus)
}

func (c *Cluster) object() object {
	rg, owner, _ := findResourceGroup(c.RGID)
	return object{
		"id": c.ID, "name": c.Name, "status": c.Status, "techStatus": c.TechStatus,
		"accountId": owner.id, "accountName": owner.name, "rgId": rg.id, "rgName": rg.name,
		"ciId": c.K8CIID, "lbId": c.balancerID(), "bserviceId": c.ID + 800, "networkPlugin": c.NetworkPlugin,
		"createdBy": User + "@decs3o", "createdTime": 1700000000 + c.ID, "updatedTime": 0, "deletedTime": 0,
	}
}

func (s *Server) listClusters(p params) reply {
	var items []object
	for _, c := range s.clusters {
		if c.hidden || c.gone() && !p.flag("includedeleted", false) || !strings.Contains(c.Name, p.Get("name")) ||
			c.ID != p.number("by_id", c.ID) || c.RGID != p.number("rgId", c.RGID) {
			continue
		}
		item := c.object()
		item["desc"], item["vinsId"], item["extnetId"] = c.Description, c.VinsID, c.ExtnetID
		item["workersGroups"] = c.workerObjects(false)
		item["config"] = object{"token": Marker}
		item["serviceAccount"] = object{"guid": "", "username": "k8s", "password": Marker}
		items = append(items, item)
	}
	return s.list(p, items)
}

func (s *Server) getCluster(p params) reply {
	c, found := s.visible(p.number("k8sId", 0))
	if s.options.EmptyGet && (!found || c.gone()) {
		return text("")
	}
	if !found {
		return refuse(http.StatusNotFound, "no such cluster")
	}
	record := c.object()
	record["k8ciName"] = "k8s"
	record["k8sGroups"] = object{"masters": c.groupObject(c.Masters, true), "workers": c.workerObjects(true)}
	record["ACL"] = object{"accountAcl": []object{}, "k8sAcl": []object{}, "rgAcl": []object{}}
	return value(record)
}

func (s *Server) plainText(body string) reply {
	if s.options.QuoteText {
		return value(body)
	}
	return text(body)
}

func (s *Server) getConfig(c *Cluster, _ params) reply {
	if !c.started() {
		return illegal(c)
	}
	return s.plainText("apiVersion: v1\nkind: Config\ncurrent-context: " + c.Name + "\nusers:\n- user: {token: " + Marker + "}\n")
}

// create takes a second cluster of one name, so that a client that repeats the call is found out.
func (s *Server) create(p params) reply {
	rg, _, refusal := findResourceGroup(p.number("rgId", 0))
	if refusal != nil {
		return *refusal
	}
	item, _ := find(catalog, func(item catalogItem) bool { return item.id == p.number("k8ciId", 0) })
	plugin := strings.ToLower(p.Get("networkPlugin"))
	switch {
	case rg.status != "CREATED":
		return refuse(http.StatusConflict, "resource group %d is %s", rg.id, rg.status)
	case item.status != "ENABLED" || !slices.Contains(item.plugins, plugin):
		return refuse(http.StatusBadRequest, "no such catalog item with that plugin")
	case len(strings.TrimSpace(p.Get("workerGroupName"))) < 3:
		return refuse(http.StatusBadRequest, "workerGroupName is too short")
	case p.flag("highlyAvailableLB", false) && !p.flag("withLB", true), p.flag("extnetOnly", false) && p.number("vinsId", 0) != 0:
		return refuse(http.StatusBadRequest, "the network fields contradict each other")
	}
	c := s.add(Cluster{
		Name: p.Get("name"), Description: p.Get("desc"), Status: "CREATING", TechStatus: "STARTING",
		RGID: rg.id, K8CIID: item.id, NetworkPlugin: plugin, VinsID: p.number("vinsId", 0), ExtnetID: p.number("extnetId", 0),
		WithLB: p.flag("withLB", true), HALB: p.flag("highlyAvailableLB", false),
		Masters: Group{
			CPU: p.number("masterCpu", 0), RAM: p.number("masterRam", 0), Disk: p.number("masterDisk", 0),
			Nodes: make([]Node, p.number("masterNum", 1)),
		},
		Workers: []Group{newGroup(p.Get("workerGroupName"), p)},
		hidden:  s.options.HideCreating,
	})
	t, failure := s.newTask(c.ID), s.options.FailCreate
	s.later(func() {
		t.completed, c.hidden = true, false
		c.Status, c.TechStatus = "ENABLED", "STARTED"
		if failure != "" {
			t.failure = "out of capacity " + Marker
			c.Status, c.TechStatus = "MODELED", "STOPPED"
		}
		if failure == "clean" {
			s.clusters = slices.DeleteFunc(s.clusters, func(other *Cluster) bool { return other == c })
		}
	})
	return value(t.id)
}

func (s *Server) update(c *Cluster, p params) reply {
	if !c.settled() {
		return illegal(c)
	}
	c.Name, c.Description = cmp.Or(p.Get("name"), c.Name), cmp.Or(p.Get("desc"), c.Description)
	return value(true)
}

// pass takes a cluster through a passing status to a settled one, if that is legal.
func (s *Server) pass(c *Cluster, legal bool, through, status, techStatus string) reply {
	if !legal {
		return illegal(c)
	}
	if through == "STARTING" || through == "STOPPING" {
		c.TechStatus = through
	} else {
		c.Status = through
	}
	return s.work(c, true, func() { c.Status, c.TechStatus = status, techStatus })
}

func (s *Server) delete(c *Cluster, p params) reply {
	legal := c.settled() || c.Status == "MODELED"
	if p.flag("permanently", false) {
		return s.pass(c, legal || c.Status == "DELETED", "DESTROYING", "DESTROYED", "STOPPED")
	}
	return s.pass(c, legal, "DELETING", "DELETED", "STOPPED")
}

func (s *Server) restore(c *Cluster, _ params) reply {
	if s.options.Eager {
		return s.pass(c, c.Status == "DELETED", "RESTORING", "ENABLED", "STARTED")
	}
	return s.pass(c, c.Status == "DELETED", "RESTORING", "DISABLED", "STOPPED")
}

func (s *Server) enable(c *Cluster, _ params) reply {
	if s.options.Eager {
		return s.pass(c, c.Status == "DISABLED", "ENABLING", "ENABLED", "STARTED")
	}
	return s.pass(c, c.Status == "DISABLED", "ENABLING", "ENABLED", "STOPPED")
}

func (s *Server) disable(c *Cluster, _ params) reply {
	return s.pass(c, c.enabled() && c.settled(), "DISABLING", "DISABLED", "STOPPED")
}

func (s *Server) start(c *Cluster, _ params) reply {
	return s.pass(c, c.enabled() && c.TechStatus == "STOPPED", "STARTING", c.Status, "STARTED")
}

func (s *Server) stop(c *Cluster, _ params) reply {
	return s.pass(c, c.started(), "STOPPING", c.Status, "STOPPED")
}
