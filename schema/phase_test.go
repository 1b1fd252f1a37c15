package schema

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestArchitecturePageShowsTheTransitions(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	table := "| Event | From | To |\n| --- | --- | --- |\n"
	for _, transition := range Transitions {
		from := strings.ReplaceAll(strings.Trim(fmt.Sprint(transition.From), "[]"), " ", ", ")
		table += fmt.Sprintf("| %s | %s | %s |\n", transition.Event, from, transition.To)
	}
	if !strings.Contains(string(page), table+"\n") {
		t.Errorf("the page lacks this table:\n%s", table)
	}
}

func TestFlagsAreReadAsPhases(t *testing.T) {
	for stored, want := range map[string]Phase{
		`{}`:                                    PhaseSettled,
		`{"status": "absent"}`:                  PhaseAbsent,
		`{"attempts": [{}]}`:                    PhaseUpdating,
		`{"uncertain": true, "attempts": [{}]}`: PhaseCreating,
		`{"uncertain": true, "id": "1"}`:        PhaseDeleting,
		`{"uncertain": true, "outputs": {"name": "p"}}`: PhaseDeleting,
		`{"adopting": true, "uncertain": true}`:         PhaseAdopting,
		`{"moving": {}, "attempts": [{}]}`:              PhaseMigrating,
		`{"phase": "releasing", "attempts": [{}]}`:      PhaseReleasing,
	} {
		var record, again Record
		if err := json.Unmarshal([]byte(stored), &record); err != nil {
			t.Fatal(err)
		}
		written, err := json.Marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(written, &again); err != nil {
			t.Fatal(err)
		}
		if record.Phase() != want || again.Phase() != want {
			t.Errorf("%s is read as %s, and once written as %s; want %s", stored, record.Phase(), again.Phase(), want)
		}
	}
}
