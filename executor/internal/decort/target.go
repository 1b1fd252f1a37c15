package decort

import (
	"errors"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/decort"
)

// A clusterTarget is a target with its props and facts decoded.
type clusterTarget struct {
	*driver.Target
	driver.Versions[decort.Cluster]
	pending pending
	// hardware holds, by name, what each group that this stack made was given.
	hardware map[string]decort.Hardware
}

func decodeTarget(target *driver.Target) (clusterTarget, error) {
	versions, errProps := driver.VersionsOf[decort.Cluster](target)
	call, errCall := decort.DecodeNote[pending](target.Facts, pendingFact)
	hardware, errHardware := decort.GroupHardware(target.Facts)
	return clusterTarget{target, versions, call, hardware}, errors.Join(errProps, errCall, errHardware)
}
