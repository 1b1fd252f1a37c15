package main

import (
	"fmt"

	"github.com/plan/plan/testdata/bench/specs"
)

// analyze checks that plan.json has at least so many flows.
func (b *bench) analyze(flows int) job {
	return b.checked(b.planCommand("analyze plan.json --format json"), func() error {
		found, err := printed[struct {
			Access []struct{} `json:"access"`
		}](b)
		if err == nil && len(found.Access) < flows {
			err = fmt.Errorf("found only %d flows", len(found.Access))
		}
		return err
	})
}

func (b *bench) analysis() error {
	n := b.sizes.last()
	for _, shape := range specs.Groups {
		heading("Analyse %d resources, %s", n, shape.Name)
		costs, err := alternate(min(b.rounds, 3),
			func() (sample, error) { return b.compileShape(shape, n) },
			b.analyze(n))
		if err != nil {
			return err
		}
		report("plan compile", costs[0])
		report("plan analyze", costs[1])
		nearFloor(costs[1], costs[0], "its compile to analyse the plan", noGoal)
	}
	return nil
}
