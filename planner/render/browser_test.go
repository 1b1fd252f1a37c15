//go:build browser

package render

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/plan/plan/schema"
)

// harness opens the page in a frame, acts on it, and writes what it sees into its own title.
const harness = `<iframe src="page.html" width="1400" height="800" onload="
  const page = this.contentDocument, seen = [];
  const count = selector => seen.push(page.querySelectorAll(selector).length);
  count('.node');
  page.getElementById('filter').value = location.hash.slice(1);
  page.getElementById('filter').dispatchEvent(new Event('input'));
  count('.node');
  count('#list .row');
  page.querySelector('#list .row').click();
  count('#pane .added');
  count('#pane .row');
  count('img');
  document.title = seen.join(' ');
"></iframe>`

func TestPageInChromium(t *testing.T) {
	for name, test := range map[string]struct {
		plan   *schema.Plan
		filter string
		// Nodes; nodes and rows after filtering; added lines and linked actions of the first; images.
		want string
	}{
		"small":   {smallPlan(), "nginx", "5 1 1 1 2 0"},
		"large":   {sitesPlan(50), "site42/web", "450 5 5 2 4 0"},
		"hostile": {planWith(hostile), "delete", "4 1 1 9 1 0"},
	} {
		dir := t.TempDir()
		for file, text := range map[string]string{"page.html": show(t, "html", test.plan), "harness.html": harness} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
			"--disable-sync", "--allow-file-access-from-files", "--user-data-dir=" + filepath.Join(dir, "profile"), "--dump-dom"}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		dom, err := exec.CommandContext(t.Context(), "chromium", append(args, "file://"+filepath.Join(dir, "harness.html")+"#"+test.filter)...).Output()
		title := regexp.MustCompile(`<title>(.*)</title>`).FindSubmatch(dom)
		if err != nil || title == nil {
			t.Fatalf("%s: the harness did not finish: %v", name, err)
		}
		if got := html.UnescapeString(string(title[1])); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
