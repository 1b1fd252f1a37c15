package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/compiler/policy"
)

func TestExecUnderPolicy(t *testing.T) {
	runScripts(t, "review/exec", testscript.Params{
		Setup: setupDECORT,
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"decort": decortScriptCommand},
	})
}

// TestPullRequestStory runs in a namespace that has no network.
func TestPullRequestStory(t *testing.T) {
	runBridgeScripts(t, "review/story", testscript.Params{
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"digest": digestScriptCommand},
	})
}

// digest FILE VARIABLE sets a variable to the first digest in a file.
func digestScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: digest FILE VARIABLE")
	}
	digest := regexp.MustCompile(`sha256:[0-9a-f]{64}`).FindString(ts.ReadFile(args[0]))
	if digest == "" {
		ts.Fatalf("%s holds no digest", args[0])
	}
	ts.Setenv(args[1], digest)
}

func readRepoFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repoRoot, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// fencedBlocks returns a page's code blocks in those languages.
func fencedBlocks(t *testing.T, page, languages string) (blocks []string) {
	t.Helper()
	for _, found := range regexp.MustCompile("(?ms)^```(?:"+languages+")\n(.*?)^```$").FindAllStringSubmatch(readRepoFile(t, page), -1) {
		blocks = append(blocks, found[1])
	}
	if blocks == nil {
		t.Fatalf("%s has no blocks of %s", page, languages)
	}
	return blocks
}

func TestPullRequestsPageQuotesTheStory(t *testing.T) {
	story := readRepoFile(t, "testdata/script/review/story/story.txtar")
	for _, block := range fencedBlocks(t, "docs/pull-requests.md", "cue|text") {
		if !strings.Contains(story, block) {
			t.Errorf("the story does not have:\n%s", block)
		}
	}
}

func TestPolicyPageHasValidPolicies(t *testing.T) {
	for _, block := range fencedBlocks(t, "docs/policy.md", "cue") {
		path := filepath.Join(t.TempDir(), "block.cue")
		if err := os.WriteFile(path, []byte(block), 0o600); err != nil {
			t.Fatal(err)
		}
		policies, waivers := []string{path}, []string(nil)
		if strings.HasPrefix(block, "waivers:") {
			policies, waivers = []string{policy.Baseline}, policies
		}
		if _, err := policy.Load(policies, policy.Options{Waivers: waivers}); err != nil {
			t.Errorf("%v\nin:\n%s", err, block)
		}
	}
}
