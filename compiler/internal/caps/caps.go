// Package caps gives up on an evaluation that takes too much time or memory.
package caps

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/plan/plan/schema"
)

// Caps bound one piece of work. Zero is no cap.
type Caps struct {
	Time time.Duration
	// Memory is in bytes held by the whole process.
	Memory uint64
	// Noun is what is evaluated, and Flags is what the flags that raise the caps have before "time" and "memory".
	Noun, Flags string
}

// Run does work on a goroutine of its own. CUE's evaluator cannot be interrupted,
// so past a cap Run returns [schema.Problems] while the work goes on.
func Run[T any](caps Caps, work func() (T, error)) (none T, _ error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			// The caller could not recover from a panic on this goroutine.
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("internal error while evaluating the %s: %v\nplease report it, with the %[1]s and this trace\n\n%[3]s",
					caps.Noun, cause, debug.Stack())}
			}
		}()
		value, err := work()
		done <- outcome{value, err}
	}()
	started := time.Now()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case result := <-done:
			return result.value, result.err
		case <-tick.C:
		}
		if caps.Memory > 0 && memoryHeld() > caps.Memory {
			return none, caps.exceeded(fmt.Sprintf("%d MiB of memory", caps.Memory>>20), "memory")
		}
		if caps.Time > 0 && time.Since(started) > caps.Time {
			return none, caps.exceeded(caps.Time.String(), "time")
		}
	}
}

func (c Caps) exceeded(amount, resource string) error {
	return schema.Problems{{
		Message: fmt.Sprintf("evaluating the %s takes more than %s", c.Noun, amount),
		Hint:    fmt.Sprintf("look for nested comprehensions, multiplied disjunctions or YAML aliases; if the %s is really that large, raise %s%s", c.Noun, c.Flags, resource),
	}}
}

func memoryHeld() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
