package lxd

import (
	"slices"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/plan/plan/schema"
)

func TestInstanceDefinition(t *testing.T) {
	isInstance := func(kind *schema.Kind) bool { return kind.Name == InstanceKind }
	ctx := cuecontext.New()
	spec := ctx.CompileString(Platform.Kinds[slices.IndexFunc(Platform.Kinds, isInstance)].CUE).LookupPath(cue.ParsePath("#Spec"))
	for text, valid := range map[string]bool{
		`source: "busybox", config: {"limits.cpu": 2}, devices: eth0: {type: "nic", mtu: 1400}`: true,
		`source: none: true, config: [{key: "a", value: true}]`:                                 true,
		`config: {}, devices: {}`:    true,
		`config: []`:                 true,
		`devices: eth0: parent: "b"`: false,
		`source: image: "busybox"`:   false,
	} {
		if err := spec.Unify(ctx.CompileString(text)).Validate(cue.Concrete(true)); (err == nil) != valid {
			t.Errorf("%s: valid is %v, and the error %v", text, valid, err)
		}
	}
}
