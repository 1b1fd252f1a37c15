package decort

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

func (a *actor) create(ctx context.Context) error {
	if !a.now.Exists || !a.now.cluster.live() {
		if err := a.build(ctx); err != nil {
			return err
		}
	}
	a.id = a.now.ID
	if err := a.describe(ctx, "", a.now.cluster.description().Text, ""); err != nil {
		return err
	}
	// The plan counts on a new cluster being started.
	if a.now.Status == decort.Stopped && (a.Want.State != decort.Stopped || len(a.want.Workers) > 1) {
		return a.transit(ctx, schema.Start)
	}
	return nil
}

func (a *actor) build(ctx context.Context) error {
	if err := creatable(a.Want, a.want); err != nil {
		return err
	}
	catalog, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	want, first := a.want, a.want.Workers[0]
	rgID, plugin, err := a.resolve(ctx, want, catalog)
	if err != nil {
		return err
	}
	all, err := a.clusters(ctx)
	if err != nil {
		return err
	}
	var p pending
	for _, c := range all {
		if !c.live() && (c.Name == a.Want.Name || recorded(&a.Target, c)) {
			p.Older = append(p.Older, c.ID)
		}
	}
	text, _ := a.Want.Props["description"].(string)
	fields := groupFields(first)
	maps.Copy(fields, map[string]any{
		"name": a.Want.Name, "desc": driver.Description{Text: text, Mark: a.Mark}, "rgId": rgID, "k8ciId": want.K8CIID,
		"networkPlugin": plugin, "workerGroupName": first.Name, "chipset": cmp.Or(want.Masters.Chipset, first.Chipset),
		"masterNum": want.Masters.Count, "masterCpu": want.Masters.CPU, "masterRam": want.Masters.RAM, "masterDisk": want.Masters.Disk,
		"masterSepId": want.Masters.SepID, "masterSepPool": want.Masters.Pool,
		"vinsId": want.VinsID, "extnetId": want.ExtnetID, "additionalSANs": want.AdditionalSANs,
		"initConfiguration": want.InitConfig, "clusterConfiguration": want.ClusterConfig, "joinConfiguration": want.JoinConfig,
		"kubeletConfiguration": want.KubeletConfig, "kubeProxyConfiguration": want.KubeProxyConfig,
	})
	// A flag is sent only if it is not the default, since older platforms lack these.
	if !want.WithLB {
		fields["withLB"] = false
	}
	if want.HALB {
		fields["highlyAvailableLB"] = true
	}
	if want.ExtnetOnly {
		fields["extnetOnly"] = true
	}
	r := api("k8s/create", fields)
	r.multipart, r.certificate = true, want.OIDCCert
	if err := a.Note(map[string]string{decort.AdoptedFact: "", decort.GroupFact(first.Name): jsonText(first.Hardware)}); err != nil {
		return err
	}
	if err := a.sendOnce(ctx, r, p); err != nil {
		return err
	}
	a.id = a.now.cluster.key()
	if err := a.settle(ctx); err != nil || a.now.Exists {
		return err
	}
	return fmt.Errorf("cluster %s was removed while it was being made", a.id)
}
