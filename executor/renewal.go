package executor

import (
	"context"
	"maps"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/executor/internal/store"
	"github.com/plan/plan/schema"
)

// recognizes reports whether a session leads to the server that the state knows by another identity, as after
// its certificate was renewed. It must hold most of that server's objects, and not only copies, which have other ids.
func (s *sessions) recognizes(ctx context.Context, through *session, recorded string) (bool, error) {
	if _, renewable := through.Session.(driver.Certified); !renewable {
		return false, nil
	}
	var targets []*driver.Target
	for _, key := range schema.SortedKeys(s.state.Records) {
		record := s.state.Records[key]
		if record.HoldsObject() && record.Server == recorded && record.Moving == nil && !record.Work().MayBeMissing() {
			targets = append(targets, targetOf(subject{address: schema.AddressOf(key), record: record}, s.env.Lineage, s.vault))
		}
	}
	var raws []driver.Observation
	err := retry(ctx, observePatience, nil, func() (err error) {
		raws, err = through.Observe(ctx, targets)
		return err
	})
	if err != nil {
		return false, err
	}
	var visible, found int
	var hasIDs, foundByID bool
	for i, t := range targets {
		observed := raws[i]
		hasIDs = hasIDs || t.ID != ""
		if observed.Err != nil {
			continue
		}
		visible++
		marked := t.Mark != "" && observed.Mark == t.Mark
		identifiable := marked || t.ID != ""
		if observed.Exists && observed.ID == t.ID && identifiable {
			found, foundByID = found+1, foundByID || t.ID != ""
		}
	}
	return 2*found > visible && foundByID == hasIDs, nil
}

// withRenewals returns a record with the identities that its servers give today. It is the same record if they are unchanged.
func (s *sessions) withRenewals(record *schema.Record) *schema.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record == nil || len(s.renewed) == 0 {
		return record
	}
	if present := s.renewed[record.Server]; present != "" {
		copied := *record
		copied.Server, record = present, &copied
	}
	if record.Moving != nil && s.renewed[record.Moving.Server] != "" {
		copied := *record
		copied.Moving = &schema.Placement{Connection: record.Moving.Connection, Server: s.renewed[record.Moving.Server]}
		record = &copied
	}
	return record
}

// followRenewals stores the present identity in every record of a server that was recognized.
func (r *run) followRenewals() {
	batch := store.Batch{Records: map[string]*schema.Record{}, Observations: maps.Clone(r.state.Observations)}
	for key, record := range r.state.Records {
		if renewed := r.sessions.withRenewals(record); renewed != record {
			batch.Records[key] = renewed
		}
	}
	if len(batch.Records) > 0 {
		r.writer.Append(batch)
	}
}
