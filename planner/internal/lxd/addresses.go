package lxd

import (
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// addressOptions holds the option of a NIC that fixes each output.
var addressOptions = map[string]string{"ipv4": lxd.IPv4Key, "ipv6": lxd.IPv6Key}

// nicOutputs are the outputs that a running instance has from a NIC.
var nicOutputs = []string{"ipv4", "ipv6", "mac"}

// A nicChange is what a plan does to the NIC that gives an instance its address.
type nicChange struct {
	name string
	// replugged says that the guest gets another interface in its place, and gone that it is left with none.
	replugged, gone bool
	// readdressed says that the addresses may change.
	readdressed bool
}

func nicChangeOf(machine lxd.Machine, c course) nicChange {
	before, _ := c.now.NICs()
	after, areAll := c.after.NICs()
	change := nicChange{name: accessNIC(c.after), gone: len(before) > 0 && len(after) == 0 && areAll, readdressed: c.now.Key(lxd.AccessKey) != c.after.Key(lxd.AccessKey)}
	for name, old := range before {
		nic := after[name]
		replugged := machine.Replugs(old, nic)
		change.replugged = change.replugged || replugged && name == accessNIC(c.now) && len(after) > 0
		change.readdressed = change.readdressed || replugged || old[lxd.IPv4Key] != nic[lxd.IPv4Key] || old[lxd.IPv6Key] != nic[lxd.IPv6Key]
	}
	return change
}

// accessNIC returns the name of the device that gives the outputs.
func accessNIC(layers lxd.Layers) string {
	nics, _ := layers.NICs()
	names := schema.SortedKeys(nics)
	if chosen := layers.Key(lxd.AccessKey); chosen != "" {
		if i := slices.IndexFunc(names, func(name string) bool { return nics[name]["name"] == chosen }); i >= 0 {
			return names[i]
		}
		return chosen
	}
	if nics["eth0"] == nil && len(names) > 0 {
		return names[0]
	}
	return "eth0"
}

// lacksFixed reports whether the guest has yet to ask for the fixed address behind an output, which it is sure to do only at a start.
func (s *sequence) lacksFixed(output string) bool {
	return slices.Contains(s.backlog.settings, schema.Path{"devices", s.nic.name, addressOptions[output]}.String())
}

// awaitsAddress reports whether anything waits for the instance to have an address.
func (s *sequence) awaitsAddress() bool {
	asked := s.text("waitFor")
	referenced := slices.ContainsFunc(nicOutputs, func(output string) bool { return slices.Contains(s.Referenced, output) })
	return asked != lxd.NoWait && (asked != "" || referenced)
}

// boots reports whether the steps so far boot the instance even if it is running now.
func (s *sequence) boots() bool {
	return slices.ContainsFunc(s.steps, func(step rules.Step) bool {
		return step.Verb == schema.Restart || step.Verb == schema.Start && (!step.Conditional || s.paused)
	})
}

// wait adds the wait for the addresses that are asked for or referred to, if they are yet to come or may have changed.
func (s *sequence) wait() {
	asked := s.text("waitFor")
	if asked == lxd.NoWait {
		return
	}
	if !s.may(lxd.Running) {
		for _, output := range s.Awaits(nicOutputs...) {
			s.Report.Warn(schema.Path{"state"}, "its "+output+" is referred to, but only a running instance has one", `set state: "running"`)
		}
		return
	}
	if s.nic.gone && s.awaitsAddress() {
		s.Report.Warn(nil, "is left with no NIC, and so with no address to wait for", "")
		return
	}
	step := rules.Step{
		Verb: schema.Wait, Impact: schema.Safe, Reason: "until it has an address", From: []string{lxd.Running}, Conditional: !s.surely(lxd.Running),
	}
	known := func(output string) bool { return s.Have != nil && s.Have.Outputs[output] != "" }
	var awaited []string
	mayLackAddress := s.started || s.readdressed || !known("ipv4") && !known("ipv6")
	for _, output := range nicOutputs {
		referenced, moved := slices.Contains(s.Referenced, output), !known(output) || s.readdressed
		switch pending := s.lacksFixed(output) && !s.boots(); {
		case pending && s.started:
			step.After, step.Conditional = schema.Start, true
		case pending:
			if referenced && !known(output) {
				s.Report.Error(nil, "its "+output+" is referred to, and it gets its fixed address only at its next start", "compile with --restart, or change its restartOn")
			}
			mayLackAddress = false
			continue
		}
		if (referenced || asked == output) && (moved || s.started) {
			awaited = append(awaited, output)
		}
		if referenced && moved {
			step.Unsettles = append(step.Unsettles, output)
		}
	}
	if asked == lxd.AnyAddress && len(awaited) == 0 && mayLackAddress {
		awaited = []string{lxd.AnyAddress}
	}
	if len(awaited) > 0 {
		step.Details = map[string]string{lxd.WaitDetail: strings.Join(awaited, ",")}
		s.steps = append(s.steps, step)
	}
}
