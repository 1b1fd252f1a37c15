// Command plan-agent is the part of plan that manages bridges on another host.
// If it is installed beside plan, then plan sends it to the hosts in place of itself, which is several times as large.
package main

import (
	"fmt"
	"os"

	_ "github.com/plan/plan/executor/internal/host" // it serves if plan has started it
)

func main() {
	fmt.Fprintln(os.Stderr, "plan-agent is run by plan, on the hosts that it reaches by SSH")
	os.Exit(2)
}
