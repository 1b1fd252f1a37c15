package openstack

import (
	_ "embed"

	"github.com/plan/plan/schema"
)

// A Volume holds the normalised fields of volume.cue.
type Volume struct {
	Size             int               `json:"size,omitzero"`
	Type             string            `json:"type,omitzero"`
	Image            string            `json:"image,omitzero"`
	AvailabilityZone string            `json:"availabilityZone,omitzero"`
	Meta             map[string]string `json:"meta,omitempty"`
	Description      string            `json:"description,omitzero"`
}

//go:embed volume.cue
var volumeCUE string

var volumeKind = &schema.Kind{
	Name:       VolumeKind,
	Definition: &schema.Definition{CUE: volumeCUE},
	HoldsData:  true,
	NewProps:   func() any { return new(Volume) },
	Normalize:  normalizeVolume,
	Check:      checkVolume,
}

func normalizeVolume(r *schema.Resource, report schema.Report) {
	schema.RefuseEmpty(r.Props, report, map[string]string{
		"type": "for the cloud's choice", "availabilityZone": "for the cloud's choice", "image": "for a blank volume",
	})
	expandMeta(r.Props, report)
	v, ok := schema.DecodeOrReport[Volume](r.Props, report)
	if !ok {
		return
	}
	r.Props = schema.PropsOf(v)
}

func checkVolume(r *schema.Resource, report schema.Report) {
	v, ok := schema.DecodeOrReport[Volume](r.Props, report)
	if !ok {
		return
	}
	checkName(r, report)
	checkMeta(v.Meta, report)
	checkLength(v.Description, maxText, schema.Path{"description"}, report)
	if v.Size == 0 && r.State != schema.Absent {
		report.Error(schema.Path{"size"}, "a volume needs a size", "add size, in GB")
	}
}
