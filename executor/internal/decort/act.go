package decort

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// An actor carries out one step. Each of its ways starts from a fresh observation, and does only what is still to do.
type actor struct {
	cloud
	*driver.Step
	want decort.Cluster
	// id is the cluster's once it is known, which can be before the record has it.
	id  string
	now view
	// repeating says that an earlier call left no trace, and so is made again.
	repeating bool
}

// Act implements [driver.Session].
func (s *session) Act(ctx context.Context, step *driver.Step) (driver.Observation, error) {
	target, err := decodeTarget(&step.Target)
	if err != nil {
		return driver.Observation{}, err
	}
	a := &actor{cloud: s.cloudFor(&step.Target), Step: step, want: target.Current()}
	if step.Observed.Exists && step.Action.Verb != schema.Create {
		a.id = step.Observed.ID
	}
	if err := a.finishPending(ctx, target.pending); err != nil {
		return driver.Observation{}, err
	}
	if err := a.settle(ctx); err != nil {
		return driver.Observation{}, err
	}
	if err := a.act(ctx); err != nil {
		return driver.Observation{}, err
	}
	a.trustUnreadUserData()
	return a.now.Observation, nil
}

// trustUnreadUserData reports the user data that the step has sent, and says so, where the platform does not show any.
func (a *actor) trustUnreadUserData() {
	name := a.Action.Part
	observed, want := a.now.groups.Get(name), a.want.Workers.Get(name)
	sent := a.Action.Verb == schema.Update || a.Action.Verb == decort.AddGroup
	if !sent || observed == nil || want == nil {
		return
	}
	isShown := a.now.cluster.group(name).userData != nil
	if isShown || schema.Equal(observed.UserData, want.UserData) {
		return
	}
	a.Warn(fmt.Sprintf("DECORT accepted the userData of %s, and does not show whether it took", name))
	observed.UserData = want.UserData
	a.now.Fields["workers"] = schema.ValueOf(a.now.groups)
}

func (a *actor) act(ctx context.Context) error {
	switch verb := a.Action.Verb; {
	case verb == schema.Create:
		return a.create(ctx)
	case verb == schema.Delete:
		return a.delete(ctx)
	case verb == schema.Forget:
		return a.forget(ctx)
	case !a.now.Exists:
		return errors.New("the cluster is gone\ncompile again with --live")
	case verb == schema.Wait:
		return nil
	case verb == schema.Adopt:
		return a.adopt(ctx)
	case a.Action.Reaches() != "":
		return a.changeState(ctx)
	case verb == schema.Update && a.Action.Part == "":
		return a.update(ctx)
	}
	return a.changeWorkers(ctx)
}

func (a *actor) refresh(ctx context.Context) error {
	target := a.Target
	target.ID = cmp.Or(a.id, target.ID)
	switch a.Action.Verb {
	case schema.Delete: // the action says whether the recycle bin is far enough
		gone := *target.Resource()
		gone.State, gone.Props = schema.Absent, schema.Overlay(gone.Props, schema.Props{"permanent": a.permanent()})
		target.Want = &gone
	case schema.Forget: // a cluster in the recycle bin is still marked
		kept := *target.Resource()
		kept.State, target.Want = schema.Present, &kept
	}
	now, err := a.observe(ctx, &target)
	if err != nil {
		return err
	}
	// The core has decided which cluster is meant: a namesake that turns up now is not it.
	if now.cluster != nil && !recorded(&target, now.cluster) {
		if a.Action.Verb == schema.Create && now.cluster.live() {
			return fmt.Errorf("another cluster, %d, has taken the name\ncompile again with --live", now.cluster.ID)
		}
		now = view{}
	}
	a.now = now
	return nil
}

// settle waits out a passing status. A bare record can be removed as it is.
func (a *actor) settle(ctx context.Context) error {
	err := a.poll(ctx, func() (bool, error) {
		err := a.refresh(ctx)
		c := a.now.cluster
		atRest := c == nil || !c.passing()
		leavesUnbuilt := c != nil && c.Status == "MODELED" && a.Action.Teardown
		return err == nil && (atRest || leavesUnbuilt), err
	})
	if err != nil && ctx.Err() != nil && a.now.Unfinished {
		return fmt.Errorf("%s: %w\nrun the plan again to go on waiting, or raise timeout", a.now.cluster, ctx.Err())
	}
	return err
}

// change makes a call whose work shows in the cluster at once, so that an observation tells whether it is still needed.
func (a *actor) change(ctx context.Context, r request) error {
	id, err := a.write(ctx, r)
	if err != nil {
		return err
	}
	var t task
	if err := a.poll(ctx, func() (bool, error) {
		t, err = a.task(ctx, id)
		return err == nil && (t.ID == "" || t.ended()), err
	}); err != nil {
		return fmt.Errorf("waiting for task %s of %s: %w", id, r.name, err)
	}
	if t.failed() {
		return taskFailure(r.name, id)
	}
	return a.settle(ctx)
}

// on returns a request about the cluster.
func (a *actor) on(method string, fields map[string]any) request {
	r := api("k8s/"+method, fields)
	r.form.Set("k8sId", a.now.cluster.key())
	return r
}

// describe sets the user's description with our mark, and the name unless that is "".
func (a *actor) describe(ctx context.Context, name, text, note string) error {
	wanted := driver.Description{Text: text, Mark: a.Mark, Note: note}
	if err := a.setDescription(ctx, name, wanted); err != nil || !a.now.Exists {
		return err
	}
	if held := a.now.cluster.description(); held.Mark != wanted.Mark || held.Note != wanted.Note {
		return errors.New("DECORT accepted k8s/update, and the description does not end with the ownership mark\nshorten the description")
	}
	return nil
}

func (a *actor) setDescription(ctx context.Context, name string, d driver.Description) error {
	c := a.now.cluster
	if name == c.Name {
		name = ""
	}
	if name == "" && d.String() == c.Desc {
		return nil
	}
	return a.change(ctx, a.on("update", map[string]any{"name": name, "desc": cmp.Or(d.String(), blankDescription)}))
}

func (a *actor) update(ctx context.Context) error {
	if err := a.Verify(a.now.Observation); err != nil {
		return err
	}
	name, text := "", a.now.cluster.description().Text
	for _, change := range a.Action.Changes {
		switch change.Field() {
		case "name":
			name, _ = change.To.(string)
		case "description":
			text, _ = change.To.(string)
		}
	}
	return a.describe(ctx, name, text, "")
}

// adopt leaves a cluster in the recycle bin for its restore to mark; till then the recorded id stands in.
func (a *actor) adopt(ctx context.Context) error {
	madeElsewhere := a.Phase.MayBeUnmarked() && owner(a.now.cluster) != a.lineage
	if a.Observed.Facts[decort.AdoptedFact] != "" || madeElsewhere {
		if err := a.Note(map[string]string{decort.AdoptedFact: "true"}); err != nil {
			return err
		}
	}
	if a.now.cluster.live() {
		if err := a.describe(ctx, "", a.now.cluster.description().Text, ""); err != nil {
			return err
		}
	}
	return a.refresh(ctx)
}

func (a *actor) forget(ctx context.Context) error {
	if !a.now.Exists || a.now.Mark != a.Mark {
		return nil
	}
	c := a.now.cluster
	if c.live() && !c.passing() {
		if err := a.setDescription(ctx, "", driver.Description{Text: c.description().Text}); err != nil {
			return err
		}
	}
	if a.now.Mark != "" {
		a.Warn(fmt.Sprintf("%s and keeps this stack's mark; take it out of the description by hand", a.now.cluster))
	}
	return nil
}

func (a *actor) permanent() bool { return a.Action.Wipes() }

func (a *actor) delete(ctx context.Context) error {
	if !a.now.Exists {
		return nil
	}
	a.id = a.now.ID
	if c := a.now.cluster; a.Action.Details[decort.ReplacesDetail] != "" && !c.passing() {
		if err := a.describe(ctx, "", c.description().Text, replacedNote); err != nil || !a.now.Exists {
			return err
		}
	}
	if err := a.change(ctx, a.on("delete", map[string]any{"permanently": a.permanent()})); err != nil || !a.now.Exists {
		return err
	}
	return fmt.Errorf("DECORT accepted k8s/delete, and %s", a.now.cluster)
}
