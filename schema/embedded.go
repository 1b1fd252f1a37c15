package schema

import _ "embed" // for the CUE files

//go:embed spec.cue
var specCUE string

// Common defines the fields and outputs that every kind has.
var Common = &Definition{CUE: specCUE}
