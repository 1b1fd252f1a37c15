//go:build lab

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plan/plan/testdata/faultproxy"
)

// The moments of a kill.
const (
	beforeWrite = "before write" // the server never gets it
	duringWrite = "during write" // the server gets it when exec is dead
	afterWrite  = "after write"  // the server has answered, and may still be at work
	afterEvent  = "after event"  // a line of exec's progress, and then a delay
)

type killPoint struct {
	moment   string
	n        int
	delay    time.Duration
	parallel int
}

func (p killPoint) String() string {
	text := fmt.Sprint(p.moment, " ", p.n)
	if p.moment == afterEvent {
		text += fmt.Sprint(" + ", p.delay)
	}
	return fmt.Sprint(text, " with --parallel ", p.parallel)
}

func (s *soak) drawKillPoint(actions, writes int) killPoint {
	moments := []string{afterEvent}
	if len(s.platform.proxies) > 0 {
		moments = append(moments, beforeWrite, duringWrite, afterWrite)
	}
	point := killPoint{moment: moments[s.random.IntN(len(moments))], parallel: []int{1, 10}[s.random.IntN(2)]}
	place, delay := s.random.Float64(), s.random.Float64()
	if point.n = 1 + int(place*float64(writes)); point.moment == afterEvent {
		point.n = 1 + int(place*float64(2*actions))
		// Spread over three orders of magnitude, to meet both state writes and waits.
		point.delay = time.Duration(float64(s.platform.longestDelay) / math.Pow(1000, delay)).Round(time.Microsecond)
	}
	return point
}

// countWrites clears the proxies, and returns a function that counts the writes since.
func (s *soak) countWrites() func() int {
	for _, proxy := range s.platform.proxies {
		proxy.Reset()
	}
	return func() (count int) {
		for _, proxy := range s.platform.proxies {
			count += len(proxy.Requests(s.platform.writes))
		}
		return count
	}
}

func (s *soak) command(args ...string) *exec.Cmd {
	fmt.Fprintln(&s.transcript, "$ plan", strings.Join(args, " "))
	command := exec.Command("plan", args...)
	command.Dir, command.Stderr = s.MkAbs("."), &s.transcript
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "LXD_CONF", "LXD_DIR", "OS_CLIENT_CONFIG_FILE", "OS_CLOUD"} {
		command.Env = append(command.Env, name+"="+s.Getenv(name))
	}
	return command
}

// plan runs the binary, which must succeed, and returns its standard output.
func (s *soak) plan(args ...string) []byte {
	output, err := s.command(args...).Output()
	if err != nil {
		s.fail("%v", err)
	}
	return output
}

// execUntil runs plan.json and sends SIGKILL at the point. It reports false if exec had finished by then.
func (s *soak) execUntil(point killPoint) bool {
	command := s.command(append(s.execArguments(), "--json", fmt.Sprint("--parallel=", point.parallel))...)
	stdout, err := command.StdoutPipe()
	s.Check(err)
	started, ended := make(chan struct{}), make(chan struct{})
	var requests, replies atomic.Int64
	due := func(moment string, n int64) bool {
		if moment != point.moment || n != int64(point.n) {
			return false
		}
		<-started
		select {
		case <-ended: // the request is of the recovery
			return false
		default:
			return command.Process.Kill() == nil
		}
	}
	for _, proxy := range s.platform.proxies {
		proxy.Add(faultproxy.Rule{Match: s.platform.writes, Fault: faultproxy.Fault{
			Before: func() {
				if n := requests.Add(1); due(beforeWrite, n) {
					panic(http.ErrAbortHandler)
				} else if due(duringWrite, n) {
					time.Sleep(s.platform.inTransit)
				}
			},
			After: func() { due(afterWrite, replies.Add(1)) },
		}})
	}
	s.Check(command.Start())
	close(started)

	var events bytes.Buffer
	var killing sync.WaitGroup
	for lines, n := bufio.NewScanner(stdout), 1; lines.Scan(); n++ {
		fmt.Fprintln(&events, lines.Text())
		if point.moment == afterEvent && n == point.n {
			killing.Go(func() { time.Sleep(point.delay); due(afterEvent, int64(n)) })
		}
	}
	err = command.Wait()
	close(ended)
	killing.Wait()
	s.transcript.Write(events.Bytes())
	if err != nil && command.ProcessState.Exited() {
		s.fail("exec failed by itself: %v", err)
	}
	return err != nil
}
