package lxd

import (
	"cmp"
	"context"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// profiles are plain but for what a change does to their instances.
type profiles struct{ plain }

func (profiles) prepare(_ context.Context, p *preparation, step *driver.Step) error {
	p.editsProfile = p.editsProfile || step.Action.Verb == schema.Update
	return nil
}

func (profiles) changeFacts(ctx context.Context, a *act, o *object, next writable, _ []schema.Change) (map[string]string, error) {
	started, err := a.latestStart(ctx, o)
	return changedSince(started, lxd.ChangedSettings(lxd.Effective(schema.PropsOf(o.writable)), lxd.Effective(schema.PropsOf(next)))), err
}

func (profiles) advise(_ context.Context, a *act, refusal error) error {
	return cmp.Or(a.adviseOnKeys(refusal), refusal)
}
