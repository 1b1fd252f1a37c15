package lxd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	lxdclient "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// newestImage returns the newest image that is the source and suits the instance.
// LXD matches properties only among its own images, and without regard to type or architecture.
func (s *session) newestImage(ctx context.Context, instance lxd.Instance) (api.Image, error) {
	images, err := s.images(ctx, instance.Source)
	if err != nil {
		return api.Image{}, err
	}
	architecture := instance.Architecture
	if architecture == "" && len(s.server.Architectures) > 0 {
		architecture = s.server.Architectures[0]
	}
	offered := images
	images = slices.DeleteFunc(matching(images, instance.Source), func(image api.Image) bool {
		return image.Architecture != architecture || image.Type != instance.Type
	})
	if len(images) == 0 {
		return api.Image{}, missingImage(instance.Source, offered)
	}
	return slices.MaxFunc(images, func(a, b api.Image) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), a.UploadedAt.Compare(b.UploadedAt))
	}), nil
}

// images lists the images of the source's server, or else of the session's.
func (s *session) images(ctx context.Context, source lxd.Source) (images []api.Image, err error) {
	source, private, err := s.locate(source)
	if err != nil {
		return nil, err
	}
	holder := s
	switch {
	case private != nil:
		holder, err = private.open(ctx, s.env)
	case source.Protocol == simplestreamsProtocol:
		return streamedImages(source)
	case source.Protocol == ociProtocol:
		return nil, fmt.Errorf("the OCI registry %s does not list its images", source.Server)
	case source.Server != "":
		holder, err = endpoint{Connection: lxd.Connection{Address: source.Server, ServerCert: source.Certificate}, public: true}.dial(s.env)
	}
	if err != nil {
		return nil, err
	}
	if holder != s {
		defer holder.Close()
	}
	_, err = holder.get(ctx, "/images?recursion=1", &images)
	return images, err
}

func streamedImages(source lxd.Source) ([]api.Image, error) {
	server, err := lxdclient.ConnectSimpleStreams(source.Server, &lxdclient.ConnectionArgs{
		TLSServerCert: source.Certificate, UserAgent: "plan", HTTPClient: &http.Client{Timeout: time.Minute},
		TransportWrapper: func(inner *http.Transport) lxdclient.HTTPTransporter { return driver.LimitedTransport{Inner: inner} },
	})
	if err != nil {
		return nil, err
	}
	return server.GetImages()
}

// matching returns the images that a source may mean. As for lxc, an alias that no image has may be the start of a fingerprint.
func matching(images []api.Image, source lxd.Source) []api.Image {
	if lxd.IsFingerprint(source.Alias) && !slices.Contains(aliasesOf(images), source.Alias) {
		source.Alias, source.Fingerprint = "", source.Alias
	}
	return slices.DeleteFunc(slices.Clone(images), func(image api.Image) bool {
		for key, value := range source.Properties {
			if image.Properties[key] != value {
				return true
			}
		}
		if source.Alias == "" {
			return !strings.HasPrefix(image.Fingerprint, source.Fingerprint)
		}
		return !slices.ContainsFunc(image.Aliases, func(alias api.ImageAlias) bool { return alias.Name == source.Alias })
	})
}

func aliasesOf(images []api.Image) []string {
	var names []string
	for _, image := range images {
		for _, alias := range image.Aliases {
			names = append(names, alias.Name)
		}
	}
	return names
}

// missingImage says that none of a server's images is the source.
func missingImage(source lxd.Source, images []api.Image) error {
	server := cmp.Or(source.Server, source.Remote, "LXD")
	switch aliases := aliasesOf(images); {
	case source.Alias != "" && len(aliases) > 0:
		return fmt.Errorf("%s has no image %q\n%s", server, source.Alias, schema.Suggest(source.Alias, aliases))
	case source.Alias != "":
		return fmt.Errorf("%s has no image %q\nimport one, or name an image server, as in \"ubuntu:24.04\"", server, source.Alias)
	case source.Fingerprint != "":
		return fmt.Errorf("%s has no image with the fingerprint %s\nsee lxc image list", server, source.Fingerprint)
	}
	return fmt.Errorf("%s has no image of this type and architecture with all of those properties\nsee lxc image list", server)
}

func otherArchitecture(instance lxd.Instance, architecture string) bool {
	return instance.Architecture != "" && schema.Known(instance.Architecture) && instance.Architecture != architecture
}

func wrongArchitecture(instance lxd.Instance, architecture string) error {
	return fmt.Errorf("its source is for %s, not %s\nname an image of that architecture, as in \"ubuntu:24.04/arm64\", or remove architecture",
		architecture, instance.Architecture)
}
