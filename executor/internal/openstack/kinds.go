package openstack

import (
	"context"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/openstack"
)

// kinds says how to drive each kind. A plain one of Neutron's needs only a [newNeutron].
func (s *session) kinds() map[string]kindDriver {
	return map[string]kindDriver{
		openstack.ImageKind:         imageDriver{s},
		openstack.FloatingIPKind:    floatingDriver{s},
		openstack.KeypairKind:       keypairDriver{s},
		openstack.LoadBalancerKind:  decoder[openstack.LoadBalancer]{balancerDriver{s}},
		openstack.PortKind:          newPortDriver(s),
		openstack.NetworkKind:       decoder[openstack.Network]{networkDriver{s, newNeutron(s, openstack.NetworkKind, s.networks, wireNames{"mtu": "mtu", "portSecurity": "port_security_enabled"})}},
		openstack.RouterKind:        decoder[openstack.Router]{routerDriver{s, newNeutron(s, openstack.RouterKind, s.routers, nil)}},
		openstack.SecurityGroupKind: newGroupDriver(s),
		openstack.ServerKind:        decoder[openstack.Server]{serverDriver{s}},
		openstack.ServerGroupKind:   serverGroupDriver{s},
		openstack.VolumeKind:        volumeDriver{s},
	}
}

// A driverOf drives one kind of resource, given its form of targets and steps.
type driverOf[Target, Step any] interface {
	observe(ctx context.Context, targets []Target) ([]driver.Observation, error)
	prepare(ctx context.Context, step *Step, f *forecast) error
	act(ctx context.Context, step *Step) (driver.Observation, error)
	list(ctx context.Context) ([]driver.Listed, error)
	// names returns the objects that a field of another kind can name.
	names() namer
}

type kindDriver = driverOf[*driver.Target, driver.Step]

// A typedTarget is a target with its props decoded, for a kind that has a struct of its own.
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
	networkTarget = typedTarget[openstack.Network]
	networkStep   = typedStep[openstack.Network]
	serverTarget  = typedTarget[openstack.Server]
	serverStep    = typedStep[openstack.Server]
)

// A decoder decodes the props for a kind's driver, which is not called if they do not fit.
type decoder[T any] struct {
	driverOf[typedTarget[T], typedStep[T]]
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
	return d.driverOf.observe(ctx, typed)
}

func (d decoder[T]) prepare(ctx context.Context, step *driver.Step, f *forecast) error {
	versions, err := driver.VersionsOf[T](&step.Target)
	if err != nil {
		return err
	}
	return d.driverOf.prepare(ctx, &typedStep[T]{step, versions}, f)
}

func (d decoder[T]) act(ctx context.Context, step *driver.Step) (driver.Observation, error) {
	versions, err := driver.VersionsOf[T](&step.Target)
	if err != nil {
		return driver.Observation{}, err
	}
	return d.driverOf.act(ctx, &typedStep[T]{step, versions})
}

func untyped[T any](targets []typedTarget[T]) []*driver.Target {
	all := make([]*driver.Target, len(targets))
	for i, t := range targets {
		all[i] = t.Target
	}
	return all
}
