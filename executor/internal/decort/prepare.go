package decort

import (
	"cmp"
	"context"
	"fmt"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// Prepare implements [driver.Preparer].
func (s *session) Prepare(ctx context.Context, steps []*driver.Step) []error {
	errs := make([]error, len(steps))
	var catalog []catalogItem
	for i, step := range steps {
		c, exists := s.cloudFor(&step.Target), step.Observed.Exists
		switch verb := step.Action.Verb; {
		case verb == schema.Adopt:
			errs[i] = driver.CheckAdoption(step)
		case verb == decort.AddGroup && exists:
			have, errHave := decort.WorkersOf(step.Observed.Fields)
			want, errWant := decort.WorkersOf(step.Want.Props)
			errs[i] = cmp.Or(errHave, errWant, needsNoReplacement(step.Action, have, want))
		case verb == schema.Create && !exists:
			if catalog == nil {
				catalog, errs[i] = c.catalog(ctx)
			}
			want, err := schema.DecodeAs[decort.Cluster](step.Want.Props)
			errs[i] = cmp.Or(errs[i], err)
			if errs[i] == nil {
				_, _, errs[i] = c.resolve(ctx, want, catalog)
			}
		}
	}
	return errs
}

// resolve looks up what a create call needs.
func (c cloud) resolve(ctx context.Context, want decort.Cluster, catalog []catalogItem) (rgID int, plugin string, err error) {
	plugin, err = pluginName(catalog, want)
	if err != nil || !placeOf(want).known() {
		return 0, plugin, err
	}
	rg, err := c.resourceGroup(ctx, placeOf(want))
	if err == nil && rg.Status != "CREATED" && rg.Status != "ENABLED" {
		err = fmt.Errorf("resource group %d, %q, is %s and takes no new cluster", rg.ID, rg.Name, rg.Status)
	}
	return rg.ID, plugin, err
}

func creatable(want *schema.Resource, props decort.Cluster) error {
	var problems schema.Problems
	if decort.CheckCreate(want, props, schema.Report{Problems: &problems}); len(problems) > 0 {
		return problems[0]
	}
	return nil
}

// needsNoReplacement fails if a group that was to be added is there in a form that the plan does not mend.
func needsNoReplacement(action *schema.Action, observed, wanted decort.Groups) error {
	have, want := observed.Get(action.Part), wanted.Get(action.Part)
	if have == nil || want == nil || action.Details[decort.ReplacesDetail] != "" {
		return nil
	}
	for _, change := range have.Rebuilds(*want) {
		if schema.Known(change.To) {
			return fmt.Errorf("%s differs, which takes a new group, and this plan lists none\ncompile again with --live", change.Path)
		}
	}
	return nil
}
