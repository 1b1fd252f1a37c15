package main

import (
	"fmt"
	"os"
	"slices"
)

const ruleCount = 20

// A verdict is what plan review prints.
type verdict struct {
	Findings []struct {
		Rule    string `json:"rule"`
		Address string `json:"address"`
	} `json:"findings"`
	Rules []struct {
		Matched int `json:"matched"`
	} `json:"rules"`
}

// A conftestResult is what conftest prints for one file.
type conftestResult struct {
	Failures []struct {
		Message string `json:"msg"`
	} `json:"failures"`
}

func (b *bench) reviewCommand() command {
	return command{args: []string{b.plan, "review", "plan.json", "--policy", "review/rules.cue", "--format", "json"}, status: 3}
}

// reviewByBaseline checks that the rules were applied to a plan of n resources.
func (b *bench) reviewByBaseline(n int) job {
	return b.checked(b.planCommand("review plan.json --policy builtin:baseline --format json"), func() error {
		verdict, err := printed[verdict](b)
		judged := 0
		for _, rule := range verdict.Rules {
			judged += rule.Matched
		}
		if err == nil && judged < n {
			err = fmt.Errorf("the rules judged only %d subjects", judged)
		}
		return err
	})
}

func (b *bench) review() error {
	n := b.sizes.last()
	heading("Review %d resources under %d rules", n, ruleCount)
	if _, err := b.run(b.plan, "compile", "review/spec.cue", "-t", fmt.Sprint("n=", n)); err != nil {
		return err
	}
	if err := b.keepPlan(); err != nil {
		return err
	}
	var ours []string
	readOurs := func() error {
		verdict, err := printed[verdict](b)
		if err != nil {
			return err
		}
		ours = nil
		broken := map[string]bool{}
		for _, finding := range verdict.Findings {
			ours, broken[finding.Rule] = append(ours, finding.Rule+" "+finding.Address), true
		}
		slices.Sort(ours)
		return expect("broken rules", len(broken), ruleCount)
	}
	compare := func() error {
		results, err := printed[[]conftestResult](b)
		if err != nil {
			return err
		}
		var theirs []string
		for _, result := range results {
			for _, failure := range result.Failures {
				theirs = append(theirs, failure.Message)
			}
		}
		if slices.Sort(theirs); !slices.Equal(ours, theirs) {
			return fmt.Errorf("found %q, and plan found %q", theirs, ours)
		}
		return nil
	}
	conftest := command{args: []string{"conftest", "test", "plan.json", "--policy", "review/rules.rego", "--output", "json"}, status: 1}
	costs, err := alternate(min(b.rounds, 3), b.checked(b.reviewCommand(), readOurs), b.checked(conftest, compare))
	if err != nil {
		return err
	}
	report("plan review", costs[0])
	report("conftest test", costs[1])
	aheadOf(costs[0], costs[1], "conftest", 1)
	return nil
}

// keepPlan saves the latest command's output as plan.json.
func (b *bench) keepPlan() error { return os.Rename(b.path(output), b.path("plan.json")) }
