package main

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A sample is the cost of one piece of work. Only wall is known of work that was not a process.
type sample struct {
	wall, cpu       time.Duration
	memory, written int64
}

// A job does its work once, and fails unless it can see that the work was done.
type job func() (sample, error)

// A command is a program to run in the row's folder.
type command struct {
	args []string
	env  []string
	// status is the exit status of success.
	status int
}

// output is the file that holds the standard output of the latest command.
const output = "stdout"

// offline keeps the peers from checking for updates or asking a registry.
var offline = []string{"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "CUE_REGISTRY=none"}

func (b *bench) run(args ...string) (sample, error) { return b.measure(command{args: args}) }

// measure runs a whole process. Its home is the row's folder, so that no configuration of the user's takes part.
func (b *bench) measure(c command) (sample, error) {
	stdout, err := os.Create(b.path(output))
	if err != nil {
		return sample{}, err
	}
	defer stdout.Close()
	stderr, err := os.Create(b.path("stderr"))
	if err != nil {
		return sample{}, err
	}
	defer stderr.Close()
	process := exec.CommandContext(b.ctx, c.args[0], c.args[1:]...)
	process.Dir, process.Stdout, process.Stderr = b.dir, stdout, stderr
	process.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "LANG=C.UTF-8"}, offline, c.env)

	forgetPeakMemory()
	written, started := bytesWritten(), time.Now()
	err = process.Run()
	cost := sample{wall: time.Since(started), written: bytesWritten() - written}
	if process.ProcessState == nil {
		return cost, err
	}
	if status := process.ProcessState.ExitCode(); status != c.status {
		return cost, fmt.Errorf("%s: exit status %d, not %d\n%s%s", strings.Join(c.args, " "), status, c.status, b.tail(output), b.tail("stderr"))
	}
	cost.cpu = process.ProcessState.UserTime() + process.ProcessState.SystemTime()
	cost.memory = process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	return cost, nil
}

// forgetPeakMemory is needed because Linux starts a child's peak at its parent's.
func forgetPeakMemory() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // failing that, a peak can only be overstated
}

// bytesWritten counts what this process and its ended children have written to files, pipes and sockets.
func bytesWritten() (count int64) {
	counters, _ := os.ReadFile("/proc/self/io")
	_, after, _ := strings.Cut(string(counters), "wchar:")
	_, _ = fmt.Sscan(after, &count)
	return count
}

func (b *bench) tail(name string) []byte {
	data, _ := os.ReadFile(b.path(name))
	return data[max(0, len(data)-1500):]
}

// timed measures work that this process does itself.
func timed(work func() error) (sample, error) {
	started := time.Now()
	err := work()
	return sample{wall: time.Since(started)}, err
}

// checked returns a job that runs a command and then a check, which is not timed.
func (b *bench) checked(c command, check func() error) job {
	return func() (sample, error) {
		cost, err := b.measure(c)
		if err != nil {
			return cost, err
		}
		if err := check(); err != nil {
			return cost, fmt.Errorf("%s: %w", strings.Join(c.args, " "), err)
		}
		return cost, nil
	}
}

// alternate lets jobs take turns, so that a slow spell of the machine falls on all, and returns the median of each.
func alternate(rounds int, jobs ...job) ([]sample, error) {
	samples := make([][]sample, len(jobs))
	for range rounds {
		for i, job := range jobs {
			cost, err := job()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], cost)
		}
	}
	medians := make([]sample, len(jobs))
	for i := range jobs {
		medians[i] = median(samples[i])
	}
	return medians, nil
}

func median(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return samples[len(samples)/2]
}

// printed decodes the standard output of the latest command.
func printed[T any](b *bench) (document T, err error) {
	file, err := os.Open(b.path(output))
	if err != nil {
		return document, err
	}
	defer file.Close()
	err = json.UnmarshalRead(file, &document)
	return document, err
}

// says returns a check that the latest command printed a text so many times.
func (b *bench) says(text string, times int) func() error {
	return func() error {
		data, err := os.ReadFile(b.path(output))
		return errors.Join(err, expect(fmt.Sprintf("times %q", text), bytes.Count(data, []byte(text)), times))
	}
}

// mentions returns a check that the latest command printed a text, on either stream.
func (b *bench) mentions(text string) func() error {
	return func() error {
		stdout, err := os.ReadFile(b.path(output))
		if err == nil && !bytes.Contains(stdout, []byte(text)) && !bytes.Contains(b.tail("stderr"), []byte(text)) {
			err = fmt.Errorf("found no %q in:\n%s%s", text, b.tail(output), b.tail("stderr"))
		}
		return err
	}
}

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("found %d %s, not %d", got, what, want)
	}
	return nil
}
