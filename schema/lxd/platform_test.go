package lxd

import (
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
)

func TestInstanceDefinition(t *testing.T) {
	ctx := cuecontext.New()
	spec := ctx.CompileString(instanceCUE).LookupPath(cue.ParsePath("#Spec"))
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
