package convert

import "github.com/plan/plan/compiler/convert/internal/salt"

// Salt converts a file of states.
func Salt(file string, options Options) (*Result, error) { return run(salt.Convert, file, options) }
