// This file lets "cue vet -c" check the whole spec, #out included. plan has the
// schemas built in, and explains mistakes best without it: name spec.cue, not the folder.
//
// An editor completes a resource's fields and #out where the resource begins
// with its kind's definition, such as schemas.#LxdInstance & {...}.
package infra

import "IMPORT"

schemas.#Spec
