//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/plan/plan/testdata/faultproxy"
)

// cloudWrites matches every request that changes something in a project.
const cloudWrites = `^(POST|PUT|DELETE) /v(2|3/[0-9a-f]{32})`

func requestPattern(text string) *regexp.Regexp {
	if text == "writes" {
		text = cloudWrites
	}
	return regexp.MustCompile(text)
}

// fault REGEXP WORD... applies a fault to the requests that match "METHOD /path?query"; the
// REGEXP "writes" is all of them. The words are drop, hang, commit, status=N, retry=N, page=N,
// delay=DURATION, edit=REGEXP=>TEXT, skip=N, times=N and after it gather, which holds those N until all have come.
// "fault reset" drops all faults and the log of requests.
func faultScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	proxy := projectOf(ts).proxy
	if len(args) == 1 && args[0] == "reset" {
		proxy.Reset()
		return
	}
	if neg || len(args) < 2 {
		ts.Fatalf("usage: fault REGEXP WORD...")
	}
	rule := faultproxy.Rule{Match: requestPattern(args[0])}
	var err error
	for _, word := range args[1:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "drop":
			rule.Fault.Drop = true
		case "hang":
			rule.Fault.Hang = true
		case "commit":
			rule.Fault.Commit = true
		case "status":
			rule.Fault.Status = mustNumber(ts, value)
		case "retry":
			rule.Fault.RetryAfter = value
		case "page":
			rule.Fault.PageSize = mustNumber(ts, value)
		case "delay":
			rule.Fault.Delay, err = time.ParseDuration(value)
			ts.Check(err)
		case "gather":
			var arriving sync.WaitGroup
			arriving.Add(rule.Times)
			rule.Fault.Before = func() { arriving.Done(); arriving.Wait() }
		case "skip":
			rule.Skip = mustNumber(ts, value)
		case "times":
			rule.Times = mustNumber(ts, value)
		case "edit":
			pattern, text, _ := strings.Cut(value, "=>")
			rule.Fault.Edit = func(body []byte) []byte { return regexp.MustCompile(pattern).ReplaceAll(body, []byte(text)) }
		default:
			ts.Fatalf("unknown fault %q", word)
		}
	}
	proxy.Add(rule)
}

// requests N|<=N REGEXP checks how many requests matched since the last reset, and prints them with their bodies.
func requestsScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: requests N|<=N REGEXP")
	}
	requests := projectOf(ts).proxy.Requests(requestPattern(args[1]))
	for _, request := range requests {
		_, _ = fmt.Fprintf(ts.Stdout(), "%s %s\n", request.Line, request.Body)
	}
	bound, atMost := strings.CutPrefix(args[0], "<=")
	if want := mustNumber(ts, bound); len(requests) > want || !atMost && len(requests) < want {
		ts.Fatalf("%d requests match, want %s", len(requests), args[0])
	}
}

// crash [-each] before|during|after REGEXP COMMAND runs a shell command and kills its last program
// at the first request that matches: before the server gets it, while it is on its way for three
// more seconds, or after the server has answered. With -each it runs the command again and again
// until one run has no such request, and prints the requests at which it killed.
func crashScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	each := len(args) > 0 && args[0] == "-each"
	if each {
		args = args[1:]
	}
	if neg || len(args) != 3 {
		ts.Fatalf("usage: crash [-each] before|during|after REGEXP COMMAND")
	}
	const mostRuns = 60
	proxy, match := projectOf(ts).proxy, requestPattern(args[1])
	for range mostRuns {
		proxy.Reset()
		killed := runUntilRequest(ts, proxy, args[0], match, args[2])
		if killed {
			_, _ = fmt.Fprintln(ts.Stdout(), proxy.Requests(match)[0].Line)
		} else if !each {
			ts.Fatalf("no request matched %s", match)
		}
		if !killed || !each {
			proxy.Reset()
			return
		}
	}
	ts.Fatalf("%d runs did not finish the work", mostRuns)
}

func runUntilRequest(ts *testscript.TestScript, proxy *faultproxy.Proxy, when string, match *regexp.Regexp, script string) (killed bool) {
	due, dead := make(chan struct{}), make(chan struct{})
	kill := func() { close(due); <-dead }
	fault, known := map[string]faultproxy.Fault{
		"before": {Before: kill, Drop: true},
		"during": {Before: kill, Delay: 3 * time.Second},
		"after":  {After: kill},
	}[when]
	if !known {
		ts.Fatalf("%q is not before, during or after", when)
	}
	proxy.Add(faultproxy.Rule{Match: match, Times: 1, Fault: fault})

	// The shell hands its process over to the last command, so that is the one to be killed.
	head, last := "", script
	if i := strings.LastIndex(script, "&& "); i >= 0 {
		head, last = script[:i+len("&& ")], script[i+len("&& "):]
	}
	command := exec.Command("sh", "-c", head+"exec "+last)
	command.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "OS_CLIENT_CONFIG_FILE", "OS_CLOUD", "PLAN_STATE", "GORACE"} {
		command.Env = append(command.Env, name+"="+ts.Getenv(name))
	}
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	ts.Check(command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	defer close(dead)
	select {
	case <-due:
		err := command.Process.Kill()
		<-ended //nolint:errcheck // it was killed
		ts.Check(err)
		return true
	case err := <-ended:
		if err != nil {
			ts.Check(errors.Join(err, errors.New(output.String())))
		}
		return false
	}
}
