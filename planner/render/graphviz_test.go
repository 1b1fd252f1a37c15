//go:build lab

package render

import (
	"html"
	"os/exec"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
)

func TestLabGraphvizDrawsHostileTextAsText(t *testing.T) {
	dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	dot.Stdin = strings.NewReader(show(t, "dot", planWith(hostile)))
	drawn, err := dot.CombinedOutput()
	if err != nil {
		t.Fatalf("this test needs Graphviz: %v\n%s", err, drawn)
	}
	svg := string(drawn)
	if nodes, clusters := strings.Count(svg, `class="node"`), strings.Count(svg, `class="cluster"`); nodes != 6 || clusters != 3 {
		t.Errorf("%d nodes in %d clusters, want 6 in 3", nodes, clusters)
	}
	if strings.Contains(svg, "<img") || !strings.Contains(html.UnescapeString(svg), "Plan to apply "+schema.Printable(hostile)) {
		t.Errorf("the stack's name is not drawn as it is:\n%s", svg)
	}
}
