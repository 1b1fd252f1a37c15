//go:build lab

package render

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/plan/plan/schema"
)

// harness opens the page in a frame, acts on it, and prints what it counts.
const harness = `<iframe src="page.html" width="1400" height="800" onload="
  const page = this.contentDocument, counts = [];
  const count = selector => counts.push(page.querySelectorAll(selector).length);
  count('.node');
  count('#summary p');
  count('#list .item');
  page.getElementById('filter').value = location.hash.slice(1);
  page.getElementById('filter').dispatchEvent(new Event('input'));
  count('.node');
  count('#list .row');
  page.querySelector('#list .row').click();
  count('#pane .added');
  count('#pane .row');
  page.getElementById('filter').value = '';
  page.getElementById('show-access').click();
  count('#reach:not([hidden]) .machine');
  count('.flow.opened.public');
  count('.flow.closed');
  count('.flow.unknown');
  count('img');
  dump('counts: ' + counts.join(' ') + '\n');
"></iframe>`

// preferences let the harness print, and reach into a frame that holds another file.
const preferences = `user_pref("browser.dom.window.dump.enabled", true);
user_pref("security.fileuri.strict_origin_policy", false);
`

// TestBrowser needs firefox on PATH, which make test-browser installs.
func TestBrowser(t *testing.T) {
	for name, test := range map[string]struct {
		plan   *schema.Plan
		filter string
		// Nodes, lines of the summary and items; nodes and rows after filtering; added lines and linked actions of the first;
		// machines, and flows that are opened, closed and unknown; images.
		want string
	}{
		"small":   {smallPlan(), "nginx", "5 3 2 1 1 1 2 1 1 1 1 0"},
		"large":   {sitesPlan(50), "site42/web", "450 1 2 5 5 2 4 1 1 1 1 0"},
		"hostile": {planWith(hostile), "delete", "4 6 3 1 1 9 1 1 1 1 1 0"},
	} {
		dir := t.TempDir()
		for file, text := range map[string]string{"page.html": show(t, "html", test.plan), "harness.html": harness, "user.js": preferences} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		// Taking a screenshot makes the browser exit once the page has loaded.
		browser := exec.CommandContext(t.Context(), "firefox", "--headless", "--profile", dir,
			"--screenshot", filepath.Join(dir, "page.png"), "file://"+filepath.Join(dir, "harness.html")+"#"+test.filter)
		browser.Env, browser.SysProcAttr = append(os.Environ(), "HOME="+dir), withoutNetwork()
		output, err := browser.CombinedOutput()
		counts := regexp.MustCompile(`(?m)^counts: (.*)$`).FindSubmatch(output)
		if err != nil || counts == nil {
			t.Fatalf("%s: the harness did not finish: %v\n%s", name, err, output)
		}
		if got := string(counts[1]); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

// withoutNetwork shows that the page needs none, and keeps the browser from calling its maker.
func withoutNetwork() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
	}
}
