package driver

import (
	"fmt"

	"github.com/plan/plan/schema"
)

// Versions are the props of a target's resources, each decoded into the kind's struct.
type Versions[T any] struct {
	// All holds Want's first, then Had's, then those of the Attempts.
	All []T
	// Recorded holds Had's, or is nil.
	Recorded *T
}

// VersionsOf decodes all of a target's resources.
func VersionsOf[T any](t *Target) (Versions[T], error) {
	var versions Versions[T]
	for _, resource := range append([]*schema.Resource{t.Want, t.Had}, t.Attempts...) {
		if resource == nil {
			continue
		}
		props, err := schema.DecodeAs[T](resource.Props)
		if err != nil {
			return Versions[T]{}, fmt.Errorf("cannot read the fields of %s: %w", t.Address, err)
		}
		versions.All = append(versions.All, props)
		if resource == t.Had {
			versions.Recorded = &props
		}
	}
	return versions, nil
}

// Current returns the props of [Target.Resource], or the zero value for an object that no spec describes.
func (v Versions[T]) Current() (current T) {
	if len(v.All) > 0 {
		return v.All[0]
	}
	return current
}
