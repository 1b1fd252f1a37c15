package schema

import _ "embed" // for the CUE files

var (
	//go:embed policy.cue
	policyCUE string
	//go:embed waiver.cue
	waiverCUE string
)

// PolicyRule defines the fields of one rule of a policy.
var PolicyRule = &Definition{CUE: policyCUE}

// PolicyWaiver defines the fields of one waiver.
var PolicyWaiver = &Definition{CUE: waiverCUE}
