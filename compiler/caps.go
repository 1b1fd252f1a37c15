package compiler

import (
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/plan/plan/schema"
)

const explosionHint = "look for nested comprehensions, multiplied disjunctions or YAML aliases; if the spec is really that large, raise "

// underCaps runs work on a goroutine of its own, and gives up on it past a cap.
func underCaps(options Options, work func() outcome) outcome {
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- refusal(fmt.Sprintf("internal error while evaluating the spec: %v", cause), "please report it, with the spec")
			}
		}()
		done <- work()
	}()
	started := time.Now()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case result := <-done:
			return result
		case <-tick.C:
		}
		if options.MaxMemory > 0 && memoryHeld() > options.MaxMemory {
			return refusal(fmt.Sprintf("evaluating the spec takes more than %d MiB of memory", options.MaxMemory>>20), explosionHint+"--max-memory")
		}
		if options.MaxTime > 0 && time.Since(started) > options.MaxTime {
			return refusal(fmt.Sprintf("evaluating the spec takes more than %s", options.MaxTime), explosionHint+"--max-time")
		}
	}
}

func refusal(message, hint string) outcome {
	return outcome{err: schema.Problems{{Message: message, Hint: hint}}}
}

func memoryHeld() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
