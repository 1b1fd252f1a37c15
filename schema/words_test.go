package schema

import "testing"

func TestNearMiss(t *testing.T) {
	choices := []string{"stopped", "restartOnChange", "mtv", "mtu", "id"}
	for word, want := range map[string]string{
		"stoped": "stopped", "restart_on_change": "restartOnChange", "MTU": "mtu",
		"mtx": "mtu", // a tie goes to the first in the alphabet
		"x":   "", "": "", "profiles": "",
	} {
		if got := NearMiss(word, choices); got != want {
			t.Errorf("NearMiss(%q) = %q, want %q", word, got, want)
		}
	}
	if got := NearMissWithin(1, "started", choices); got != "" {
		t.Errorf("started is taken to be one edit from %q", got)
	}
}
