package main

import (
	"fmt"

	"github.com/plan/plan/testdata/bench/specs"
)

// large compiles the most resources that a spec may have by default, all in one struct, in turns with a tenth of them.
func (b *bench) large() error {
	const few, many = 10_000, 100_000
	for _, shape := range []specs.Shape{specs.Flat, specs.Chain, specs.FanIn, specs.Comprehension} {
		heading("Compile ten times the resources, %s", shape.Name)
		compile := func(n int) job { return func() (sample, error) { return b.compileShape(shape, n) } }
		costs, err := alternate(min(b.rounds, 3), compile(few), compile(many))
		if err != nil {
			return err
		}
		report(fmt.Sprint(few, " resources"), costs[0])
		report(fmt.Sprint(many, " resources"), costs[1])
		nearFloor(costs[1], costs[0], "a tenth of them", timeSlack*many/few)
	}
	return nil
}
