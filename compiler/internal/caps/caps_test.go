package caps

import (
	"strings"
	"testing"
)

func faultyWork() (int, error) { panic("a fault") }

func TestPanicKeepsItsTrace(t *testing.T) {
	_, err := Run(Caps{Noun: "spec"}, faultyWork)
	if err == nil || !strings.Contains(err.Error(), "evaluating the spec: a fault") || !strings.Contains(err.Error(), "caps.faultyWork") {
		t.Fatalf("got %v, want the panic and the function that it came from", err)
	}
}
