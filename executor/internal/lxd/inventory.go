package lxd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// An inventory tells whether a server has what an instance needs. It reads each object once.
type inventory struct {
	*session
	// objects holds what has been read, by kind and name; nil if it is not there.
	objects map[[2]string]*object
	// catalogues holds the images of each image server, and the server's own under "".
	catalogues map[string][]api.Image
	// coming holds the kind and name of what will be there in time.
	coming map[[2]string]bool
}

func (s *session) newInventory() *inventory {
	return &inventory{s, map[[2]string]*object{}, map[string][]api.Image{}, map[[2]string]bool{}}
}

func (v *inventory) object(ctx context.Context, kind, name string) (*object, error) {
	if o, read := v.objects[[2]string{kind, name}]; read {
		return o, nil
	}
	o, err := v.fetch(ctx, collectionOf(kind), name)
	if err == nil {
		v.objects[[2]string{kind, name}] = o
	}
	return o, err
}

// suggest returns the next step for a name that no object of a kind has. A large server takes too long to list them.
func (v *inventory) suggest(ctx context.Context, kind, name string) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	all, err := v.list(ctx, collectionOf(kind), false)
	if err != nil {
		return "check the name"
	}
	return schema.Suggest(name, schema.SortedKeys(all.byName))
}

func (v *inventory) catalogue(ctx context.Context, source lxd.Source) (_ []api.Image, err error) {
	server := source.Server + source.Remote
	images, listed := v.catalogues[server]
	if !listed {
		images, err = v.images(ctx, source)
		if err == nil || source.Server != "" { // one that is out of reach is not waited for again
			v.catalogues[server] = images
		}
	}
	return images, err
}

// checkSource checks a source that is on the server itself.
func (v *inventory) checkSource(ctx context.Context, instance lxd.Instance) error {
	source := instance.Source
	switch {
	case source.None || source.Server != "" || source.Remote != "" || !schema.Known(schema.PropsOf(source)):
		return nil
	case source.Copy != "":
		original, _, _ := strings.Cut(source.Copy, "/")
		return v.checkExists(ctx, lxd.InstanceKind, original)
	}
	all, err := v.catalogue(ctx, source)
	if err != nil {
		return err
	}
	var unfit error
	for _, image := range matching(all, source) {
		switch {
		case image.Type != instance.Type:
			unfit = fmt.Errorf("its image is for a %s, not a %s\nname another image, or change type", image.Type, instance.Type)
		case otherArchitecture(instance, image.Architecture):
			unfit = wrongArchitecture(instance, image.Architecture)
		default:
			return nil
		}
	}
	if unfit != nil {
		return unfit
	}
	return missingImage(source, all)
}

// checkImageServer checks that an image server offers the source. LXD may reach one that this machine
// cannot, and a bare alias stands for this machine's architecture, so only a clear absence is an error.
func (v *inventory) checkImageServer(ctx context.Context, source lxd.Source) error {
	if source.Server+source.Remote == "" || !schema.Known(schema.PropsOf(source)) {
		return nil
	}
	_, private, err := v.locate(source)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	all, err := v.catalogue(ctx, source)
	if err != nil && private != nil {
		return err // exec has to reach this one itself
	}
	variant := func(alias string) bool { return strings.HasPrefix(alias, source.Alias+"/") }
	if len(all) == 0 || len(matching(all, source)) > 0 || slices.ContainsFunc(aliasesOf(all), variant) {
		return nil
	}
	return missingImage(source, all)
}

// checkPlace checks that the server can run an instance, and has the profiles, networks and storage that it names.
func (v *inventory) checkPlace(ctx context.Context, instance lxd.Instance) error {
	var errs []error
	if instance.Target != "" && !v.server.ServerClustered {
		errs = append(errs, fmt.Errorf("LXD at %s is not a cluster\nremove target", v.where))
	} else if instance.Target != "" && schema.Known(instance.Target) {
		members, err := v.cluster(ctx)
		if err == nil {
			_, err = members.pick(instance.Target)
		}
		errs = append(errs, err)
	}
	if instance.Type == lxd.VirtualMachine && !v.server.ServerClustered && !strings.Contains(v.server.Driver, "qemu") {
		errs = append(errs, fmt.Errorf("LXD at %s cannot run virtual machines\nit needs QEMU and KVM; see lxc warning list", v.where))
	}
	for _, profile := range instance.Profiles {
		errs = append(errs, v.checkExists(ctx, lxd.ProfileKind, profile))
	}
	for _, name := range schema.SortedKeys(instance.Devices) {
		switch device := instance.Devices[name]; {
		case device["type"] == "nic" && device["network"] != "":
			errs = append(errs, v.checkExists(ctx, lxd.NetworkKind, device["network"]))
		case device["type"] == "disk" && device["pool"] != "":
			errs = append(errs, v.checkStorage(ctx, name, device["pool"], device["source"]))
		}
	}
	return errors.Join(errs...)
}

func (v *inventory) checkExists(ctx context.Context, kind, name string) error {
	if !schema.Known(name) || v.coming[[2]string{kind, name}] {
		return nil
	}
	o, err := v.object(ctx, kind, name)
	if err == nil && o == nil {
		err = fmt.Errorf("LXD at %s has no %s named %q\n%s", v.where, kind, name, v.suggest(ctx, kind, name))
	}
	return err
}

// checkStorage checks a disk's pool and, but for a root disk, its volume. A client that may not
// read them, or a cluster that has the volume on several members, leaves the question to LXD.
func (v *inventory) checkStorage(ctx context.Context, device, pool, volume string) error {
	absent := func(names ...string) bool {
		_, err := v.get(ctx, pathOf("storage-pools", names...), &struct{}{})
		return notFound(err)
	}
	volume = strings.TrimPrefix(volume, "custom/")
	switch {
	case !schema.Known(pool):
	case absent(pool):
		return fmt.Errorf("LXD at %s has no storage pool %q, which the device %s needs\nsee lxc storage list", v.where, pool, device)
	case volume != "" && schema.Known(volume) && !strings.Contains(volume, "/") && absent(pool, "volumes", "custom", volume):
		return fmt.Errorf("LXD at %s has no volume %q in the pool %s, which the device %s needs\nmake or copy it there with lxc storage volume", v.where, volume, pool, device)
	}
	return nil
}
