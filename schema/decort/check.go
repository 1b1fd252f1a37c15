package decort

import (
	"encoding/pem"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/plan/plan/schema"
)

// Kubernetes' rules for the name part of a key and for a label's value, and for a DNS name.
var (
	labelSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$`)
	})
	domainSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)
	})
)

const labelRule = `at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end`

func check(r *schema.Resource, report schema.Report) {
	c, ok := schema.DecodeOrReport[Cluster](r.Props, report)
	if !ok {
		return
	}
	if r.Name == "" || strings.TrimSpace(r.Name) != r.Name || strings.ContainsFunc(r.Name, unicode.IsControl) {
		report.Error(schema.Path{"name"}, fmt.Sprintf("%q is not a cluster's name", r.Name), "use printable text with no space at either end")
	}
	checkPlace(c, report)
	checkNetwork(c, report)
	checkPool(c.Masters.Hardware, schema.Path{"masters", "pool"}, report)
	for i, group := range c.Workers {
		checkPool(group.Hardware, groupPath(i, "pool"), report)
		checkGroupName(c.Workers, i, report)
		checkGroup(group, i, report)
	}
	if c.OIDCCert != "" && schema.Known(c.OIDCCert) {
		if block, _ := pem.Decode([]byte(c.OIDCCert)); block == nil || block.Type != "CERTIFICATE" {
			report.Error(schema.Path{"oidcCert"}, "is not a PEM certificate", `give the text itself, or "${{ secret.file.PATH }}"`)
		}
	}
}

func checkPlace(c Cluster, report schema.Report) {
	switch {
	case c.RGID != 0 && c.RGName != "":
		report.Error(schema.Path{"rgName"}, "rgID already says which resource group it is", "keep one of the two")
	case c.RGID == 0 && c.RGName == "" && c.ID == 0:
		report.Error(nil, "the cluster has no resource group", "set rgID, or rgName with accountID or accountName")
	case c.RGName != "" && c.AccountID == 0 && c.AccountName == "":
		report.Error(schema.Path{"rgName"}, "a resource group's name is unique only in its account", "set accountID or accountName, or use rgID")
	}
	if c.AccountID != 0 && c.AccountName != "" {
		report.Error(schema.Path{"accountName"}, "accountID already says which account it is", "keep one of the two")
	}
}

func checkNetwork(c Cluster, report schema.Report) {
	if c.HALB && !c.WithLB {
		report.Error(schema.Path{"haLB"}, "withLB is false, so there is no load balancer to make redundant", "drop one of the two")
	}
	if c.ExtnetOnly && c.VinsID != 0 {
		report.Error(schema.Path{"vinsID"}, "extnetOnly is true, so the cluster joins no private network", "drop one of the two")
	}
	for _, name := range c.AdditionalSANs {
		if _, err := netip.ParseAddr(name); err != nil && schema.Known(name) && !validDomain(strings.ToLower(strings.TrimPrefix(name, "*."))) {
			report.Error(schema.Path{"additionalSANs"}, fmt.Sprintf("%q is neither an IP address nor a DNS name", name), "leave out any scheme and port")
		}
	}
}

func checkPool(h Hardware, path schema.Path, report schema.Report) {
	if h.Pool != "" && h.SepID == 0 {
		report.Warn(path, "DECORT may ignore a pool that comes without sepID", "set sepID to the pool's storage endpoint")
	}
}

func validDomain(name string) bool { return len(name) <= 253 && domainSyntax().MatchString(name) }

func checkGroupName(groups Groups, i int, report schema.Report) {
	name, path := groups[i].Name, groupPath(i, "name")
	switch {
	case !schema.Known(name):
		report.Error(path, "the plan's actions depend on a group's name, so it cannot hold a reference or a secret", "write the name out")
	case len(name) < 3 || !labelSyntax().MatchString(name):
		report.Error(path, fmt.Sprintf("%q is not a group's name", name), "use at least 3 and "+labelRule)
	case groups[:i].Get(name) != nil:
		report.Error(path, fmt.Sprintf("two groups are named %q", name), "rename one")
	case strings.HasSuffix(name, standInSuffix):
		report.Error(path, fmt.Sprintf("a name that ends in %q is kept for the replacement of a group", standInSuffix), "rename the group")
	}
}

func checkGroup(group Group, i int, report schema.Report) {
	for _, key := range schema.SortedKeys(group.Labels) {
		checkKey(key, groupPath(i, "labels"), report)
		checkValue(group.Labels[key], groupPath(i, "labels"), report)
	}
	for _, key := range schema.SortedKeys(group.Annotations) {
		checkKey(key, groupPath(i, "annotations"), report)
	}
	for _, taint := range group.Taints {
		if schema.Known(taint) {
			checkTaint(taint, groupPath(i, "taints"), report)
		}
	}
	if schema.BearsSecret(group.Pool) {
		report.Error(groupPath(i, "pool"), "a pool's name is kept in the state, so it cannot be a secret", "write the name out")
	}
}

func checkKey(key string, path schema.Path, report schema.Report) {
	prefix, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		name = key
	}
	wrongPrefix := prefixed && !validDomain(prefix)
	if wrongPrefix || !labelSyntax().MatchString(name) {
		report.Error(path, fmt.Sprintf("%q is not a Kubernetes key", key), `after an optional "example.com/", use `+labelRule)
	}
}

func checkValue(value string, path schema.Path, report schema.Report) {
	if value != "" && schema.Known(value) && !labelSyntax().MatchString(value) {
		report.Error(path, fmt.Sprintf("%q is not a Kubernetes value", value), "use "+labelRule)
	}
}

func checkTaint(taint string, path schema.Path, report schema.Report) {
	pair, effect, hasEffect := strings.Cut(taint, ":")
	key, value, hasValue := strings.Cut(pair, "=")
	if !hasEffect || !hasValue {
		report.Error(path, fmt.Sprintf("%q is not a taint", taint), `write "key=value:Effect"; the value may be empty`)
		return
	}
	checkKey(key, path, report)
	checkValue(value, path, report)
	if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; !slices.Contains(effects, effect) {
		report.Error(path, fmt.Sprintf("%q is not a taint's effect", effect), schema.Suggest(effect, effects))
	}
}

// CheckCreate reports what keeps a resource that is otherwise sound, and whose props are c, from being created.
func CheckCreate(r *schema.Resource, c Cluster, report schema.Report) {
	if c.ID != 0 {
		hint := "to take that cluster over, set adopt: true; to create one, drop id"
		if r.Adopt {
			hint = fmt.Sprintf("if cluster %d is to stay, check that it exists and that this login may see it; otherwise drop id", c.ID)
		}
		report.Error(schema.Path{"id"}, "a new cluster would be needed, and it cannot be given an id", hint)
		return
	}
	if c.K8CIID == 0 {
		report.Error(schema.Path{"k8ciID"}, "is needed to create a cluster", "set it to the id of a catalog item")
	}
	if len(c.Workers) == 0 {
		report.Error(schema.Path{"workers"}, "a group is needed to create a cluster", `add one, such as {name: "main"}`)
	} else if first := c.Workers[0].Chipset; first != "" && first != c.Masters.EffectiveChipset() {
		report.Error(groupPath(0, "chipset"), "the masters and the first group are made by one call, which takes one chipset",
			"give the masters the same, or put another group first")
	}
}
