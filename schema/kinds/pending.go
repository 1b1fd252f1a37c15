package kinds

import "github.com/plan/plan/schema"

// Pending lists the settings that a record's server holds and its running machine does not have yet. records are the stack's.
func Pending(record *schema.Record, records map[string]*schema.Record) []string {
	kind := Get(record.Resource.Kind)
	if kind == nil || kind.Pending == nil || record.IsLookup() {
		return nil
	}
	var used []*schema.Record
	for _, address := range record.Resource.DependsOn {
		if records[address].HoldsObject() {
			used = append(used, records[address])
		}
	}
	// A profile may lead it to an object of the host.
	for _, between := range used {
		for _, address := range between.Resource.DependsOn {
			if far := records[address]; far.HoldsObject() && far.Resource.Platform() != record.Resource.Platform() {
				used = append(used, far)
			}
		}
	}
	return kind.Pending(record.Resource, record.Status, record.Facts, used)
}
