package rules

import (
	"fmt"
	"strings"
	"testing"
)

func TestTransitions(t *testing.T) {
	machine := Transitions{
		{Verb: "start", From: "stopped", To: "running"},
		{Verb: "wake", From: "asleep", To: "running"},
		{Verb: "stop", From: "running", To: "stopped"},
		{Verb: "stop", From: "broken", To: "stopped"},
		{Verb: "kill", From: "broken", To: "stopped"},
		{Verb: "sleep", From: "running", To: "asleep"},
	}
	for _, c := range []struct{ name, from, to, want string }{
		{"already there", "running", "running", ""},
		{"the run state is left alone", "stopped", "present", ""},
		{"no way out", "dreaming", "running", ""},
		{"no way in", "running", "broken", ""},
		{"the earlier of two equal ways", "broken", "stopped", "stop[broken]"},
		{"through other states", "broken", "asleep", "stop[broken] start[stopped] sleep[running]"},
		{"from anywhere, the farthest first", "", "asleep", "stop[broken]? start[stopped]? sleep[running]?"},
		{"from anywhere, like steps as one", "", "stopped", "wake[asleep]? stop[running broken]?"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var words []string
			for _, step := range machine.Steps(c.from, c.to) {
				word := fmt.Sprintf("%s%v", step.Verb, step.From)
				if step.Conditional {
					word += "?"
				}
				if words = append(words, word); len(step.From) > 1 && step.Changes[0].From != nil {
					t.Errorf("%s claims to start from %v alone", word, step.Changes[0].From)
				}
			}
			if got := strings.Join(words, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
