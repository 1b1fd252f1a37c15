package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

// exactImage returns the image with that id or that very name.
func (s *session) exactImage(ctx context.Context, text string) (*image, error) {
	return s.resolveImage(ctx, text, func(x *index[image]) (*image, error) {
		found, err := x.resolve(text)
		if missing, ok := errors.AsType[*missingError](err); ok {
			if near, _ := pickImage(x, text, openstack.DeprecatedImages); near != nil { // the error is told either way
				missing.hint = fmt.Sprintf("write the whole name, %q: a part matches only on a server that has imageExclude", near.Name)
			}
		}
		return found, err
	})
}

// imageFor returns the image that a text means for a server's resource, whose imageExclude is exclude.
func (s *session) imageFor(ctx context.Context, resource *schema.Resource, text, exclude string) (*image, error) {
	if openstack.MatchesImageByPart(resource) {
		return s.resolveImage(ctx, text, func(x *index[image]) (*image, error) { return pickImage(x, text, exclude) })
	}
	return s.exactImage(ctx, text)
}
