package openstack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plan/plan/planner/internal/rules"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// lastingAddresses returns the addresses that a server has after the plan, as far as its ports and floating addresses tell.
func lastingAddresses(r *rules.Request) map[string]string {
	want, ok := schema.DecodeOrReport[openstack.Server](r.Want.Props, r.Report)
	if !ok {
		return nil
	}
	known := firstAddresses(r, want)
	if len(want.FloatingIPs) > 0 && schema.Known(r.Want.Props["floatingIPs"]) {
		known["publicIP"] = slices.Min(want.FloatingIPs)
	}
	if r.Have == nil || r.Have.Unsure || awaitsAddress(r.Have) {
		return known
	}
	if r.Replacing && keepsAllocated(r.Have, r.Want) && hasOneFloating(r.Have) {
		known["publicIP"] = r.Have.Outputs["publicIP"]
	}
	isUnchanged := func(field string) bool { return schema.Equal(r.Have.Fields[field], r.Want.Props[field]) }
	keepsPorts := want.OnlyPorts() && isUnchanged("nics") && len(followPorts(r, want)) == 0
	keepsFloating := isUnchanged("floatingIPs") && isUnchanged("autoIP") && (known["publicIP"] != "" || !wantsAddress(want))
	if keepsPorts && keepsFloating {
		known["addresses"] = r.Have.Outputs["addresses"]
	}
	return known
}

// hasOneFloating reports whether a server's publicIP is its only floating address. Those come last in addresses, and it is the first of them.
func hasOneFloating(have *rules.Object) bool {
	return strings.HasSuffix(have.Outputs["addresses"], ","+have.Outputs["publicIP"])
}

// firstAddresses returns the outputs ipv4 and ipv6 where the first NIC gives them, and has them already.
func firstAddresses(r *rules.Request, want openstack.Server) map[string]string {
	known := map[string]string{}
	if len(want.NICs) == 0 {
		return known
	}
	if port, isManaged := usedPort(r, want.NICs[0]); isManaged {
		return schema.Amend(known, map[string]string{"ipv4": port.Outputs["ipv4"], "ipv6": port.Outputs["ipv6"]})
	}
	if r.Have == nil || r.Have.Unsure || r.Replacing && want.NICs[0].Port == "" {
		return known
	}
	w := rewire(r, r.Have.Fields["nics"], r.Want.Props["nics"])
	for _, output := range []string{"ipv4", "ipv6"} {
		value := r.Have.Outputs[output]
		isOfFirst := len(w.before) == 1 || addressesOf(r.Have)[0] == value
		if w.from[0] == 0 && isOfFirst && value != "" {
			known[output] = value
		}
	}
	return known
}

// keepsAllocated reports whether a server has an address that was allocated for it, and its replacement asks for the like.
func keepsAllocated(have *rules.Object, next *schema.Resource) bool {
	if !openstack.InheritsAddress(have.Recorded, next) {
		return false
	}
	mayHaveGotOne := have.Unsure && (have.Recorded.Props["autoIP"] == true || have.Recorded.Props["floatingIPPools"] != nil)
	id := cmp.Or(have.Facts[openstack.AllocatedFact], have.Facts[openstack.KeptAddressFact], have.Facts[openstack.InheritedFact])
	return id != "" || mayHaveGotOne
}

// floatingFate says what becomes of the addresses of a server that is deleted, or "" if it has none.
func floatingFate(r *rules.Request, recorded openstack.Server) string {
	allocated := r.Have.Facts[openstack.AllocatedFact]
	switch {
	case r.Replacing && keepsAllocated(r.Have, r.Other) && !awaitsAddress(r.Have):
		return openstack.HandedOn
	case r.Successor != nil && allocated != "" && slices.Contains([]string{r.Successor.Facts[openstack.InheritedFact], r.Successor.Facts[openstack.AllocatedFact]}, allocated):
		return openstack.HandedOn
	case r.Replacing && slices.Contains(schema.Texts(r.Other.Props, "floatingIPs"), r.Have.Outputs["publicIP"]) && hasOneFloating(r.Have):
		return openstack.HandedOn
	case len(recorded.FloatingIPs) > 0:
		return openstack.Kept
	case wantsAddress(recorded):
		return "those allocated for it are released"
	}
	return ""
}

// inheritAddress has a replacement's floating step take the old server's address.
func inheritAddress(r *rules.Request, steps []rules.Step) []rules.Step {
	i := slices.IndexFunc(steps, isFloatingStep)
	if i < 0 || !r.Replacing || r.Predecessor == nil || !keepsAllocated(r.Predecessor, r.Want) {
		return steps
	}
	steps[i].Details = map[string]string{openstack.AddressDetail: openstack.Inherited}
	if !r.Want.CreateBeforeDelete && !awaitsAddress(r.Predecessor) {
		return steps
	}
	id := cmp.Or(r.Predecessor.Facts[openstack.InheritedFact], r.Predecessor.Facts[openstack.AllocatedFact])
	steps[0].Details = schema.Amend(steps[0].Details, map[string]string{openstack.InheritedFact: id})
	return moveWhenReady(r, steps)
}

func isFloatingStep(step rules.Step) bool { return step.Part == "floatingIPs" }

// awaitsAddress reports whether a server is a replacement that has yet to get the address of the old one.
func awaitsAddress(have *rules.Object) bool {
	id := have.Facts[openstack.InheritedFact]
	return id != "" && id != have.Facts[openstack.AllocatedFact]
}

// moveWhenReady makes the floating step one that takes the traffic of an old server, and so has it wait for the probe.
func moveWhenReady(r *rules.Request, steps []rules.Step) []rules.Step {
	i := slices.IndexFunc(steps, isFloatingStep)
	if i < 0 {
		return steps
	}
	steps[i].Impact, steps[i].Details = schema.Disruptive, map[string]string{openstack.AddressDetail: openstack.Inherited}
	probe := r.Want.Props[schema.ReadyField]
	if probe == nil || r.Want.State != openstack.Running {
		return steps
	}
	first := []rules.Step{{Verb: schema.Wait, Part: schema.ReadyField, Impact: schema.Safe, Reason: "until it is ready for the old server's address"}}
	if dials := (schema.Path{"console"}).Lookup(probe) == nil; dials {
		first = slices.Insert(first, 0, rules.Step{Verb: openstack.Attach, Part: openstack.ProbePart, Impact: schema.Safe, Reason: "its probe needs an address until then"})
	}
	return slices.Insert(steps, i, first...)
}

// recallAddress has an old server take back the address that its replacement may have got before the run failed.
func recallAddress(r *rules.Request, want openstack.Server, steps []rules.Step) []rules.Step {
	mayHaveLent := r.ComesBack && r.Have.Facts[openstack.AllocatedFact] != ""
	if !mayHaveLent || !wantsAddress(want) || slices.ContainsFunc(steps, isFloatingStep) {
		return steps
	}
	step := floatingStep(want, wantedFloating(r))
	step.Conditional, step.Reason = true, "its replacement may have its address"
	if r.Have.Outputs["publicIP"] != "" {
		step.Unsettles = nil
	}
	return append(steps, step)
}

// floatingAgain puts back the addresses that went with a NIC. As a NIC's step may be cut short, it assumes nothing.
func floatingAgain(r *rules.Request, want openstack.Server, nics schema.Change, steps []rules.Step) []rules.Step {
	if !r.HasLetGo && !rewire(r, nics.From, nics.To).removes() {
		return steps
	}
	i := slices.IndexFunc(steps, isFloatingStep)
	if i < 0 && wantsAddress(want) {
		i, steps = len(steps), append(steps, floatingStep(want, wantedFloating(r)))
		steps[i].Reason, steps[i].Unsettles = "its address may have gone with a NIC", nil
	}
	if i >= 0 {
		steps[i].Conditional = true
	}
	return steps
}

// wantedFloating returns the changes that give a server without addresses those that it asks for.
func wantedFloating(r *rules.Request) (changes []schema.Change) {
	for _, field := range floatingFields {
		if value := r.Want.Props[field]; value != nil {
			changes = append(changes, schema.Change{Path: schema.Path{field}, To: value})
		}
	}
	return changes
}

// unaskedAddress returns the public address of a server whose spec asks for none.
func unaskedAddress(have *rules.Object) schema.Props {
	asksForOne := have.Fields["autoIP"] == true || !schema.Empty(have.Fields["floatingIPs"]) || !schema.Empty(have.Fields["floatingIPPools"])
	if address := have.Outputs["publicIP"]; address != "" && !asksForOne {
		return schema.Props{openstack.FloatingField: true}
	}
	return nil
}
