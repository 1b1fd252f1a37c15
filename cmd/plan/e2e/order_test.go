package e2e

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plan/plan/cmd/plan/internal/cli"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

const specToShuffle = `{"stack": "shop", "connections": {"one": {"kind": "lxd", "remote": "a", "host": "here"}, "two": {"kind": "lxd", "remote": "b", "host": "here"}, "here": {"kind": "host"}},
"outputs": {"db": "${{ db.ipv4 }}", "app": "${{ site/app.name }}"},
"resources": {
	"br0": {"kind": "host.bridge", "cidr": "10.2.0.0/24", "mtu": 1300},
	"lan": {"kind": "openstack.network", "cidr": "10.0.0.0/24", "router": {"externalNetwork": "public"}},
	"data": {"kind": "openstack.volume", "size": 1},
	"db": {"kind": "openstack.server", "image": "i", "flavor": "f", "network": "lan", "volumes": ["data"], "meta": {"a": "1", "b": "2"}},
	"site": {"kind": "stack", "connection": "one", "maxUnavailable": 1, "resources": {
		"base": {"kind": "lxd.profile", "devices": {"eth0": {"type": "nic", "nictype": "bridged", "parent": "br0"}}},
		"app": {"kind": "lxd.instance", "source": "busybox", "profiles": ["site-base"],
			"config": {"user.db": "${{ db.ipv4 }}", "user.a": "${{ secret.env.A }}", "user.b": "${{ secret.env.B }}"}},
		"far": {"kind": "lxd.instance", "source": "busybox", "connection": "two", "dependsOn": ["app", "base"]}}}}}`

// scatter writes each leaf of a document to one of the files as a CUE field of its own, in random order.
func scatter(random *rand.Rand, value any, labels string, files [][]string) {
	if fields, ok := value.(schema.Props); ok {
		for _, key := range schema.SortedKeys(fields) {
			scatter(random, fields[key], fmt.Sprintf("%s%q: ", labels, key), files)
		}
		return
	}
	text, _ := json.Marshal(value)
	lines := &files[random.IntN(len(files))]
	*lines = append(*lines, labels+string(text))
	last, other := len(*lines)-1, random.IntN(len(*lines))
	(*lines)[last], (*lines)[other] = (*lines)[other], (*lines)[last]
}

// The digest covers the resources, the actions, their order and their edges.
func TestOrderOfFieldsAndFilesChangesNothing(t *testing.T) {
	var spec any
	if err := json.Unmarshal([]byte(specToShuffle), &spec); err != nil {
		t.Fatal(err)
	}
	digests := map[string]bool{}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		files := make([][]string, 1+random.IntN(4))
		scatter(random, spec, "", files)
		args := []string{"compile", "--rollback", "--state", filepath.Join(repoRoot, "testdata", "format1", "export.json")}
		dir := t.TempDir()
		for _, i := range random.Perm(len(files)) {
			name := filepath.Join(dir, fmt.Sprint(i, ".cue"))
			if err := os.WriteFile(name, []byte(strings.Join(files[i], "\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			args = append(args, name)
		}
		var stdout, stderr bytes.Buffer
		cli.Run(args, nil, &stdout, &stderr)
		plan, err := kinds.ReadPlan(stdout.Bytes())
		if err != nil || len(plan.Actions) < 10 {
			t.Fatalf("seed %d: %v\n%s", seed, err, &stderr)
		}
		if digests[plan.Digest] = true; len(digests) > 1 {
			t.Fatalf("seed %d gives another plan:\n%s", seed, &stdout)
		}
	}
}
