package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"cuelang.org/go/cue/cuecontext"

	"github.com/plan/plan/compiler"
)

// instance is the body of one realistic resource; number and peer are CUE expressions.
func instance(number, peer string) string {
	return `{kind: "lxd.instance", source: "busybox", ` +
		`config: {"limits.cpu": 2, "limits.memory": "256MiB", "user.number": ` + number + `, "user.peer": ` + peer + `}, ` +
		`devices: eth0: {type: "nic", nictype: "bridged", parent: "br0"}}`
}

// shapes write a spec of n resources; ref spells a reference to the address of one.
var shapes = []struct {
	name  string
	write func(n int, ref func(key string) string) string
}{
	{"flat", func(n int, _ func(string) string) string {
		return writtenOut(n, func(i int) string { return instance(fmt.Sprint(i), `"none"`) })
	}},
	{"comprehension", func(n int, _ func(string) string) string {
		return fmt.Sprintf("import \"list\"\nresources: {for i in list.Range(0, %d, 1) {\"r\\(i)\": %s}}\n", n, instance("i", `"none"`))
	}},
	{"nested", func(n int, ref func(string) string) string {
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
`, instance("params.number", `"none"`), instance("params.number", ref("r0")), n/10)
	}},
	{"chain", func(n int, ref func(string) string) string {
		return writtenOut(n, func(i int) string {
			if i == 0 {
				return instance("0", `"none"`)
			}
			return instance(fmt.Sprint(i), ref(fmt.Sprint("r", i-1)))
		})
	}},
	{"fan-in", func(n int, ref func(string) string) string {
		return writtenOut(n, func(i int) string {
			if i > 0 {
				return instance(fmt.Sprint(i), `"none"`)
			}
			var peers []string
			for peer := 1; peer < n; peer++ {
				peers = append(peers, `\(`+ref(fmt.Sprint("r", peer))+")")
			}
			return instance("0", `"`+strings.Join(peers, ",")+`"`)
		})
	}},
}

func writtenOut(n int, body func(int) string) string {
	var spec strings.Builder
	spec.WriteString("resources: {\n")
	for i := range n {
		fmt.Fprintf(&spec, "\tr%d: %s\n", i, body(i))
	}
	return spec.String() + "}\n"
}

// BenchmarkCompile measures each shape of spec beside its floor: CUE alone
// evaluating and exporting the same spec, with plain fields in place of #out.
func BenchmarkCompile(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d/plan", shape.name, n), func(b *testing.B) {
				spec := shape.write(n, func(key string) string { return "resources." + key + ".#out.ipv4" }) + `stack: "bench"`
				b.ReportAllocs()
				for b.Loop() {
					model, _, err := compiler.Compile([]string{"-"}, compiler.Options{Stdin: strings.NewReader(spec)})
					if err != nil || len(model.Resources) != n {
						b.Fatalf("want %d resources: %.500v", n, err)
					}
				}
			})
			b.Run(fmt.Sprintf("%s/%d/floor", shape.name, n), func(b *testing.B) {
				spec := shape.write(n, func(key string) string { return "resources." + key + ".source" })
				b.ReportAllocs()
				for b.Loop() {
					if _, err := cuecontext.New().CompileString(spec).MarshalJSON(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
