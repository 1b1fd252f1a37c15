package lxd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/canonical/lxd/shared/api"
	"github.com/canonical/lxd/shared/simplestreams"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

// newestImage returns the fingerprint of the newest image that has the source's properties and suits the instance.
// LXD matches properties only among its own images, and without regard to type or architecture.
func (s *session) newestImage(ctx context.Context, instance lxd.Instance) (string, error) {
	images, err := s.images(ctx, instance.Source)
	if err != nil {
		return "", err
	}
	architecture := instance.Architecture
	if architecture == "" && len(s.server.Architectures) > 0 {
		architecture = s.server.Architectures[0]
	}
	images = slices.DeleteFunc(images, func(image api.Image) bool {
		return !matches(image, instance.Source) || image.Architecture != architecture || image.Type != instance.Type
	})
	if len(images) == 0 {
		return "", missingImage(instance.Source, nil)
	}
	return slices.MaxFunc(images, func(a, b api.Image) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), a.UploadedAt.Compare(b.UploadedAt))
	}).Fingerprint, nil
}

// images lists the images of the source's server, or else of the session's.
func (s *session) images(ctx context.Context, source lxd.Source) (images []api.Image, err error) {
	server := s.client
	if source.Server != "" {
		address, err := url.Parse(source.Server)
		if err != nil {
			return nil, err
		}
		config, err := serverTLS(lxd.Connection{ServerCert: source.Certificate}, address.Hostname())
		if err != nil {
			return nil, err
		}
		server = &client{transport: tlsTransport(config), base: source.Server, project: api.ProjectDefaultName}
		defer server.transport.CloseIdleConnections()
		if source.Protocol == "simplestreams" {
			return simplestreams.NewClient(source.Server, http.Client{Transport: server.transport, Timeout: time.Minute}, "plan").ListImages()
		}
	}
	_, err = server.get(ctx, "/images?recursion=1", &images)
	return images, err
}

func matches(image api.Image, source lxd.Source) bool {
	for key, value := range source.Properties {
		if image.Properties[key] != value {
			return false
		}
	}
	return source.Alias == "" && strings.HasPrefix(image.Fingerprint, source.Fingerprint) ||
		source.Alias != "" && slices.ContainsFunc(image.Aliases, func(alias api.ImageAlias) bool { return alias.Name == source.Alias })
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
	server := cmp.Or(source.Server, "LXD")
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
