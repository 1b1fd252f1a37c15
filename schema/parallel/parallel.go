// Package parallel spreads work that only computes over the processor's cores.
package parallel

import (
	"iter"
	"runtime"
	"slices"
	"sync"
)

// Start begins work on another goroutine, and returns a function that waits for its result.
// A panic of the work is raised there, where the caller can recover from it.
func Start[T any](work func() T) (wait func() T) {
	wait = sync.OnceValue(work)
	go func() {
		defer func() { _ = recover() }() // wait panics with the same value whenever it is called
		wait()
	}()
	return wait
}

// BatchSize makes a goroutine worth its start.
const BatchSize = 256

// Map yields each item with the result of f for it, in order. Other goroutines call f a few batches ahead.
func Map[T, R any](items []T, f func(T) R) iter.Seq2[T, R] {
	return func(yield func(T, R) bool) {
		batches := slices.Collect(slices.Chunk(items, BatchSize))
		started := make([]func() []R, 0, len(batches))
		ahead := 2 * runtime.GOMAXPROCS(0)
		for number, batch := range batches {
			for len(started) < min(number+ahead, len(batches)) {
				next := batches[len(started)]
				started = append(started, Start(func() []R { return mapped(next, f) }))
			}
			results := started[number]()
			started[number] = nil
			for i, item := range batch {
				if !yield(item, results[i]) {
					return
				}
			}
		}
	}
}

func mapped[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
