package decort

import (
	"context"
	"fmt"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// changeState makes the one call of a transition, if the cluster is where that starts.
func (a *actor) changeState(ctx context.Context) error {
	verb, goal := a.Action.Verb, a.Action.Reaches()
	if a.Action.Details[decort.OnlyForDetail] != "" && a.now.groups.Match(a.want.Workers) {
		return nil
	}
	// The states in order: a call that raises the cluster is not needed from above its goal, nor the reverse.
	level := map[string]int{decort.Deleted: 1, decort.Disabled: 2, decort.Stopped: 3, decort.Running: 4}
	lowers := verb == schema.Stop || verb == decort.Disable
	reached := func() bool {
		at := level[a.now.Status]
		if lowers {
			return at != 0 && at <= level[goal] && a.now.cluster.live()
		}
		return at != 0 && at >= level[goal]
	}
	if !reached() {
		at := level[a.now.Status]
		canStart := at == level[goal]-1
		if lowers {
			canStart = at >= level[goal]
		}
		if !canStart {
			return fmt.Errorf("%s, which %s does not start from\ncompile again with --live", a.now.cluster, verb)
		}
		if err := a.transit(ctx, verb); err != nil {
			return err
		}
		if !reached() {
			return fmt.Errorf("DECORT accepted k8s/%s, and %s", verb, a.now.cluster)
		}
	}
	if err := a.describe(ctx, "", a.now.cluster.description().Text, ""); err != nil {
		return err
	}
	// Restoring may also enable, and enabling may also start: what goes past the wanted state is taken back.
	if !lowers && a.now.Status != goal && a.Want != nil && a.Want.State == goal {
		return a.transit(ctx, map[string]schema.Verb{decort.Disabled: decort.Disable, decort.Stopped: schema.Stop}[goal])
	}
	return nil
}

func (a *actor) transit(ctx context.Context, verb schema.Verb) error {
	if err := a.change(ctx, a.on(string(verb), nil)); err != nil || a.now.Exists {
		return err
	}
	return fmt.Errorf("the cluster was removed during k8s/%s", verb)
}
