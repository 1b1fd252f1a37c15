package schema

import _ "embed" // for the CUE files

var (
	//go:embed spec.cue
	specCUE string
	//go:embed plan.cue
	planCUE string
	//go:embed policy.cue
	policyCUE string
	//go:embed waiver.cue
	waiverCUE string
)

// The definitions that belong to no platform.
var (
	// CommonDefinition has the fields and outputs of every kind, and those of stacks.
	CommonDefinition = &Definition{CUE: specCUE}
	// PlanDefinition has the JSON form of a [Plan].
	PlanDefinition = &Definition{CUE: planCUE}
	// RuleDefinition has the fields of one rule of a policy.
	RuleDefinition = &Definition{CUE: policyCUE}
	// WaiverDefinition has the fields of one waiver.
	WaiverDefinition = &Definition{CUE: waiverCUE}
)
