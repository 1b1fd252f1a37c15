package openstack

import (
	"context"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/openstack"
)

// A typedTarget is a target with its props decoded.
type typedTarget[T any] struct {
	*driver.Target
	driver.Versions[T]
}

// A typedStep is a step with its props decoded.
type typedStep[T any] struct {
	*driver.Step
	driver.Versions[T]
}

func (s *typedStep[T]) target() typedTarget[T] { return typedTarget[T]{&s.Target, s.Versions} }

// undescribed returns the target of an object that no spec describes.
func undescribed[T any]() typedTarget[T] { return typedTarget[T]{Target: &driver.Target{}} }

type (
	keypairTarget = typedTarget[openstack.Keypair]
	keypairStep   = typedStep[openstack.Keypair]
	networkTarget = typedTarget[openstack.Network]
	networkStep   = typedStep[openstack.Network]
	groupTarget   = typedTarget[openstack.SecurityGroup]
	groupStep     = typedStep[openstack.SecurityGroup]
	serverTarget  = typedTarget[openstack.Server]
	serverStep    = typedStep[openstack.Server]
	volumeTarget  = typedTarget[openstack.Volume]
	volumeStep    = typedStep[openstack.Volume]
)

// A kindDriver drives one kind of resource, given its form of targets and steps.
type kindDriver[Target, Step any] interface {
	observe(ctx context.Context, targets []Target) ([]driver.Observation, error)
	prepare(ctx context.Context, step *Step, earlier *earlierSteps) error
	act(ctx context.Context, step *Step) (driver.Observation, error)
	list(ctx context.Context) ([]driver.Listed, error)
}

func (s *session) kinds() map[string]kindDriver[*driver.Target, driver.Step] {
	return map[string]kindDriver[*driver.Target, driver.Step]{
		openstack.KeypairKind:       decoder[openstack.Keypair]{keypairDriver{s}},
		openstack.NetworkKind:       decoder[openstack.Network]{networkDriver{s}},
		openstack.SecurityGroupKind: decoder[openstack.SecurityGroup]{groupDriver{s}},
		openstack.ServerKind:        decoder[openstack.Server]{serverDriver{s}},
		openstack.VolumeKind:        decoder[openstack.Volume]{volumeDriver{s}},
	}
}

// A decoder decodes the props for a kind's driver, which is not called if they do not fit.
type decoder[T any] struct {
	kindDriver[typedTarget[T], typedStep[T]]
}

func (d decoder[T]) observe(ctx context.Context, targets []*driver.Target) ([]driver.Observation, error) {
	typed := make([]typedTarget[T], len(targets))
	for i, target := range targets {
		versions, err := driver.VersionsOf[T](target)
		if err != nil {
			return nil, err
		}
		typed[i] = typedTarget[T]{target, versions}
	}
	return d.kindDriver.observe(ctx, typed)
}

func (d decoder[T]) prepare(ctx context.Context, step *driver.Step, earlier *earlierSteps) error {
	versions, err := driver.VersionsOf[T](&step.Target)
	if err != nil {
		return err
	}
	return d.kindDriver.prepare(ctx, &typedStep[T]{step, versions}, earlier)
}

func (d decoder[T]) act(ctx context.Context, step *driver.Step) (driver.Observation, error) {
	versions, err := driver.VersionsOf[T](&step.Target)
	if err != nil {
		return driver.Observation{}, err
	}
	return d.kindDriver.act(ctx, &typedStep[T]{step, versions})
}
