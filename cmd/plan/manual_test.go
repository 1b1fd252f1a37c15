package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob(filepath.Join("..", "..", pattern))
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

func TestManualLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(?:#[\w-]+)?\)`)
	for path, text := range manualPages(t) {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), found[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestEveryPageWithCommandsIsFollowed(t *testing.T) {
	scripts, err := filepath.Glob(filepath.Join(scriptDir("manual"), "*.txtar"))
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
		page := strings.TrimPrefix(filepath.ToSlash(path), "../../")
		if commands.MatchString(text) && !strings.Contains(followed, "follow "+page) {
			t.Errorf("%s shows commands, and no script in %s follows it", page, scriptDir("manual"))
		}
	}
}
