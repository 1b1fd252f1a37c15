package executor

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
	"github.com/plan/plan/schema/lxd"
	"github.com/plan/plan/schema/openstack"
)

// A behaviour is what a world knows of one kind. A kind with none has no run state, and is whole once created.
type behaviour struct {
	// born is the run state after a create.
	born string
	// from lists the run states that a verb is taken in.
	from map[schema.Verb][]string
	// created takes from a new object what only later actions give it.
	created func(*machine)
	outputs func(*machine) map[string]string
}

var behaviours = map[string]behaviour{
	lxd.InstanceKind: {
		born: "stopped",
		from: map[schema.Verb][]string{
			schema.Start: {"stopped"}, schema.Stop: {"running", "frozen"}, schema.Freeze: {"running"}, schema.Unfreeze: {"frozen"},
			schema.Restart: {"running"}, schema.Wait: {"running"}, schema.Delete: {"stopped"}, "rename": {"stopped"},
		},
		outputs: func(m *machine) map[string]string {
			if m.status != "running" {
				return nil
			}
			return map[string]string{"ipv4": "ip-" + m.id}
		},
	},
	openstack.ServerKind: {
		born: "running",
		from: map[schema.Verb][]string{
			schema.Start: {"stopped"}, schema.Stop: {"running"}, openstack.Suspend: {"running"}, openstack.Resume: {"suspended"},
			openstack.Resize: {"running", "stopped"},
		},
		created: func(m *machine) { m.fields["autoIP"] = false },
	},
	decort.ClusterKind: {
		born:    "running",
		from:    map[schema.Verb][]string{schema.Start: {"stopped"}, schema.Stop: {"running"}},
		created: func(m *machine) { m.fields["workers"] = schema.ValueOf(workersOf(m.fields)[:1]) },
		outputs: func(m *machine) map[string]string {
			var groups []decort.GroupOutput
			for i, g := range workersOf(m.fields) {
				groups = append(groups, decort.GroupOutput{ID: i + 1, Name: g.Name, Count: g.Count, CPU: g.CPU, RAM: g.RAM, Disk: g.Disk})
			}
			text, _ := json.Marshal(groups)
			return map[string]string{"workers": string(text)}
		},
	},
}

// changeGroup carries out an action on one worker group. Like the driver, it passes over one that has nothing to do.
func changeGroup(m *machine, step *driver.Step) error {
	verb, name, replaces := step.Action.Verb, step.Action.Part, step.Action.Details[decort.ReplacesDetail]
	groups := workersOf(m.fields)
	have, want := groups.Get(name), workersOf(step.Resource().Props).Get(cmp.Or(replaces, name))
	outdated := func() bool { return groups.Get(want.Name) != nil && len(groups.Get(want.Name).Rebuilds(*want)) > 0 }
	switch {
	case verb == decort.RemoveGroup && have != nil && (replaces == "" || outdated()):
		groups = slices.DeleteFunc(groups, func(g decort.Group) bool { return g.Name == name })
	case verb == decort.AddGroup && have == nil && (name == want.Name || outdated()):
		groups = append(groups, *want)
		groups[len(groups)-1].Name = name
	case verb == decort.RemoveGroup || verb == decort.AddGroup:
		return nil
	case have == nil:
		return fmt.Errorf("%s of the group %s, which is not there", verb, name)
	case verb == decort.Grow && have.Count < want.Count || verb == decort.Shrink && have.Count > want.Count:
		have.Count = want.Count
	default:
		return nil
	}
	if m.status != "running" || len(groups) == 0 {
		return fmt.Errorf("%s leaves %d groups in a cluster that is %s", verb, len(groups), m.status)
	}
	m.fields = schema.Path{"workers"}.With(m.fields, schema.ValueOf(groups))
	return nil
}

func workersOf(fields schema.Props) decort.Groups {
	groups, err := decort.WorkersOf(fields)
	if err != nil {
		panic(err)
	}
	return groups
}

// noteRunState remembers, as LXD's driver does, the run state of a machine that stops only for the sake of another step.
func noteRunState(step *driver.Step) error {
	if step.Action.Details[lxd.UntilDetail] == "" || step.Resource().State != schema.Present {
		return nil
	}
	return step.Note(map[string]string{lxd.RestoreFact: step.Observed.Status})
}
