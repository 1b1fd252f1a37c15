package decort

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

func (p place) holds(c *cluster) bool { return (p.rgID != 0 || p.rgName != "") && p.admits(c) }

// admits reports whether nothing that is given speaks against a cluster.
func (p place) admits(c *cluster) bool {
	return (p.rgID == 0 || p.rgID == c.RGID) && (p.rgName == "" || p.rgName == c.RGName) && p.ownedBy(c.AccountID, c.AccountName)
}

func (p place) ownedBy(id int, name string) bool {
	return (p.accountID == 0 || p.accountID == id) && (p.accountName == "" || p.accountName == name)
}

// fieldError names the field of the spec that a failed look-up comes from.
func fieldError(field, hint, format string, args ...any) error {
	return schema.Problem{Path: schema.Path{field}, Message: fmt.Sprintf(format, args...), Hint: hint}
}

const checkRights = "check it, and this login's rights"

func (c cloud) resourceGroup(ctx context.Context, p place) (resourceGroup, error) {
	if cached, ok := c.places.Load(p); ok {
		return cached.(resourceGroup), nil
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

func (c cloud) resourceGroupByID(ctx context.Context, p place) (resourceGroup, error) {
	rg, err := get[resourceGroup](ctx, c, api("rg/get", map[string]any{"rgId": p.rgID}))
	switch {
	case unreachable(err) || err == nil && rg.ID == 0:
		err = fieldError("rgID", checkRights, "resource group %d is missing or forbidden", p.rgID)
	case err == nil && !p.ownedBy(rg.AccountID, rg.AccountName):
		err = fieldError("rgID", "correct or drop the account", "resource group %d belongs to account %d, %q", p.rgID, rg.AccountID, rg.AccountName)
	}
	return rg, err
}

func (c cloud) resourceGroupByName(ctx context.Context, p place) (resourceGroup, error) {
	accountID := p.accountID
	if accountID == 0 {
		accounts, err := list[entry](ctx, c, api("account/list", nil))
		if err != nil {
			return resourceGroup{}, err
		}
		account, err := named(accounts, p.accountName, "accountName", "account")
		if err != nil {
			return resourceGroup{}, err
		}
		accountID = account.ID
	}
	groups, err := list[entry](ctx, c, api("account/listRG", map[string]any{"accountId": accountID}))
	if unreachable(err) {
		err = fieldError("accountID", checkRights, "account %d is missing or forbidden", accountID)
	}
	if err != nil {
		return resourceGroup{}, err
	}
	rg, err := named(groups, p.rgName, "rgName", "resource group")
	return resourceGroup{entry: rg, AccountID: accountID}, err
}

// named picks the one entry of a name, passing over those that are gone or were never made.
func named(entries []entry, name, field, what string) (entry, error) {
	var matches []entry
	var names []string
	for _, e := range entries {
		if e.Status == "MODELED" || strings.HasPrefix(e.Status, "DELET") || strings.HasPrefix(e.Status, "DESTROY") {
			continue
		}
		names = append(names, e.Name)
		if e.Name == name {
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
	return list[catalogItem](ctx, c, api("k8ci/list", nil))
}
