package openstack

import (
	"context"
	"net/http"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// A keypair has no room for a mark. Its name is its id, so Nova refuses a duplicate.
type keypairDriver struct{ *session }

func (d keypairDriver) observe(ctx context.Context, targets []keypairTarget) ([]driver.Observation, error) {
	x, err := d.keypairs.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return observeEach(x, targets, sightKeypair), nil
}

func sightKeypair(t keypairTarget, k *keypairEntry) driver.Observation {
	fields, holds := firstThat(t.All, func(v openstack.Keypair) bool {
		return strings.TrimSpace(v.PublicKey) == strings.TrimSpace(k.Keypair.PublicKey)
	})
	if !holds {
		fields.PublicKey = strings.TrimSpace(k.Keypair.PublicKey)
	}
	observed := newObservation(k, driver.ObservedFields(k.Keypair.Name, fields, "publicKey"))
	observed.Outputs["fingerprint"] = k.Keypair.Fingerprint
	observed.Unmarkable = true
	if holds && t.Phase.MayBeMissing() {
		observed.Mark = t.Mark
	}
	return observed
}

func (d keypairDriver) list(ctx context.Context) ([]driver.Listed, error) {
	x, err := d.keypairs.fresh(ctx)
	if err != nil {
		return nil, err
	}
	var listed []driver.Listed
	for _, k := range x.all {
		listed = append(listed, driver.Listed{Observation: sightKeypair(undescribed[openstack.Keypair](), k), Shared: true}) // it is the user's, in every project
	}
	return listed, nil
}

func (keypairDriver) prepare(context.Context, *keypairStep, *earlierSteps) error { return nil }

func (d keypairDriver) act(ctx context.Context, step *keypairStep) (driver.Observation, error) {
	defer d.keypairs.outdate()
	switch step.Action.Verb {
	case schema.Create:
		return d.create(ctx, step)
	case schema.Delete:
		return driver.Observation{}, d.delete(ctx, step)
	case schema.Adopt, schema.Forget:
		return step.Observed, nil
	}
	return driver.Observation{}, unknownVerb(step.Step)
}

func (d keypairDriver) create(ctx context.Context, step *keypairStep) (driver.Observation, error) {
	key := keypair{Name: step.Want.Name, PublicKey: strings.TrimSpace(step.Current().PublicKey)}
	made, err := sendNoted(step.Step, step.Kind, nil, func() (*keypairEntry, error) {
		body, err := d.keypairs.send(ctx, request{method: http.MethodPost, path: d.keypairs.path, body: keypairEntry{key}})
		if err != nil {
			return nil, err
		}
		made, err := unwrap[keypair](d.keypairs.service, body, d.keypairs.one)
		return &keypairEntry{made}, err
	})
	if refusedWith(err, http.StatusConflict) {
		// An earlier request of ours may have won; the next observation tells by the key.
		err = driver.Transient(err)
	}
	if err != nil {
		return driver.Observation{}, err
	}
	return sightKeypair(step.target(), made), nil
}

func (d keypairDriver) delete(ctx context.Context, step *keypairStep) error {
	if step.Observed.Exists {
		return d.keypairs.delete(ctx, step.Observed.ID)
	}
	late, err := awaitLate(ctx, step.Step, d.keypairs, step.Kind, func(x *index[keypairEntry]) []*keypairEntry {
		return where(x.byName[step.Resource().Name], func(k *keypairEntry) bool { return sightKeypair(step.target(), k).Mark != "" })
	})
	if late == nil {
		return err
	}
	return d.keypairs.delete(ctx, late.Keypair.Name)
}
