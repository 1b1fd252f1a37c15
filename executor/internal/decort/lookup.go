package decort

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/decort"
)

// A place is how a spec names a resource group.
type place struct {
	rgID, accountID     int
	rgName, accountName string
}

func placeOf(c decort.Cluster) place { return place{c.RGID, c.AccountID, c.RGName, c.AccountName} }

func (p place) known() bool {
	return (p.rgID != 0 || p.rgName != "") && schema.Known(p.rgName) && schema.Known(p.accountName)
}

func (p place) holds(c *cluster) bool {
	return (p.rgID == c.RGID || p.rgID == 0 && p.rgName == c.RGName) && p.ownedBy(c.AccountID, c.AccountName)
}

func (p place) ownedBy(id int, name string) bool {
	return (p.accountID == 0 || p.accountID == id) && (p.accountName == "" || p.accountName == name)
}

// fieldError names the field of the spec that a failed look-up comes from.
func fieldError(field, hint, format string, args ...any) error {
	return fmt.Errorf("%s: %s; %s", field, fmt.Sprintf(format, args...), hint)
}

const checkRights = "check it, and this login's rights"

func (c cloud) resourceGroup(ctx context.Context, p place) (entry, error) {
	if cached, ok := c.places.Load(p); ok {
		return cached.(entry), nil
	}
	find := c.resourceGroupByName
	if p.rgID != 0 {
		find = c.resourceGroupByID
	}
	rg, err := find(ctx, p)
	if err == nil {
		c.places.Store(p, rg)
	}
	return rg, err
}

func (c cloud) resourceGroupByID(ctx context.Context, p place) (entry, error) {
	rg, err := get[struct {
		entry
		AccountID   int    `json:"accountId"`
		AccountName string `json:"accountName"`
	}](ctx, c, api("rg/get", map[string]any{"rgId": p.rgID}))
	switch {
	case unreachable(err) || err == nil && rg.ID == 0:
		err = fieldError("rgID", checkRights, "resource group %d is missing or forbidden", p.rgID)
	case err == nil && !p.ownedBy(rg.AccountID, rg.AccountName):
		err = fieldError("rgID", "correct or drop the account", "resource group %d belongs to account %d, %q", p.rgID, rg.AccountID, rg.AccountName)
	}
	return rg.entry, err
}

func (c cloud) resourceGroupByName(ctx context.Context, p place) (entry, error) {
	accountID := p.accountID
	if accountID == 0 {
		accounts, err := list[entry](ctx, c, api("account/list", nil))
		if err != nil {
			return entry{}, err
		}
		account, err := named(accounts, p.accountName, "accountName", "account")
		if err != nil {
			return entry{}, err
		}
		accountID = account.ID
	}
	groups, err := list[entry](ctx, c, api("account/listRG", map[string]any{"accountId": accountID}))
	if unreachable(err) {
		err = fieldError("accountID", checkRights, "account %d is missing or forbidden", accountID)
	}
	if err != nil {
		return entry{}, err
	}
	return named(groups, p.rgName, "rgName", "resource group")
}

// named picks the one entry of a name, passing over those that are gone or were never made.
func named(entries []entry, name, field, what string) (entry, error) {
	var matches []entry
	var names []string
	for _, e := range entries {
		if e.Status == "MODELED" || strings.HasPrefix(e.Status, "DELET") || strings.HasPrefix(e.Status, "DESTROY") {
			continue
		}
		if names = append(names, e.Name); e.Name == name {
			matches = append(matches, e)
		}
	}
	switch len(matches) {
	case 0:
		return entry{}, fieldError(field, schema.Suggest(name, names), "%s %q is missing or forbidden", what, name)
	case 1:
		return matches[0], nil
	}
	return entry{}, fieldError(field, "give its id instead", "%q names more than one %s: %s", name, what, keys(matches))
}

func keys[T interface{ key() string }](items []T) string {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.key()
	}
	return strings.Join(ids, ", ")
}

type catalogItem struct {
	entry
	NetworkPlugins []string `json:"networkPlugins"`
}

// pluginName returns the wanted network plugin as the catalog item spells it.
func pluginName(catalog []catalogItem, want decort.Cluster) (string, error) {
	i := slices.IndexFunc(catalog, func(item catalogItem) bool { return item.ID == want.K8CIID })
	if i < 0 {
		return "", fieldError("k8ciID", "this login can use "+keys(catalog), "catalog item %d is missing, disabled or forbidden", want.K8CIID)
	}
	offered := catalog[i].NetworkPlugins
	if len(offered) == 0 {
		return want.NetworkPlugin, nil
	}
	for _, plugin := range offered {
		if plainPlugin(plugin) == want.NetworkPlugin {
			return plugin, nil
		}
	}
	return "", fieldError("networkPlugin", "choose from "+strings.Join(offered, ", "), "catalog item %d has no %s", want.K8CIID, want.NetworkPlugin)
}

// plainPlugin also mends a misspelling that is in the vendor's code.
func plainPlugin(name string) string {
	return strings.Replace(strings.ToLower(name), "weawenet", "weavenet", 1)
}

func (c cloud) catalog(ctx context.Context) ([]catalogItem, error) {
	return list[catalogItem](ctx, c, api("k8ci/list", map[string]any{"includeDisabled": false}))
}

// Prepare implements [driver.Preparer].
func (s *session) Prepare(ctx context.Context, steps []*driver.Step) []error {
	errs := make([]error, len(steps))
	var catalog []catalogItem
	for i, step := range steps {
		c, exists := s.cloudFor(&step.Target), step.Found.Exists
		switch verb := step.Action.Verb; {
		case verb == schema.Adopt && exists:
			errs[i] = misfit(step.Want, step.Found.Fields)
		case verb == schema.Adopt:
			errs[i] = creatable(step.Want)
		case verb == decort.AddGroup && exists:
			errs[i] = needsNoReplacement(step, step.Found)
		case verb == schema.Create && !exists:
			if catalog == nil {
				catalog, errs[i] = c.catalog(ctx)
			}
			if errs[i] == nil {
				_, _, errs[i] = c.resolve(ctx, schema.As[decort.Cluster](step.Want.Props), catalog)
			}
		}
	}
	return errs
}

// resolve looks up what a create call needs.
func (c cloud) resolve(ctx context.Context, want decort.Cluster, catalog []catalogItem) (rgID int, plugin string, err error) {
	if plugin, err = pluginName(catalog, want); err != nil || !placeOf(want).known() {
		return 0, plugin, err
	}
	rg, err := c.resourceGroup(ctx, placeOf(want))
	if err == nil && rg.Status != "CREATED" && rg.Status != "ENABLED" {
		err = fmt.Errorf("resource group %d, %q, is %s and takes no new cluster", rg.ID, rg.Name, rg.Status)
	}
	return rg.ID, plugin, err
}

func creatable(want *schema.Resource) error {
	if id := want.Props["id"]; id != nil {
		return fieldError("id", checkRights, "cluster %s is missing, destroyed or forbidden", jsonText(id))
	}
	var problems schema.Problems
	if decort.CheckCreate(want, schema.Report{Problems: &problems}); problems.Err() != nil {
		return fmt.Errorf("there is no cluster %q to adopt, and none can be made:\n%w", want.Name, problems)
	}
	return nil
}

// misfit names the fields in which a cluster differs from a resource and cannot be changed.
func misfit(want *schema.Resource, seen schema.Props) error {
	var faults []string
	for _, change := range schema.Diff(schema.Overlay(want.Props, seen), want.Props) {
		if change.To != nil && decort.Platform.Kinds[0].Fields().Effect(change.Path) == schema.Replaces {
			faults = append(faults, fmt.Sprintf("%s is %s and cannot become %s", change.Path, jsonText(change.From), jsonText(change.To)))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("the cluster cannot be adopted: %s; adopt it as it is", strings.Join(faults, ", "))
}

// needsNoReplacement fails if a group that was to be added is there in a form that the plan does not mend.
func needsNoReplacement(step *driver.Step, seen driver.Sighting) error {
	have, want := decort.WorkersOf(seen.Fields).Get(step.Action.Part), decort.WorkersOf(step.Want.Props).Get(step.Action.Part)
	if have == nil || want == nil || step.Action.Details[decort.DetailReplaces] != "" {
		return nil
	}
	for _, change := range have.Rebuilds(*want) {
		if schema.Known(change.To) {
			return fmt.Errorf("%s differs, which takes a new group, and this plan lists none; compile with --live", change.Path)
		}
	}
	return nil
}
