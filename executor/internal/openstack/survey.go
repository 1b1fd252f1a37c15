package openstack

import (
	"context"
	"errors"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// Survey implements [driver.Surveyor].
func (s *session) Survey(ctx context.Context, kind, nameOrID string) (schema.Props, error) {
	read := map[string]func(context.Context, string) (schema.Props, error){
		openstack.SecurityGroupKind: s.surveyGroup, openstack.NetworkKind: s.surveyNetwork, openstack.PortKind: s.surveyPort,
	}[kind]
	if read == nil {
		return nil, nil
	}
	fields, err := read(ctx, nameOrID)
	_, isMissing := errors.AsType[*missingError](err)
	_, isAmbiguous := errors.AsType[*driver.NamesakesError](err)
	if isMissing || isAmbiguous {
		return nil, nil
	}
	return fields, err
}

// fieldsOf describes an object as import does.
func fieldsOf[T neutronType](ctx context.Context, d neutron[T], nameOrID string) (*T, schema.Props, error) {
	x, err := d.objects.cached(ctx)
	if err != nil {
		return nil, nil, err
	}
	o, err := x.resolve(nameOrID)
	if err != nil {
		return nil, nil, err
	}
	observed, err := d.describe(ctx, x, &driver.Target{Kind: d.declared.Name}, o)
	return o, observed.Fields, err
}

func (s *session) surveyGroup(ctx context.Context, nameOrID string) (schema.Props, error) {
	_, fields, err := fieldsOf(ctx, newGroupDriver(s).neutron, nameOrID)
	return fields, err
}

func (s *session) surveyPort(ctx context.Context, nameOrID string) (schema.Props, error) {
	p, fields, err := fieldsOf(ctx, newPortDriver(s).neutron, nameOrID)
	if err != nil {
		return nil, err
	}
	floating, err := s.floatingIPs.freshIfOffered(ctx)
	if err != nil {
		return nil, err
	}
	fields[openstack.FloatingField] = len(byPort(floating)[p.ID]) > 0
	return fields, nil
}

func (s *session) surveyNetwork(ctx context.Context, nameOrID string) (schema.Props, error) {
	x, err := s.networks.cached(ctx)
	if err != nil {
		return nil, err
	}
	n, err := x.resolve(nameOrID)
	if err != nil {
		return nil, err
	}
	subnets, err := onNetwork(ctx, s.subnets, n.ID)
	fields := openstack.Network{PortSecurity: n.Filtered}
	if seesAll := len(subnets) == len(n.Subnets); seesAll {
		for _, subnet := range slices.SortedFunc(slices.Values(subnets), byAge[subnet]) {
			fields.Subnets = append(fields.Subnets, openstack.Subnet{CIDR: subnet.CIDR, DHCP: subnet.DHCP})
		}
	}
	return schema.Overlay(schema.PropsOf(fields), schema.Props{openstack.ExternalField: n.External}), err
}

// Quotas implements [driver.Surveyor].
func (s *session) Quotas(ctx context.Context) (map[schema.Measure]schema.Quota, error) {
	measures := map[*service]map[string]schema.Measure{
		s.servers.service:  {"cores": schema.CPUs, "ram": schema.Memory, "instances": schema.Machines},
		s.volumes.service:  {"gigabytes": schema.Disk},
		s.networks.service: {"floatingip": schema.PublicAddresses},
	}
	quotas := map[schema.Measure]schema.Quota{}
	var errs error
	for of, named := range measures {
		if !of.offered() {
			continue
		}
		rooms, err := s.readQuotas(ctx, of)
		errs = errors.Join(errs, err)
		for name, what := range named {
			if r, listed := rooms[name]; listed && r.Limit >= 0 {
				quotas[what] = schema.Quota{Limit: int64(r.Limit), Used: r.taken()}
			}
		}
	}
	return quotas, errs
}
