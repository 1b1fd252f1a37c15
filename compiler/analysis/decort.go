package analysis

import (
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

const clusterKind = "decort.cluster"

func exposeDECORT(s *scene) {
	everyone := unseen("the spec does not say who reaches a DECORT cluster")
	for _, o := range s.byKind[clusterKind] {
		s.machineOf(o).add(everyone)
	}
}

func countCluster(_ *counter, o *object) (t tally) {
	cluster := decode[decort.Cluster](o)
	all := []decort.Nodes{cluster.Masters}
	for _, group := range cluster.Workers {
		all = append(all, group.Nodes)
	}
	for _, nodes := range all {
		t.add(schema.Machines, int64(nodes.Count), nodes.Count > 0)
		for what, each := range map[schema.Measure]int{schema.CPUs: nodes.CPU, schema.Memory: nodes.RAM, schema.Disk: nodes.Disk} {
			t.add(what, int64(nodes.Count*each), each > 0)
		}
	}
	return t
}
