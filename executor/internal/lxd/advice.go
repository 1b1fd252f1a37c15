package lxd

import (
	"context"
	"fmt"
	"strings"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// advise adds the next step to LXD's refusal of a common mistake. It goes by what was asked, since servers word it differently.
func (a *act) advise(ctx context.Context, err error) error {
	if !refused(err) || driver.IsTransient(err) || a.Kind == lxd.NetworkKind {
		return err
	}
	props := a.Resource().Props
	config, _ := props["config"].(schema.Props)
	for _, key := range schema.SortedKeys(config) {
		if !lxd.KnownInstanceKey(key) && strings.Contains(err.Error(), key) {
			return fmt.Errorf("%w\n%s", err, lxd.SuggestInstanceKey(key))
		}
	}
	if a.Kind != lxd.InstanceKind || a.Action.Verb != schema.Create || (schema.Path{"source", "copy"}).Lookup(props) != nil {
		return err
	}
	if a.lacksRootDisk(ctx) {
		return fmt.Errorf("%w\n%s", err, `list a profile that has a root disk, or add  devices: root: {type: "disk", path: "/", pool: "default"}`)
	}
	if server, _ := (schema.Path{"source", "server"}).Lookup(props).(string); server != "" && a.protocol.HasExtension("image_registries") {
		return fmt.Errorf("%w\nthis server takes images only from its registries: see lxc image registry list, or run  lxc image registry create NAME url=%s", err, server)
	}
	return err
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
		profile, err := s.fetch(ctx, lxd.ProfileKind, name)
		if err != nil {
			return nil, err
		}
		if profile != nil {
			layers = append(layers, schema.PropsOf(profile.writable))
		}
	}
	return layers, nil
}
