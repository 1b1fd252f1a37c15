// Package specs writes large specs, in the shapes that strain different parts of plan.
package specs

import (
	"fmt"
	"strings"
)

// A Shape is one way to write a spec.
type Shape struct {
	Name  string
	write func(n int, ref reference) string
}

// A reference spells the expression for a string of the resource with a key.
type reference func(key string) string

// Spec returns the stack "bench" with n resources; n is a multiple of 10.
func (s Shape) Spec(n int) string {
	return s.write(n, func(key string) string { return "resources." + key + ".#out.ipv4" }) + "stack: \"bench\"\n"
}

// Bare returns the spec with plain fields in place of #out, so that CUE alone can evaluate it.
func (s Shape) Bare(n int) string {
	return s.write(n, func(key string) string { return "resources." + key + ".source" }) + "stack: \"bench\"\n"
}

// The shapes that some rows name.
var (
	Flat          = Shape{"flat", flat}
	Comprehension = Shape{"comprehension", comprehension}
	Nested        = Shape{"nested", nested}
	Chain         = Shape{"chain", chain}
	FanIn         = Shape{"fan-in", fanIn}
)

// Instances lists the shapes that have only LXD instances.
var Instances = []Shape{Flat, Comprehension, Nested, Chain, FanIn, {"halves", halves}, {"connections", connections}}

const noPeer = `"none"`

// instance is the body of one realistic resource; number and peer are CUE expressions.
func instance(number any, peer string) string {
	return fmt.Sprintf(`{kind: "lxd.instance", source: "busybox", `+
		`config: {"limits.cpu": 2, "limits.memory": "256MiB", "user.number": %v, "user.peer": %s}, `+
		`devices: eth0: {type: "nic", nictype: "bridged", parent: "br0"}}`, number, peer)
}

func writtenOut(n int, peer func(i int) string) string {
	var spec strings.Builder
	spec.WriteString("resources: {\n")
	for i := range n {
		fmt.Fprintf(&spec, "\tr%d: %s\n", i, instance(i, peer(i)))
	}
	return spec.String() + "}\n"
}

func generated(n int) string {
	return fmt.Sprintf(`resources: {for i in list.Range(0, %d, 1) {"r\(i)": %s}}`, n, instance("i", noPeer))
}

func flat(n int, _ reference) string {
	return writtenOut(n, func(int) string { return noPeer })
}

func comprehension(n int, _ reference) string {
	return "import \"list\"\n" + generated(n) + "\n"
}

// nested is a template of ten instances, of which nine refer to the first.
func nested(n int, ref reference) string {
	return fmt.Sprintf(`import "list"
#Site: {
	kind: "stack"
	params: number: int
	resources: {
		r0: %s
		for i in list.Range(1, 10, 1) {"r\(i)": %s}
	}
}
resources: {for i in list.Range(0, %d, 1) {"s\(i)": #Site & {params: number: i}}}
`, instance("params.number", noPeer), instance("params.number", ref("r0")), n/10)
}

// chain has each instance refer to the one before.
func chain(n int, ref reference) string {
	return writtenOut(n, func(i int) string {
		if i == 0 {
			return noPeer
		}
		return ref(fmt.Sprint("r", i-1))
	})
}

// fanIn has one instance refer to all the others.
func fanIn(n int, ref reference) string {
	return writtenOut(n, func(i int) string {
		if i > 0 {
			return noPeer
		}
		var peers []string
		for peer := 1; peer < n; peer++ {
			peers = append(peers, `\(`+ref(fmt.Sprint("r", peer))+")")
		}
		return `"` + strings.Join(peers, ",") + `"`
	})
}

// halves is two stacks, one of which depends on the other.
func halves(n int, _ reference) string {
	return fmt.Sprintf(`import "list"
resources: first: {kind: "stack", %[1]s}
resources: second: {kind: "stack", dependsOn: ["first"], %[1]s}
`, generated(n/2))
}
