//go:build lab && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// A walkResource is the model of an instance or a bridge.
type walkResource struct {
	// serial says which it is, whatever its key and its name.
	serial int
	// moved says that it has the second of its two keys.
	moved bool
	name  string
	// server is "" for a bridge.
	server  string
	running bool
	// nic is the serial of an instance's bridge, and follows that of an instance that it depends on. 0 is none.
	nic, follows int
}

func (r walkResource) isBridge() bool { return r.server == "" }

func (r walkResource) key() string {
	if r.moved {
		return fmt.Sprint("moved", r.serial)
	}
	return fmt.Sprint("r", r.serial)
}

// A walkSpec is the model of a spec, in the order of the serials.
type walkSpec []walkResource

func (s walkSpec) find(serial int) (walkResource, bool) {
	i := slices.IndexFunc(s, func(r walkResource) bool { return r.serial == serial })
	if i < 0 {
		return walkResource{}, false
	}
	return s[i], true
}

func (s walkSpec) instances() walkSpec {
	return slices.DeleteFunc(slices.Clone(s), walkResource.isBridge)
}

func (s walkSpec) bridges() walkSpec {
	return slices.DeleteFunc(slices.Clone(s), func(r walkResource) bool { return !r.isBridge() })
}

func (s walkSpec) String() string {
	var parts []string
	for _, r := range s {
		part := r.key() + "=" + r.server + ":" + r.name
		if r.running {
			part += " running"
		}
		if bridge, found := s.find(r.nic); found {
			part += " on " + bridge.key()
		}
		if other, found := s.find(r.follows); found {
			part += " after " + other.key()
		}
		parts = append(parts, part)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// valid reports whether no name is taken twice, and the spec is small enough to be cheap.
func (s walkSpec) valid() bool {
	const mostInstances, mostBridges, mostRunning = 4, 2, 1
	names, running := map[[2]string]bool{}, 0
	for _, r := range s {
		names[[2]string{r.server, r.name}] = true
		if r.running {
			running++
		}
	}
	return len(names) == len(s) && len(s.instances()) <= mostInstances && len(s.bridges()) <= mostBridges && running <= mostRunning
}

// There are few names, so that one resource often takes what another has just had.
var (
	walkNames   = []string{"ash", "elm", "fir", "oak"}
	walkServers = []string{"a", "b"}
)

// A walkEdit changes a copy of a spec that is not empty. What it returns may be invalid, or the same as before.
type walkEdit func(*walk, walkSpec) walkSpec

var walkEdits = []walkEdit{
	(*walk).add, (*walk).add, (*walk).add, (*walk).remove,
	editOne(func(w *walk, _ walkSpec, r *walkResource) { r.name = pick(w, walkNames) }),
	editOne(func(_ *walk, _ walkSpec, r *walkResource) { r.moved = !r.moved }),
	editOne(func(w *walk, s walkSpec, r *walkResource) {
		if other := &s[w.random.IntN(len(s))]; other.isBridge() == r.isBridge() {
			r.name, other.name = other.name, r.name
		}
	}),
	editInstance(func(_ *walk, _ walkSpec, r *walkResource) { r.server = map[string]string{"a": "b", "b": "a"}[r.server] }),
	editInstance(func(w *walk, s walkSpec, r *walkResource) {
		r.nic = pick(w, append(s.bridges(), walkResource{})).serial
	}),
	editInstance(func(w *walk, _ walkSpec, r *walkResource) { r.running = w.oneIn(4) }),
}

func editOne(change func(*walk, walkSpec, *walkResource)) walkEdit {
	return func(w *walk, s walkSpec) walkSpec {
		change(w, s, &s[w.random.IntN(len(s))])
		return s
	}
}

func editInstance(change func(*walk, walkSpec, *walkResource)) walkEdit {
	return editOne(func(w *walk, s walkSpec, r *walkResource) {
		if !r.isBridge() {
			change(w, s, r)
		}
	})
}

func (w *walk) add(s walkSpec) walkSpec {
	w.serials++
	r := walkResource{serial: w.serials, name: pick(w, walkNames)}
	if !w.oneIn(3) {
		r.server, r.running = pick(w, walkServers), w.oneIn(6)
		r.nic = pick(w, append(s.bridges(), walkResource{})).serial
		if w.oneIn(3) {
			r.follows = pick(w, append(s.instances(), walkResource{})).serial
		}
	}
	return append(s, r)
}

func (w *walk) remove(s walkSpec) walkSpec {
	i := w.random.IntN(len(s))
	return slices.Delete(s, i, i+1)
}

// editedBy returns the spec after an edit, or as it was if that would make it invalid.
func (w *walk) editedBy(s walkSpec, edit walkEdit) walkSpec {
	if next := edit(w, slices.Clone(s)); next.valid() {
		return next
	}
	return s
}

// edited returns the spec after one to four edits.
func (w *walk) edited(s walkSpec) walkSpec {
	for edits := 1 + w.random.IntN(4); edits > 0; {
		edit := pick(w, walkEdits)
		if len(s) == 0 {
			edit = (*walk).add
		}
		if next := w.editedBy(s, edit); next.String() != s.String() {
			s, edits = next, edits-1
		}
	}
	return s
}

func (w *walk) network(bridge walkResource) string {
	return fmt.Sprintf("100.%d.%d", 64+w.episode%64, bridge.serial%256)
}

// source returns a spec as CUE. A resource has movedFrom if any spec of this step had it under its other key.
func (w *walk) source(s walkSpec) string {
	var out strings.Builder
	out.WriteString("stack: \"walk\"\nresources: {}\n")
	out.WriteString("connections: here: kind: \"host\"\n")
	for _, server := range walkServers {
		fmt.Fprintf(&out, "connections: %s: {kind: \"lxd\", remote: %[1]q, host: \"here\"}\n", server)
	}
	for _, r := range s {
		field := func(format string, args ...any) {
			fmt.Fprintf(&out, "resources: %s: %s\n", r.key(), fmt.Sprintf(format, args...))
		}
		if r.isBridge() {
			field(`{kind: "host.bridge", netns: "lab", name: %q, cidr: "%s.0/24"}`, w.bridgePrefix+r.name, w.network(r))
		} else {
			field(`{kind: "lxd.instance", connection: %q, name: %q, state: %q, source: "busybox", forceStop: true}`, r.server, r.name, r.state())
			field(`config: "user.serial": "%d"`, r.serial)
		}
		if bridge, found := s.find(r.nic); found {
			field(`devices: eth0: {type: "nic", nictype: "bridged", parent: resources.%s.#out.name}`, bridge.key())
		}
		if other, found := s.find(r.follows); found {
			field("dependsOn: [%q]", other.key())
		}
		for _, earlier := range w.specs {
			if was, found := earlier.find(r.serial); found && was.moved != r.moved {
				field("movedFrom: %q", was.key())
			}
		}
	}
	return out.String()
}

func (r walkResource) state() string {
	if r.running {
		return "running"
	}
	return "stopped"
}
