package lxd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// advise goes by what was asked, since servers word their refusals differently.
func (instances) advise(ctx context.Context, a *act, refusal error) error {
	if a.Action.Verb != schema.Create {
		return cmp.Or(a.adviseOnKeys(refusal), refusal)
	}
	instance, err := schema.DecodeAs[lxd.Instance](a.Resource().Props)
	if err != nil {
		return errors.Join(refusal, err)
	}
	v := a.newInventory()
	lack := errors.Join(v.checkSource(ctx, instance), v.checkPlace(ctx, instance))
	if advised := cmp.Or(lack, a.adviseOnKeys(refusal)); advised != nil {
		return advised
	}
	switch source := instance.Source; {
	case source.Copy != "":
	case a.lacksRootDisk(ctx):
		return fmt.Errorf("%w\n%s", refusal, `list a profile that has a root disk, or add  devices: root: {type: "disk", path: "/", pool: "default"}`)
	case source.Server != "" && a.protocol.HasExtension("image_registries"):
		return fmt.Errorf("%w\nthis server takes images only from its registries: see lxc image registry list, or run  lxc image registry create NAME url=%s", refusal, source.Server)
	}
	return refusal
}

// adviseOnKeys returns a refusal with the next step if it quotes a key that no instance is known to take, and otherwise nil.
func (a *act) adviseOnKeys(refusal error) error {
	known := a.in.declared.Fields().Get("config").Keys.Names()
	config, _ := a.Resource().Props["config"].(schema.Props)
	for _, key := range schema.SortedKeys(config) {
		isKnown := lxd.FreeKey(key) || slices.Contains(known, key)
		if !isKnown && strings.Contains(refusal.Error(), key) {
			return fmt.Errorf("%w\n%s %s", refusal, schema.Suggest(key, known), `(keys of your own start with "user.")`)
		}
	}
	return nil
}

// lacksRootDisk reports whether the step's instance is seen to get no root disk.
func (a *act) lacksRootDisk(ctx context.Context) bool {
	layers, err := a.profileLayers(ctx, schema.Texts(a.Resource().Props, "profiles"))
	if err != nil {
		return false // the refusal is told without advice
	}
	devices, _ := lxd.Effective(append(layers, a.Resource().Props)...)["devices"].(schema.Props)
	for _, device := range devices {
		if (schema.Path{"type"}).Lookup(device) == "disk" && (schema.Path{"path"}).Lookup(device) == "/" {
			return false
		}
	}
	return true
}

// profileLayers returns the settings of those of the profiles that are there, in order.
func (s *session) profileLayers(ctx context.Context, names []string) ([]schema.Props, error) {
	var layers []schema.Props
	for _, name := range names {
		profile, err := s.fetch(ctx, collectionOf(lxd.ProfileKind), name)
		if err != nil {
			return nil, err
		}
		if profile != nil {
			layers = append(layers, schema.PropsOf(profile.writable))
		}
	}
	return layers, nil
}
