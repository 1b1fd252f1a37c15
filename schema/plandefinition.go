package schema

import _ "embed" // for the CUE file

//go:embed plan.cue
var planCUE string

// PlanDefinition defines the JSON form of a [Plan].
var PlanDefinition = &Definition{CUE: planCUE}
