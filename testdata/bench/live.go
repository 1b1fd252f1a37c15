package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// liveGrowth runs the commands that need a server. LXD itself takes longer for
// each profile the more it has, so the goal is for plan's CPU time.
func (b *bench) liveGrowth() error {
	var tenths sizes
	for _, n := range b.growthSizes {
		tenths = append(tenths, n/10)
	}
	onLab := func(arguments string, check func() error) job {
		c := b.planCommand(arguments)
		c.env = []string{"LXD_SOCKET=" + filepath.Join(lxdLabDir(), "a", "unix.socket")}
		return b.checked(c, check)
	}
	return b.grow("profiles on LXD", tenths, cpuClock, func(n int) []step {
		const spec = `import "list"
stack: "bench"
resources: {for i in list.Range(0, %d, 1) {"%s\(i)": {kind: "lxd.profile", config: "limits.cpu": 1}}}`
		apply := func() (sample, error) {
			if err := errors.Join(os.RemoveAll(b.path(".plan")), b.write("spec.cue", fmt.Sprintf(spec, n, prefix))); err != nil {
				return sample{}, err
			}
			return onLab("apply --yes spec.cue", b.mentions("Plan to apply"))()
		}
		return []step{
			{"apply", apply},
			{"compile --live", onLab("compile --live spec.cue", b.plans(n, 0))},
			{"check", onLab("check", b.mentions("bench"))},
			{"abandon", onLab("apply --yes --op abandon", b.mentions("Plan to abandon"))},
			{"import", onLab("import lxd --stack bench", b.says(`"`+prefix, n))},
			{"adopt", func() (sample, error) {
				if err := b.write("spec.cue", fmt.Sprintf(spec, n, prefix)+"\nadopt: true"); err != nil {
					return sample{}, err
				}
				return onLab("apply --yes spec.cue", b.mentions("adopt"))()
			}},
			{"destroy", onLab("apply --yes --op destroy", b.mentions("Plan to destroy"))},
			b.planStep("state prune", "state prune --keep 0", "Dropped 2 runs"),
		}
	})
}
