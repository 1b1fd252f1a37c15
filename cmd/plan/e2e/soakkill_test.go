//go:build lab

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The moments of a kill.
const (
	beforeWrite = "before write" // the server never gets it
	duringWrite = "during write" // the server gets it when exec is dead
	afterWrite  = "after write"  // the server has answered, and may still be at work
	afterEvent  = "after event"  // a line of exec's progress, and then a delay
	beforeStep  = "before step"  // a write, or a commit of the state; neither arrives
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
	if s.platform.watch != nil {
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

func (s *soak) command(args ...string) *exec.Cmd { return s.program("plan", args...) }

func (s *soak) program(name string, args ...string) *exec.Cmd {
	fmt.Fprintln(&s.transcript, "$", name, strings.Join(args, " "))
	command := exec.Command("env", append([]string{name}, args...)...) // env looks the program up in the script's PATH
	command.Dir, command.Stderr = s.MkAbs("."), &s.transcript
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "LXD_CONF", "LXD_DIR", "OS_CLIENT_CONFIG_FILE", "OS_CLOUD", "PLAN_STATE"} {
		command.Env = append(command.Env, name+"="+s.Getenv(name))
	}
	command.Env = append(command.Env, s.platform.env...)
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
	s.watchFor(due)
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
	if s.commits != nil {
		s.commits.AwaitIdle()
	}
	s.transcript.Write(events.Bytes())
	if err != nil && command.ProcessState.Exited() {
		s.fail("exec failed by itself: %v", err)
	}
	return err != nil
}

// watchFor asks due at each write and commit whether exec is to die there.
func (s *soak) watchFor(due func(moment string, n int64) bool) {
	var replies, steps atomic.Int64
	survivesStep := func() bool { return !due(beforeStep, steps.Add(1)) }
	// With no request to wait for, the moment after a commit stands for the next call to the kernel.
	afterCommit := func() { survivesStep() }
	if s.written.Store(0); s.platform.watch != nil {
		afterCommit = func() {}
		s.platform.watch(func(string) bool {
			n := s.written.Add(1)
			if due(duringWrite, n) {
				time.Sleep(s.platform.inTransit)
			}
			return !due(beforeWrite, n) && survivesStep()
		}, func(string) { due(afterWrite, replies.Add(1)) })
	}
	if s.commits != nil {
		s.commits.Watch(survivesStep, afterCommit)
	}
}
