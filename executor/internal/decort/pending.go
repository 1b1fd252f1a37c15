package decort

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const pendingFact = "pending"

// A pending is a call that must not be made twice. It is noted before the call and
// cleared once the outcome is known, so that whoever comes next looks for that first.
type pending struct {
	Call string `json:"call"`
	// Task is the id that the call was answered with.
	Task string `json:"task,omitzero"`
	// Sent is when a call that adds something was made, for as long as the server may still be working on it.
	Sent time.Time `json:"sent,omitzero"`
	// OtherTasks were running before the call, so they are not its own.
	OtherTasks []string `json:"otherTasks,omitempty"`
	// Older are the clusters that could be taken for the one that a create makes.
	Older []int `json:"older,omitempty"`
	// Group goes From one number of nodes To another; a missing group has 0.
	Group string `json:"group,omitzero"`
	From  int    `json:"from,omitzero"`
	To    int    `json:"to,omitzero"`
	// GroupID tells a group that is being removed from its namesakes.
	GroupID int `json:"groupID,omitzero"`
}

func (p pending) creates() bool { return p.Call != "" && p.Group == "" }
func (p pending) adds() bool    { return p.creates() || p.To > p.From }

func (p pending) nodes(v view) int {
	if v.cluster == nil {
		return 0
	}
	for _, g := range v.cluster.Workers {
		meantByName := p.GroupID == 0 && g.Name == p.Group
		if g.ID == p.GroupID || meantByName {
			return g.Num
		}
	}
	return 0
}

// shows reports whether the call's work can be seen, or has nothing left to be done to.
func (p pending) shows(v view) bool {
	switch {
	case p.creates():
		return v.cluster != nil
	case !v.Exists:
		return true
	case p.adds():
		return p.nodes(v) >= p.To
	}
	return p.nodes(v) <= p.To
}

// stuck reports whether a create task has failed and left a cluster that will never settle.
func (p pending) stuck(v view, t task) bool {
	return p.creates() && t.failed() && v.Exists && v.cluster.passing()
}

// qualify marks an observation as unfinished until an action has learnt the outcome of its target's last call.
func (c cloud) qualify(ctx context.Context, p pending, v *view) error {
	if p.Call == "" {
		return nil
	}
	v.Unfinished = true
	t, err := c.task(ctx, p.Task)
	if p.stuck(*v, t) {
		v.Unhealthy = fmt.Sprintf("task %s failed to create it, and %s", p.Task, v.cluster)
	}
	return err
}

// task returns the zero value for no id, or for one that the platform does not know.
func (c cloud) task(ctx context.Context, id string) (task, error) {
	if id == "" {
		return task{}, nil
	}
	t, err := get[task](ctx, c, api("tasks/get", map[string]any{"auditId": id}))
	if unreachable(err) {
		return task{}, nil
	}
	return t, err
}

func (c cloud) runningTasks(ctx context.Context) ([]string, error) {
	tasks, err := list[task](ctx, c, api("tasks/list", nil))
	if unreachable(err) {
		return nil, nil
	}
	var running []string
	for _, t := range tasks {
		if !t.ended() {
			running = append(running, t.ID)
		}
	}
	return running, err
}

func taskFailure(call, id string) error {
	return fmt.Errorf("task %s of %s failed\nits log in the portal says why, and is not shown here because it can hold secrets", id, call)
}

// write makes a change, and returns the id of its task if it has one.
func (a *actor) write(ctx context.Context, r request) (string, error) {
	reply, err := a.call(ctx, r, a.writeLimit())
	if err == nil && string(bytes.TrimSpace(reply)) == "false" {
		err = fmt.Errorf("DECORT declined %s", r.name)
	}
	return taskIn(reply), err
}

func (a *actor) notePending(p pending) error {
	if p.Call == "" {
		return a.Note(map[string]string{pendingFact: ""})
	}
	return a.Note(map[string]string{pendingFact: jsonText(p)})
}

// sendOnce makes a call that must not be repeated, and waits until its work shows.
func (a *actor) sendOnce(ctx context.Context, r request, p pending) (err error) {
	p.Call = r.name
	if p.adds() {
		if p.OtherTasks, err = a.runningTasks(ctx); err != nil {
			return err
		}
		p.Sent = time.Now().UTC()
	}
	if err := a.notePending(p); err != nil {
		return err
	}
	p.Task, err = a.write(ctx, r)
	p.Sent = time.Time{}
	switch {
	case withoutEffect(err):
		return errors.Join(err, a.notePending(pending{}))
	case gaveUp(err):
		return errors.Join(err, a.notePending(p))
	case err != nil:
		return err
	}
	if p.Task != "" {
		if err := a.notePending(p); err != nil {
			return err
		}
	}
	t, err := a.await(ctx, p)
	switch {
	case err != nil:
		return err
	case p.stuck(a.now, t):
		return taskFailure(p.Call, p.Task)
	case t.failed():
		return errors.Join(taskFailure(p.Call, p.Task), a.notePending(pending{}))
	case !p.shows(a.now):
		return fmt.Errorf("DECORT accepted %s, and its work does not show\nrun the plan again to look for it", p.Call)
	}
	return a.notePending(pending{})
}

// finishPending learns what became of a call that an earlier try made.
func (a *actor) finishPending(ctx context.Context, p pending) error {
	if p.Call == "" {
		return nil
	}
	t, err := a.await(ctx, p)
	switch {
	case err != nil:
		return err
	case p.stuck(a.now, t) && !a.Action.Teardown:
		return fmt.Errorf("%s: %w\ncompile again with --replace %s", a.now.cluster, taskFailure(p.Call, p.Task), a.Address)
	case t.failed():
		a.Warn(fmt.Sprintf("the earlier task %s of %s failed", p.Task, p.Call))
	}
	a.repeating = !p.shows(a.now)
	return a.notePending(pending{})
}

// await returns when a call's task has failed, its work shows, or it is clear that there is
// none: the call is over, no task that could be its own is running, and nothing has moved for the time of grace.
func (a *actor) await(ctx context.Context, p pending) (t task, err error) {
	nodes, quietSince := p.From, time.Now()
	over := time.Now().Add(a.longestCall() - max(time.Since(p.Sent), 0))
	err = a.poll(ctx, func() (bool, error) {
		quiet := time.Since(quietSince) > a.grace() && time.Now().After(over)
		t, err = a.task(ctx, p.Task)
		taskRuns := err == nil && t.ID != "" && !t.ended()
		if err != nil || taskRuns {
			quietSince = time.Now()
			return false, err
		}
		if quiet && t.ID == "" && p.adds() {
			running, err := a.runningTasks(ctx)
			if err != nil {
				return false, err
			}
			quiet = !slices.ContainsFunc(running, func(id string) bool { return !slices.Contains(p.OtherTasks, id) })
		}
		if p.creates() && t.clusterID() != "" {
			a.id = t.clusterID()
		}
		if err := a.refresh(ctx); err != nil {
			return false, err
		}
		if now := p.nodes(a.now); now != nodes && !p.creates() {
			nodes, quietSince, quiet = now, time.Now(), false
		}
		return t.failed() || p.shows(a.now) || quiet, nil
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("DECORT is still working on %s: %w\nrun the plan again to go on waiting", p.Call, ctx.Err())
	}
	return t, err
}
