package policy

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// twentyRules are of the forms that policies use most. The plan passes them all, so each looks at everything.
func twentyRules() string {
	var rules strings.Builder
	for i, rule := range []string{
		`each: "resource", where: kind: "lxd.instance", forbid: config: "security.privileged": "true"`,
		`each: "resource", where: kind: "lxd.instance", require: config: "limits.cpu": <=4`,
		`each: "resource", require: name: =~"^app[0-9]+$"`,
		`each: "resource", forbid: config: [=~"^raw\\."]: _`,
		`each: "action", forbid: {impact: "destructive"} | {verb: "restart"}`,
	} {
		for j := range 4 {
			fmt.Fprintf(&rules, "rules: r%d%d: {message: \"m\", %s}\n", i, j, rule)
		}
	}
	return rules.String()
}

func BenchmarkReview(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		plan := planOf(b, manyInstances(size, `"limits.cpu": 2, "limits.memory": "1GiB", "user.team": "shop"`))
		for _, policy := range []struct{ name, rules string }{
			{"20 rules", twentyRules()},
			{"baseline", Baseline},
			{"free form", `plan: _, rules: r: {message: "m", violations: [for a, r in plan.resources if r.config."user.team" != "shop" {address: a}]}`},
		} {
			b.Run(fmt.Sprintf("%s/%d", policy.name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					verdict := verdictOf(b, load(b, policy.rules), plan)
					if err := verdict.Write(io.Discard, "text"); err != nil || verdict.Denied {
						b.Fatal(err, outline(verdict))
					}
				}
			})
		}
	}
}
