package openstack

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
)

// A quota is a limit of one service, by the name that its API has for it. Without a service, it has its own words.
type quota struct {
	of         *service
	name, hint string
}

func (s *session) novaQuota(name string) quota    { return quota{of: s.servers.service, name: name} }
func (s *session) cinderQuota(name string) quota  { return quota{of: s.volumes.service, name: name} }
func (s *session) neutronQuota(name string) quota { return quota{of: s.networks.service, name: name} }

// A room is a limit, which is negative for none, with what counts against it now.
type room struct {
	Limit int `json:"limit"`
	// Neutron says "used" where the others say "in_use".
	Used     int `json:"used"`
	InUse    int `json:"in_use"`
	Reserved int `json:"reserved"`
}

func (r room) taken() int64 { return int64(r.Used + r.InUse + r.Reserved) }

// A use is an amount that a step takes or, if it is negative, frees.
type use struct {
	step   *driver.Step
	quota  quota
	amount int
}

// A ledger gathers a run's uses, so that only the quotas which it takes from are read.
type ledger struct {
	uses []use
	// rooms holds the limits whose use no service counts for us.
	rooms map[quota]room
}

func (l *ledger) take(step *driver.Step, q quota, n int) {
	if n != 0 {
		l.uses = append(l.uses, use{step, q, n})
	}
}

func (l *ledger) free(step *driver.Step, q quota, n int) { l.take(step, q, -n) }

func (l *ledger) hasRoom(q quota) bool {
	_, has := l.rooms[q]
	return has
}

// setRoom gives a limit that each of some objects, by their ids, counts against until it is deleted.
func (f *forecast) setRoom(q quota, limit int, holders []string) {
	f.rooms[q] = room{Limit: limit, Used: len(holders)}
	for _, id := range holders {
		if deletion := f.ends[existence(id)]; deletion != nil {
			f.free(deletion, q, 1)
		}
	}
}

// readQuotas reads all of a service's quotas for the project.
func (s *session) readQuotas(ctx context.Context, of *service) (map[string]room, error) {
	path, key := "os-quota-sets/"+s.project+"/detail", "quota_set"
	switch of {
	case s.volumes.service:
		path = "os-quota-sets/" + s.project + "?usage=true"
	case s.networks.service:
		path, key = "quotas/"+s.project+"/details", "quota"
	}
	body, err := of.send(ctx, request{method: http.MethodGet, path: path})
	if err != nil {
		return nil, err
	}
	members, err := unwrap[map[string]jsontext.Value](of, body, key)
	rooms := map[string]room{}
	for name, member := range members {
		r := room{Limit: -1}
		if json.Unmarshal(member, &r) == nil { // one member is the project's id
			rooms[name] = r
		}
	}
	return rooms, err
}

// quotasOf returns none if they cannot be read.
func (f *forecast) quotasOf(step *driver.Step, s *service) map[string]room {
	rooms, _ := tryToRead(f, step, s.name+"'s quota", func(ctx context.Context) (map[string]room, error) { return f.readQuotas(ctx, s) })
	return rooms
}

// roomIn reports false if there is no limit, or none that can be read.
func (f *forecast) roomIn(step *driver.Step, q quota) (room, bool) {
	r, known := f.rooms[q]
	if q.of != nil {
		r, known = f.quotasOf(step, q.of)[q.name]
	}
	return r, known && r.Limit >= 0
}

func (f *forecast) limit(step *driver.Step, q quota) (int, bool) {
	r, limited := f.roomIn(step, q)
	return r.Limit, limited
}

// limitsVolumeTypes reports whether any volume type has a quota of its own.
func (f *forecast) limitsVolumeTypes(step *driver.Step) bool {
	for name, r := range f.quotasOf(step, f.volumes.service) {
		isOfType := strings.HasPrefix(name, "volumes_") || strings.HasPrefix(name, "gigabytes_")
		if isOfType && r.Limit >= 0 {
			return true
		}
	}
	return false
}

// declareUse hands the run's uses to the core, which works out the peak of each quota.
func (f *forecast) declareUse() {
	takers := map[quota]*driver.Step{}
	for _, u := range f.uses {
		if u.amount > 0 && takers[u.quota] == nil {
			takers[u.quota] = u.step
		}
	}
	for _, u := range f.uses {
		if takers[u.quota] == nil {
			continue
		}
		r, limited := f.roomIn(takers[u.quota], u.quota)
		if !limited {
			continue
		}
		declared := driver.Quota{Name: u.quota.name, Limit: int64(r.Limit), Used: r.taken(), Hint: u.quota.hint}
		if u.quota.of != nil {
			declared.Name, declared.Hint = u.quota.of.name+"'s quota of "+u.quota.name, raiseQuota
		}
		u.step.Use(declared, int64(u.amount))
	}
}

const raiseQuota = "free some, or have the quota raised"
