package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	repoRoot   = "../../../.."
	allScripts = repoRoot + "/testdata/script"
)

// fencedBlock matches the file that a comment names, if any, the language and the text.
var fencedBlock = regexp.MustCompile("(?ms)(?:^<!-- (\\S+) -->\n)?^```(\\w+)\n(.*?)^```$")

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob(filepath.Join(repoRoot, pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

func TestEveryPageWithCommandsIsFollowed(t *testing.T) {
	scripts, err := filepath.Glob(filepath.Join(allScripts, "*", "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	// The review scripts play the one page's story, and the DECORT scripts run the other's example.
	followed := "follow docs/pull-requests.md follow docs/decort.md"
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		if err != nil {
			t.Fatal(err)
		}
		followed += string(text)
	}
	commands := regexp.MustCompile("(?m)^```(?:sh|console)\n(?:[^`].*\n|\n)*?(?:\\$ )?plan ")
	for path, text := range manualPages(t) {
		page := strings.TrimPrefix(filepath.ToSlash(path), repoRoot+"/")
		if commands.MatchString(text) && !strings.Contains(followed, "follow "+page) {
			t.Errorf("%s shows commands, and no script in %s follows it", page, allScripts)
		}
		if strings.HasPrefix(page, "docs/how-to/") && strings.Contains(text, "```sh\n") {
			t.Errorf("%s has a sh block, of which only the plan commands are run; make it a console block", page)
		}
	}
}

func TestManualCommandsParse(t *testing.T) {
	commands := 0
	for path, text := range manualPages(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			switch language, text := block[2], block[3]; language {
			case "sh":
				commands += parseInvocations(t, path, text)
			case "console":
				commands += parseInvocations(t, path, strings.Join(regexp.MustCompile(`(?m)^\$ .*\n`).FindAllString(text, -1), ""))
			}
		}
	}
	if commands == 0 {
		t.Error("no page shows a command")
	}
}

func TestManualSpecsAndPoliciesLoad(t *testing.T) {
	// The tutorial makes this mistake to show its message, and then mends it.
	mended := strings.NewReplacer("mut: 9000", "mtu: 9000")
	empty, checked := succeed(t, `stack: "s", resources: {}`, "compile", "--state", filepath.Join(t.TempDir(), "state.db"), "-"), 0
	for path, text := range manualPages(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			sets := func(field string) bool { return block[2] == "cue" && strings.Contains("\n"+block[3], "\n"+field+": ") }
			file, text := filepath.Join(t.TempDir(), "block.cue"), mended.Replace(block[3])
			args := []string{"vet", file}
			switch {
			case sets("stack"):
			case sets("connections"):
				text += `stack: "s", resources: {}`
			case sets("rules"):
				args = []string{"review", "-", "--policy", file}
			default:
				continue
			}
			checked++
			t.Run(filepath.Base(path), func(t *testing.T) {
				if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
				succeed(t, empty, args...)
			})
		}
	}
	if checked == 0 {
		t.Error("no page shows a spec")
	}
}
