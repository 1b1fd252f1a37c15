package openstack

import (
	"testing"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

func TestARestoredBackupIsNotTakenForItsOriginal(t *testing.T) {
	original := &volume{ID: "original", Name: "data", Created: "1", Metadata: metadata{}.with("l/t")}
	overwritten := &volume{ID: "overwritten", Name: "data", Created: "2", Metadata: original.Metadata}
	restored := &volume{ID: "restored", Name: "data", Created: "3", Metadata: metadata{"src_backup_id": "b"}.with("l/t")}

	x := indexOf("volume", []*volume{restored, overwritten, original})
	x.lineage = "l"
	if got, err := x.resolve("data"); got != original {
		t.Errorf("the name means %v, %v", got, err)
	}

	// The original's deletion went through, and its result was never recorded.
	x = indexOf("volume", []*volume{restored, overwritten})
	deleting := &driver.Target{
		Kind: openstack.VolumeKind, Had: &schema.Resource{Name: "data"}, ID: original.ID, Mark: "l/t", Phase: schema.PhaseCreating,
		Facts: map[string]string{idFact(openstack.VolumeKind): original.ID},
	}
	if got, err := x.find(deleting); got != nil || err != nil {
		t.Errorf("the deletion goes on with %v, %v", got, err)
	}
	deleting.Facts[resentFact] = "true"
	if got := ownVolumes(deleting, indexOf("volume", []*volume{restored})); len(got) > 0 {
		t.Errorf("%v passes for the work of a repeated request", got[0])
	}
}
