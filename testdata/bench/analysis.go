package main

import (
	"fmt"

	"github.com/plan/plan/testdata/bench/specs"
)

func (b *bench) analysis() error {
	n := b.sizes.last()
	reachesEach := func() error {
		found, err := printed[struct {
			Access []struct{} `json:"access"`
		}](b)
		if err == nil && len(found.Access) < n {
			err = fmt.Errorf("found only %d flows", len(found.Access))
		}
		return err
	}
	for _, shape := range specs.Groups {
		heading("Analyse %d resources, %s", n, shape.Name)
		costs, err := alternate(min(b.rounds, 3),
			func() (sample, error) { return b.compileShape(shape, n) },
			b.checked(b.planCommand("analyze plan.json --format json"), reachesEach))
		if err != nil {
			return err
		}
		report("plan compile", costs[0])
		report("plan analyze", costs[1])
		nearFloor(costs[1], costs[0], "its compile to analyse the plan", noGoal)
	}
	return nil
}
