package host

import (
	"net/netip"
	"slices"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
)

// A bridgeTarget is a target with its props decoded.
type bridgeTarget struct {
	driver.Target
	driver.Versions[host.Bridge]
}

func decodeTarget(target driver.Target) (*bridgeTarget, error) {
	versions, err := driver.VersionsOf[host.Bridge](&target)
	return &bridgeTarget{target, versions}, err
}

// namespace returns where a target is now, which is not where its replacement will be.
func (t *bridgeTarget) namespace() string {
	if t.Recorded != nil {
		return t.Recorded.Netns
	}
	return t.Current().Netns
}

// formerNetworks returns the networks that we may have given the bridge and that it should no longer have.
func (t *bridgeTarget) formerNetworks() []netip.Prefix {
	var former []netip.Prefix
	for _, version := range t.All {
		if network := version.Network(); network.IsValid() && network != t.Current().Network() && !slices.Contains(former, network) {
			former = append(former, network)
		}
	}
	return former
}

func (t *bridgeTarget) namesUplink() bool {
	return slices.ContainsFunc(t.All, func(version host.Bridge) bool { return version.Masquerade.Uplink != "" })
}

// A bridgeJob is a job with its target decoded, and what has come of it.
type bridgeJob struct {
	*job
	target *bridgeTarget
	result result
}

func decodeJob(j *job) (*bridgeJob, error) {
	known := j.Target
	if j.Action != nil && j.Action.Verb == schema.Create && known.Had != nil && known.Had.Props["netns"] != known.Want.Props["netns"] {
		known.Had = nil // what was in another namespace says nothing about this one
	}
	target, err := decodeTarget(known)
	return &bridgeJob{job: j, target: target}, err
}

func (j *bridgeJob) found(observed driver.Observation) {
	j.result.Observed, j.result.Failure = observed.Observation, failureOf(observed.Err)
}

// byNamespace leaves out the jobs whose namespace is not known yet.
func byNamespace(jobs []*bridgeJob) map[string][]*bridgeJob {
	grouped := map[string][]*bridgeJob{}
	for _, j := range jobs {
		if name := j.target.namespace(); schema.Known(name) {
			grouped[name] = append(grouped[name], j)
		}
	}
	return grouped
}
