package analysis

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/canonical/lxd/shared/units"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
	"github.com/plan/plan/schema/openstack"
)

// counted holds how to count each kind that uses something.
var counted = map[string]func(*counter, *object) tally{
	clusterKind:              countCluster,
	lxd.ForwardKind:          countForward,
	lxd.InstanceKind:         countInstance,
	lxd.VolumeKind:           countLXDVolume,
	openstack.FloatingIPKind: countFloatingIP,
	openstack.ServerKind:     countServer,
	openstack.VolumeKind:     countCinderVolume,
}

// A counter counts the objects of one scene.
type counter struct {
	*scene
	layers map[*object]lxd.Layer
	// unknown holds each connection and reason for which something could not be counted.
	unknown map[[2]string]bool
}

func newCounter(s *scene, unknown map[[2]string]bool) *counter {
	return &counter{s, map[*object]lxd.Layer{}, unknown}
}

func number(value any) int64 {
	n, _ := value.(float64)
	return int64(n)
}

func countFloatingIP(*counter, *object) (t tally) {
	t.add(schema.PublicAddresses, 1, true)
	return t
}

func countCinderVolume(_ *counter, o *object) (t tally) {
	t.add(schema.Disk, number(o.Props["size"]), true)
	return t
}

// countServer leaves out the disk that comes with a flavor, as the quota does.
func countServer(c *counter, o *object) (t tally) {
	flavor := openstack.Server{Flavor: text(o, "flavor"), FlavorRAM: int(number(o.Props["flavorRAM"])), FlavorInclude: text(o, "flavorInclude")}.FlavorAsked()
	size, isKnown := c.context.Sizes[o.Connection][flavor]
	if !isKnown {
		c.unknown[[2]string{schema.ConnectionName(o.Connection, o.Kind), fmt.Sprintf("the size of the flavor %q has not been seen", flavor)}] = true
	}
	t.add(schema.Machines, 1, true)
	t.add(schema.CPUs, size.CPUs, isKnown)
	t.add(schema.Memory, size.Memory, isKnown)
	t.add(schema.Disk, number(o.Props["volumeSize"]), true)
	volumes, _ := o.Props["newVolumes"].([]any)
	for _, volume := range volumes {
		t.add(schema.Disk, number(schema.Path{"size"}.Lookup(volume)), true)
	}
	if o.Props["autoIP"] == true || !schema.Empty(o.Props["floatingIPPools"]) {
		t.add(schema.PublicAddresses, 1, true)
	}
	return t
}

func countForward(_ *counter, o *object) (t tally) {
	if isPublicAddress(text(o, "listenAddress")) {
		t.add(schema.PublicAddresses, 1, true)
	}
	return t
}

// addSize rounds up to whole units.
func (t *tally) addSize(what schema.Measure, text string) {
	unit := map[schema.Measure]int64{schema.Memory: 1 << 20, schema.Disk: 1 << 30}[what]
	bytes, err := units.ParseByteSizeString(text)
	t.add(what, (bytes+unit-1)/unit, err == nil && bytes > 0)
}

func countLXDVolume(_ *counter, o *object) (t tally) {
	t.addSize(schema.Disk, text(o, "config", "size"))
	return t
}

func countInstance(c *counter, o *object) (t tally) {
	sources := c.sourcesOf(o)
	layers := layersOf(sources, c.layers)
	isWhole := !slices.ContainsFunc(sources, func(source *object) bool { return source.gap != "" })
	orDefault := func(value, ofMachine string) string {
		if value == "" && isWhole && text(o, "type") == "virtual-machine" {
			return ofMachine
		}
		return value
	}
	cpus := orDefault(layers.Key(lxd.CPUKey), "1")
	count, err := strconv.Atoi(cpus)
	if pinned, unreadable := lxd.ParsePorts(cpus); err != nil && unreadable == nil { // a set of CPUs is written as one of ports is
		count = len(pinned)
	}
	t.add(schema.Machines, 1, true)
	t.add(schema.CPUs, int64(count), count > 0)
	t.addSize(schema.Memory, orDefault(layers.Key(lxd.MemoryKey), "1GiB"))
	t.addSize(schema.Disk, orDefault(layers.Root()["size"], "10GiB"))
	return t
}
