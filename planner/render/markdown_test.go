package render

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/plan/plan/schema"
)

const githubLimit = 65_536

func TestMarkdownKeepsTheOddOneOut(t *testing.T) {
	plan := sitesPlan(400)
	plan.Actions[3217].Changes[0].To = "64"
	got := show(t, "markdown", plan)
	for _, want := range []string{
		"**create** 2000 × lxd.instance",
		`+ [region32/site321/web2] config."limits.cpu": "64"`,
		"`region39/site399/old3`", // every deleted object is named
		"_Shortened to fit a comment: ",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the comment lacks %s", want)
		}
	}
	if len(got) > githubLimit {
		t.Errorf("the comment has %d bytes", len(got))
	}
}

func TestMarkdownCountsWhatItCuts(t *testing.T) {
	plan := chained(5000)
	plan.Actions[4999].Impact = schema.Destructive
	got := show(t, "markdown", plan)
	listed := strings.Count(got, "- **create**")
	if want := fmt.Sprintf("- … %d more resources", 5000-listed); listed < 500 || !strings.Contains(got, want) || !strings.Contains(got, "`a4999`") {
		t.Errorf("%d actions are listed, and the comment ends:\n%s", listed, got[len(got)-300:])
	}
}

func TestMarkdownAlwaysFitsAComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.SampledFrom([]string{"a", "|", "`", "😀", "\x00", "* ", "a\n"}).Draw(t, "unit"), rapid.SampledFrom([]int{1, 60, 700}).Draw(t, "length"))
		plan := planWith(text)
		reasons := rapid.SampledFrom([]int{1, 7, 1000}).Draw(t, "reasons")
		for i := range rapid.IntRange(0, 150).Draw(t, "actions") {
			action := act(fmt.Sprintf("r%d:create", i), impacts[i%3], fmt.Sprint(i%reasons, text), nil, set("k", nil, fmt.Sprint(i, text)))
			action.Part = text
			plan.Actions, plan.Undo = append(plan.Actions, action), append(plan.Undo, action)
			plan.Notes, plan.Secrets = append(plan.Notes, plan.Notes[0]), append(plan.Secrets, plan.Secrets[0])
			plan.Partial.LeftOut = append(plan.Partial.LeftOut, text)
		}
		var out strings.Builder
		if err := Markdown(&out, plan, &schema.Analysis{}); err != nil || out.Len() > githubLimit || !strings.HasSuffix(out.String(), plan.Digest+"`\n") {
			t.Fatalf("%d bytes, error %v", out.Len(), err)
		}
	})
}

func TestMarkdownLeadsWithWhatPolicyFound(t *testing.T) {
	var out strings.Builder
	err := Markdown(&out, chained(5000), &schema.Analysis{}, Finding{Address: "a4321"})
	if want := "#### Safe\n\n- **create** `a4321`"; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("error %v, and the comment begins:\n%.300s", err, &out)
	}
}
