package decort

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// A spelling describes a cluster in the terms of the resources that manage it. The zero value shows everything.
type spelling struct {
	// resource is what the cluster is compared with, and had what stands in for values that cannot be read.
	resource, had *schema.Resource
	// props and hadProps are those two, decoded.
	props, hadProps decort.Cluster
	// groups are those of every resource, the wanted first.
	groups   decort.Groups
	facts    map[string]string
	hardware map[string]decort.Hardware
}

func newSpelling(t clusterTarget, c *cluster, lineage string) spelling {
	s := spelling{resource: t.Resource(), had: cmp.Or(t.Had, t.Want), props: t.Current(), hadProps: t.Current(), facts: map[string]string{}}
	if t.Recorded != nil {
		s.hadProps = *t.Recorded
	}
	for _, version := range t.All {
		s.groups = append(s.groups, version.Workers...)
	}
	if recorded(t.Target, c) {
		maps.Copy(s.facts, t.Facts)
		s.hardware = t.hardware
	}
	stranger := owner(c) == "" || owner(c) != lineage && c.description().Mark != t.Mark
	beingAdopted := s.resource != nil && s.resource.Adopt && !recorded(t.Target, c)
	if stranger || beingAdopted {
		s.facts[decort.AdoptedFact] = "true"
	}
	return s
}

func (s spelling) namesUserData(name string) bool {
	return slices.ContainsFunc(s.groups, func(g decort.Group) bool { return g.Name == name && g.UserData != nil })
}

func (s spelling) observation(c *cluster) driver.Observation {
	built := builtFields(c)
	observed := schema.Observation{
		Exists: true, ID: c.key(), Mark: c.description().Mark, Status: c.state(), Unfinished: c.passing(), Unhealthy: unhealthy(c),
		Fields: s.fields(c, built), Outputs: outputs(c), Facts: map[string]string{}, Warnings: c.unread,
	}
	if c.live() && !c.passing() {
		observed.Facts[decort.BuiltFact] = jsonText(built)
	}
	if s.facts[decort.AdoptedFact] != "" {
		observed.Facts[decort.AdoptedFact] = "true"
	}
	return driver.Observation{Observation: observed, Unmarkable: !c.live()}
}

func unhealthy(c *cluster) string {
	if !slices.Contains([]string{decort.Running, decort.Stopped, decort.Disabled, decort.Deleted}, c.state()) ||
		c.state() == decort.Stopped && !c.passing() && c.TechStatus != "STOPPED" {
		return c.String()
	}
	return ""
}

// builtFields returns what can be seen of the fields that do not change in place.
func builtFields(c *cluster) schema.Props {
	built := schema.Props{"id": c.ID, "rgID": c.RGID, "rgName": c.RGName, "accountID": c.AccountID, "accountName": c.AccountName, "k8ciID": c.K8CIID}
	if c.NetworkPlugin != "" {
		built["networkPlugin"] = plainPlugin(c.NetworkPlugin)
	}
	if c.Status == "MODELED" || c.Status == "CREATING" {
		return schema.PropsOf(built) // its parts are still being made
	}
	if c.masters != nil {
		built["masters"] = c.masters.nodes()
	}
	built["extnetID"], built["withLB"], built["vinsID"] = c.ExtnetID, c.LBID != 0, nil
	if c.VinsID != 0 {
		built["vinsID"] = c.VinsID
	}
	if c.haLB != nil || c.LBID == 0 {
		built["haLB"] = c.haLB != nil && *c.haLB
	}
	return schema.PropsOf(built)
}

func (g *group) nodes() decort.Nodes {
	return decort.Nodes{Count: g.Num, CPU: g.CPU, RAM: g.RAM, Disk: g.Disk}
}

func (s spelling) fields(c *cluster, built schema.Props) schema.Props {
	fields := maps.Clone(built)
	fields["name"], fields["description"] = c.Name, nil
	wantsBlank := s.resource != nil && s.resource.Props["description"] == ""
	if text := c.description().Text; text != "" || wantsBlank {
		fields["description"] = text
	}
	if len(c.Workers) > 0 {
		fields["workers"] = schema.ValueOf(s.workers(c))
	}
	if s.resource == nil {
		return fields
	}
	if s.resource.DefaultName && s.resource.Props["id"] != nil {
		fields["name"] = s.resource.Name
	}
	if s.resource.Props["extnetID"] == 0.0 { // whichever the platform chose
		fields["extnetID"] = 0.0
	}
	show := func(path schema.Path, from *schema.Resource) {
		if _, visible := fields[path[0]]; visible {
			fields = path.With(fields, path.Lookup(from.Props))
		}
	}
	for _, key := range []string{"sepID", "pool", "chipset"} {
		show(schema.Path{"masters", key}, s.had)
	}
	if s.hadProps.Masters.EffectiveChipset() == s.props.Masters.EffectiveChipset() {
		show(schema.Path{"masters", "chipset"}, s.resource)
	}
	if s.facts[decort.AdoptedFact] != "" {
		for _, text := range s.resource.Defaulted {
			if path, err := schema.ParsePath(text); err == nil && path[0] != "workers" {
				show(path, s.resource)
			}
		}
	}
	return fields
}

// workers lists the groups in the spec's order, and then the others.
func (s spelling) workers(c *cluster) decort.Groups {
	position := func(g decort.Group) int {
		if i := slices.IndexFunc(s.groups, func(named decort.Group) bool { return named.Name == g.Name }); i >= 0 {
			return i
		}
		return len(s.groups)
	}
	var groups decort.Groups
	for _, g := range c.Workers {
		groups = append(groups, s.group(g))
	}
	slices.SortStableFunc(groups, func(a, b decort.Group) int { return cmp.Compare(position(a), position(b)) })
	return groups
}

// group leaves out the labels, taints and annotations that no resource names: the platform may add its own.
func (s spelling) group(g group) decort.Group {
	observed := decort.Group{
		Name: g.Name, Nodes: g.nodes(),
		Labels: pairs(g.Labels), Annotations: pairs(g.Annotations), Taints: slices.Compact(slices.Sorted(slices.Values(g.Taints))),
	}
	if s.resource == nil {
		return observed
	}
	unnamed := func(names func(decort.Group) bool) bool {
		return !slices.ContainsFunc(s.groups, func(named decort.Group) bool { return named.Name == g.Name && names(named) })
	}
	maps.DeleteFunc(observed.Labels, func(key, _ string) bool {
		return unnamed(func(named decort.Group) bool { _, set := named.Labels[key]; return set })
	})
	maps.DeleteFunc(observed.Annotations, func(key, _ string) bool {
		return unnamed(func(named decort.Group) bool { _, set := named.Annotations[key]; return set })
	})
	observed.Taints = slices.DeleteFunc(observed.Taints, func(taint string) bool {
		return unnamed(func(named decort.Group) bool { return slices.Contains(named.Taints, taint) })
	})
	named := s.groups.Get(g.Name)
	if named == nil {
		return observed
	}
	if named.Disk == 0 {
		observed.Disk = 0
	}
	if decort.Inherited(s.facts, g.Name) {
		observed = observed.Excused(s.resource, *named)
	}
	had := cmp.Or(s.hadProps.Workers.Get(g.Name), named)
	observed.Hardware = had.Hardware
	if given, made := s.hardware[g.Name]; made {
		observed.Hardware = given
	}
	if observed.EffectiveChipset() == named.EffectiveChipset() {
		observed.Chipset = named.Chipset
	}
	observed.UserData = had.UserData
	if g.userData != nil {
		observed.UserData = *g.userData
		// Data that no resource accounts for may hold anyone's secrets.
		if len(*g.userData) > 0 && unnamed(func(named decort.Group) bool { return schema.Equal(named.UserData, *g.userData) }) {
			observed.UserData = "(other data)"
		}
	}
	return observed
}

func pairs(entries []string) map[string]string {
	byKey := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "=")
		byKey[key] = value
	}
	return byKey
}

func outputs(c *cluster) map[string]string {
	workers := make([]decort.GroupOutput, len(c.Workers))
	for i, g := range c.Workers {
		workers[i] = g.output()
	}
	all := map[string]string{
		"id": c.key(), "name": c.Name, "status": c.Status, "techStatus": c.TechStatus, "workers": jsonText(workers),
		"accountID": strconv.Itoa(c.AccountID), "rgID": strconv.Itoa(c.RGID), "vinsID": strconv.Itoa(c.VinsID),
	}
	if c.masters != nil {
		all["masters"] = jsonText(c.masters.output())
	}
	return all
}

func (g *group) output() decort.GroupOutput {
	output := decort.GroupOutput{ID: g.ID, Name: g.Name, Count: g.Num, CPU: g.CPU, RAM: g.RAM, Disk: g.Disk}
	for _, n := range g.Nodes {
		output.Nodes = append(output.Nodes, decort.NodeOutput(n))
	}
	return output
}
