// Command plan compiles a CUE description of infrastructure into an explicit
// action graph, reviews that graph against policy, and runs it.
package main

import "github.com/plan/plan/cmd/plan/internal/cli"

func main() { cli.Main() }
