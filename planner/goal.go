package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// A goal is where an operation leads.
type goal struct {
	resources map[string]*schema.Resource
	outputs   schema.Outputs
	// records are the state's, and those of objects to adopt by their id.
	records map[string]*schema.Record
	// origins gives the key of each resource's record, if it has one.
	origins map[string]string
	// inherited holds the keys of the records that are not in the state yet.
	inherited map[string]bool
	// backups holds the records of those, by address and name, in a plan that does not end the stack.
	backups map[string]map[string]*schema.Record
	// kept gives, by address, the key of the old object that an unfinished replacement keeps.
	kept map[string]string
	// returnsTo is the run that a rollback restores, and survived holds the addresses whose objects are still the same.
	returnsTo int
	survived  map[string]bool
	// earlierLookups holds the results that a rollback restores, and lookedUp those of resources that are lookups no longer, by address.
	earlierLookups, lookedUp map[string]*schema.Record
}

func (p *planning) setGoal() error {
	p.goal = goal{
		resources: map[string]*schema.Resource{}, records: maps.Clone(p.State.Records),
		origins: map[string]string{}, inherited: map[string]bool{}, survived: map[string]bool{},
	}
	if p.records == nil {
		p.records = map[string]*schema.Record{}
	}
	if p.Op != schema.OpDestroy && p.Op != schema.OpAbandon {
		p.setBackupsApart()
	}
	p.findKept()
	switch p.Op {
	case schema.OpApply:
		p.resources, p.outputs = p.Model.Resources, p.Model.Outputs
		p.abandonBackups()
		return p.pairWithSpec()
	case schema.OpRollback:
		return p.setEarlierGoal()
	case schema.OpSuspend, schema.OpResume:
		p.outputs = p.State.Outputs
		for _, key := range schema.SortedKeys(p.records) {
			if key == schema.AddressOf(key) {
				p.resources[key], p.origins[key] = p.restated(p.records[key]), key
			}
		}
	case schema.OpDestroy, schema.OpAbandon:
		if len(p.Only)+len(p.Except) > 0 {
			p.outputs = p.State.Outputs
		}
	default:
		return fmt.Errorf("unknown operation %q", p.Op)
	}
	return nil
}

// restated returns a record's resource as a plan can hold it.
func (p *planning) restated(record *schema.Record) *schema.Resource {
	resource := *record.Resource
	resource.Connection = p.labelOf(record.Connection, resource.Connection)
	resource.MovedFrom, resource.MigrateFrom, resource.TakeOver, resource.AdoptID, resource.Adopt = "", "", "", "", false
	return &resource
}

func (p *planning) connectionOf(resource *schema.Resource) schema.Connection {
	return schema.ConnectionOf(p.plan.Connections, resource.Connection, resource.Kind)
}

// pairWithSpec finds the record of each resource: at its address, at its old
// address, set aside by an unfinished replacement, or in the adoption document.
func (p *planning) pairWithSpec() error {
	problems := p.chooseMoves()
	aside := p.recordsSetAside()
	for address, resource := range p.resources {
		own, old := p.records[address], p.records[resource.MovedFrom]
		moves := old.HoldsObject() && p.resources[resource.MovedFrom] == nil
		current := address
		if moves {
			current = resource.MovedFrom
		}
		switch {
		case moves && own.HoldsObject():
			refuseTwoObjects(resource.MovedFrom, address, problems.About(address, resource))
		case own.IsLookup() && p.inheritFromStack(address, resource, &problems):
		case p.describes(address, aside[address]) && !p.describes(address, current):
			p.origins[address] = aside[address] // the spec has gone back in the middle of a replacement
		case p.givesUpReplacement(address, current):
			p.origins[address] = p.kept[current]
		case trialIsVoid(own, p.records[aside[address]]):
			p.origins[address] = aside[address]
		case p.records[current].HoldsObject():
			p.origins[address] = current
		case aside[address] != "":
			p.origins[address] = aside[address]
		case p.inheritFromAdoption(address, resource, &problems):
		case p.inheritFromStack(address, resource, &problems):
		case own != nil:
			p.origins[address] = address
		}
	}
	p.pairByName()
	return problems.Err()
}

// recordsSetAside returns, by address, the key of the likeliest record that a replacement has set aside, there or at the old address.
func (p *planning) recordsSetAside() map[string]string {
	movedTo := map[string]string{}
	for address, resource := range p.resources {
		if resource.MovedFrom != "" && p.resources[resource.MovedFrom] == nil {
			movedTo[resource.MovedFrom] = address
		}
	}
	aside := map[string]string{}
	for _, key := range schema.SortedKeys(p.records) {
		recordedAt := schema.AddressOf(key)
		address := cmp.Or(movedTo[recordedAt], recordedAt)
		if key != recordedAt && p.resources[address] != nil && !p.isUnproven(key) && !p.describes(address, aside[address]) {
			aside[address] = key
		}
	}
	return aside
}

// describes reports whether a resource has the name of the object at a key, and all of its fields that cannot change.
func (p *planning) describes(address, key string) bool {
	resource, record := p.resources[address], p.records[key]
	if !record.HoldsObject() || record.Resource.Kind != resource.Kind || !sameLocation(record.Connection, p.connectionOf(resource)) {
		return false
	}
	fields, defaultNames := kinds.Get(resource.Kind).Fields(), resource.DefaultName && record.Resource.DefaultName
	return !slices.ContainsFunc(schema.Diff(record.Resource.Unfolded().Fields(), resource.Fields()), func(change schema.Change) bool {
		if change.Field() == "name" {
			return !defaultNames
		}
		return fields.Effect(change.Path) == schema.Replaces && !resource.Ignores(change.Path)
	})
}

func (p *planning) inheritFromAdoption(address string, resource *schema.Resource, problems *schema.Problems) bool {
	if p.Adoption == nil || resource.State == schema.Absent || resource.Lookup {
		return false
	}
	record := p.Adoption.Records[address]
	if record == nil {
		record = p.Adoption.Records[resource.MovedFrom]
	}
	if !record.HoldsObject() {
		return false
	}
	if record.Resource.Kind != resource.Kind {
		problems.About(address, resource).Error(schema.Path{"kind"},
			"the adoption document holds a "+record.Resource.Kind+" at this address", "correct the kind, or use another address")
		return false
	}
	p.inherit(address, record, p.connectionOf(resource))
	return true
}

// inherit makes an object that a state has let go the subject of an adoption by its id.
func (p *planning) inherit(address string, record *schema.Record, connection schema.Connection) {
	p.records[address] = &schema.Record{
		Resource: record.Resource, Placement: schema.Placement{Connection: connection, Server: record.Server},
		ID: record.ID, Status: record.Status, Outputs: record.Outputs, Facts: record.Facts, Attempts: record.Attempts,
	}
	if len(record.Attempts) > 0 {
		p.records[address].Apply(schema.UpdateBegun)
	}
	p.origins[address], p.inherited[address] = address, true
}

// neverMade reports whether a record's object, if there is one, was never finished and so holds nothing.
func neverMade(record *schema.Record) bool {
	return record.Work() == schema.PhaseCreating && record.ID == ""
}

func sameLocation(a, b schema.Connection) bool {
	return a.Equal(b) || kinds.Location(a) == kinds.Location(b)
}
