package decortserver

import (
	"cmp"
	"net/http"
	"slices"
)

// What a spec can name. Other accounts, groups and catalog items are there to be refused.
const (
	AccountID   = 1
	AccountName = "acme"
	RGID        = 10
	RGName      = "prod"
	K8CIID      = 5
)

type object = map[string]any

type account struct {
	id           int
	name, status string
	forbidden    bool
}

var accounts = []account{
	{id: 4, name: "acme-labs", status: "CONFIRMED"},
	{id: 2, name: "rival", status: "CONFIRMED", forbidden: true},
	{id: 3, name: "closed", status: "DISABLED"},
	{id: AccountID, name: AccountName, status: "CONFIRMED"},
}

type resourceGroup struct {
	id, account  int
	name, status string
}

var resourceGroups = []resourceGroup{
	{8, AccountID, RGName, "MODELED"},
	{9, AccountID, RGName, "DESTROYED"},
	{11, AccountID, "staging", "CREATED"},
	{12, AccountID, "paused", "DISABLED"},
	{RGID, AccountID, RGName, "CREATED"},
	{20, 2, "theirs", "CREATED"},
	{40, 4, RGName, "CREATED"},
}

type catalogItem struct {
	id           int
	name, status string
	plugins      []string
}

var catalog = []catalogItem{
	{6, "k8s-1.26", "ENABLED", []string{"flannel"}},
	{7, "k8s-1.20", "DISABLED", []string{"flannel"}},
	{K8CIID, "k8s-1.28", "ENABLED", []string{"flannel", "calico", "weavenet"}},
}

func find[T any](items []T, match func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

func findAccount(id int) (account, *reply) {
	a, found := find(accounts, func(a account) bool { return a.id == id })
	if !found {
		return a, new(refuse(http.StatusNotFound, "no account %d", id))
	}
	if a.forbidden {
		return a, new(refuse(http.StatusForbidden, "no right to account %d", id))
	}
	return a, nil
}

func findResourceGroup(id int) (resourceGroup, account, *reply) {
	rg, found := find(resourceGroups, func(rg resourceGroup) bool { return rg.id == id })
	if !found {
		return rg, account{}, new(refuse(http.StatusNotFound, "no resource group %d", id))
	}
	owner, refusal := findAccount(rg.account)
	return rg, owner, refusal
}

// list answers with one page of items, in the shape that the options ask for.
func (s *Server) list(p params, items []object) reply {
	total := len(items)
	size := p.number("size", total)
	if s.options.PageSize > 0 && !s.options.BareLists {
		size = min(size, s.options.PageSize)
	}
	page := p.number("page", 0)
	if page > 0 && !s.options.PagesFromZero {
		page--
	}
	items = items[min(page*size, total):min((page+1)*size, total)]
	if s.options.BareLists {
		return value(items)
	}
	return value(object{"data": items, "entryCount": total})
}

func (a account) object() object {
	return object{"id": a.id, "name": a.name, "status": a.status, "acl": []object{}, "createdTime": 1700000000}
}

func (s *Server) listAccounts(p params) reply {
	var items []object
	for _, a := range accounts {
		if !a.forbidden {
			items = append(items, a.object())
		}
	}
	return s.list(p, items)
}

func (s *Server) listResourceGroups(p params) reply {
	a, refusal := findAccount(p.number("accountId", 0))
	if refusal != nil {
		return *refusal
	}
	var items []object
	for _, rg := range resourceGroups {
		if rg.account == a.id {
			items = append(items, object{"id": rg.id, "name": rg.name, "status": rg.status})
		}
	}
	return s.list(p, items)
}

func (s *Server) getResourceGroup(p params) reply {
	rg, owner, refusal := findResourceGroup(p.number("rgId", 0))
	if refusal != nil {
		return *refusal
	}
	return value(object{
		"id": rg.id, "name": rg.name, "status": rg.status, "accountId": owner.id, "accountName": owner.name,
		"lockStatus": "UNLOCKED", "def_net_id": -1, "def_net_type": "NONE", "secret": Marker,
	})
}

func (s *Server) listCatalog(p params) reply {
	var items []object
	for _, item := range catalog {
		if item.status == "ENABLED" || p.flag("includeDisabled", false) {
			items = append(items, object{"id": item.id, "name": item.name, "status": item.status, "networkPlugins": item.plugins})
		}
	}
	return s.list(p, items)
}

func (s *Server) getBalancer(p params) reply {
	c, found := find(s.clusters, func(c *Cluster) bool { return c.WithLB && c.balancerID() == p.number("lbId", 0) })
	if !found || c.gone() {
		return refuse(http.StatusNotFound, "no such balancer")
	}
	return value(object{
		"id": c.balancerID(), "extnetId": c.ExtnetID, "vinsId": c.VinsID, "HAmode": c.HALB,
		"primaryNode": object{"frontendIp": "192.0.2.10", "backendIp": "10.0.0.2"},
	})
}

// MissingNetwork is the one id that no network has.
const MissingNetwork = 404

func getNetwork(field string) func(*Server, params) reply {
	return func(_ *Server, p params) reply {
		if p.number(field, 0) == MissingNetwork {
			return refuse(http.StatusNotFound, "no such network")
		}
		return value(object{"id": p.number(field, 0), "name": "net", "status": "ENABLED"})
	}
}

// getConsumption answers for a resource group or for an account.
func (s *Server) getConsumption(p params) reply {
	cpus, ram := 0, 0
	for _, c := range s.clusters {
		rg, _, _ := findResourceGroup(c.RGID)
		if counts := rg.id == p.number("rgId", 0) || rg.account == p.number("accountId", 0); !counts || c.gone() {
			continue
		}
		for _, g := range append([]Group{c.Masters}, c.Workers...) {
			cpus, ram = cpus+len(g.Nodes)*g.CPU, ram+len(g.Nodes)*g.RAM
		}
	}
	limits := object{"CU_C": cmp.Or(s.options.GroupCPUs, -1), "CU_M": -1}
	if p.number("rgId", 0) == 0 {
		limits = object{"CU_C": -1, "CU_M": cmp.Or(s.options.AccountRAM, -1)}
	}
	return value(object{"consumed": object{"cpu": cpus, "ram": ram}, "reserved": object{"cpu": cpus, "ram": ram}, "resourceLimits": limits})
}
