package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/plan/plan/testdata/bench/specs"
)

// everyInstance is a policy that finds something at each.
const everyInstance = `rules: "no-instance": {each: "resource", forbid: kind: "lxd.instance", message: "ask for a waiver"}`

// waivers has as many findings as resources, and one waiver for each.
func (b *bench) waivers() error {
	if err := b.write("rules.cue", everyInstance); err != nil {
		return err
	}
	return b.grow("waivers and findings", b.growthSizes, wallClock, func(n int) []step {
		review := func(format, address string) job {
			return func() (sample, error) {
				var waivers strings.Builder
				for i := range n {
					fmt.Fprintf(&waivers, "\t{rule: \"no-instance\", address: %q, reason: \"known\", expires: \"2999-01-01\"},\n", fmt.Sprintf(address, i/10, i%10))
				}
				if err := b.write("waivers.cue", "waivers: [\n"+waivers.String()+"]\n"); err != nil {
					return sample{}, err
				}
				// The plan passes only if every finding is waived, and the step before these has counted them.
				return b.planStep("", "review plan.json --policy rules.cue --waivers waivers.cue --format "+format, "no-instance").job()
			}
		}
		return []step{
			{"compile", func() (sample, error) { return b.compileShape(specs.Nested, n) }},
			{"no waivers", b.denyEach(n)},
			{"exact", review("json", "s%d/r%d")},
			{"patterns", review("json", "s%d/**r%d")},
			{"text", review("text", "s%d/r%d")},
			{"markdown", review("markdown", "s%d/r%d")},
			{"sarif", review("sarif", "s%d/r%d")},
			{"junit", review("junit", "s%d/r%d")},
		}
	})
}

func (b *bench) denyEach(n int) job {
	review := b.planCommand("review plan.json --policy rules.cue --format json")
	review.status = 3
	return b.checked(review, func() error {
		verdict, err := printed[verdict](b)
		return errors.Join(err, expect("findings", len(verdict.Findings), n))
	})
}
