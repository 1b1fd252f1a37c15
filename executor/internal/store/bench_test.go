package store

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/plan/plan/schema"
)

func BenchmarkSQLiteActions(b *testing.B) { benchmarkActions(b, sqlitePlace) }
func BenchmarkSQLiteLoad(b *testing.B)    { benchmarkLoad(b, sqlitePlace) }

// benchmarkActions writes as exec does with ten workers on one queue: a synced intent, then a result.
func benchmarkActions(b *testing.B, newPlace place) {
	const workers = 10
	for _, actions := range []int{1_000, 10_000, 100_000} {
		b.Run(strconv.Itoa(actions), func(b *testing.B) {
			before := bytesWritten()
			for b.Loop() {
				w := lock(b, open(b, newPlace(b)))
				w.Append(begin(1))
				var group errgroup.Group
				var taken atomic.Int64
				next := func() int { return int(taken.Add(1)) - 1 }
				for range workers {
					group.Go(func() error {
						for i := next(); i < actions; i = next() {
							w.Append(step(1, i))
							if err := w.Sync(); err != nil {
								return err
							}
							result := step(1, i)
							result.Revisions = nil
							w.Append(result)
						}
						return nil
					})
				}
				check(b, group.Wait())
				check(b, w.Close())
			}
			total := float64(b.N * actions)
			b.ReportMetric(b.Elapsed().Seconds()*1000/total, "ms/action")
			b.ReportMetric((bytesWritten()-before)/total, "B-written/action")
		})
	}
}

// bytesWritten counts what this process has written to files and sockets. It is 0 except on Linux.
func bytesWritten() (count float64) {
	counters, _ := os.ReadFile("/proc/self/io")
	_, _ = fmt.Sscanf(string(regexp.MustCompile(`wchar: \d+`).Find(counters)), "wchar: %f", &count)
	return count
}

func benchmarkLoad(b *testing.B, newPlace place) {
	for _, count := range []int{1_000, 10_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			s := open(b, newPlace(b))
			batches := []Batch{begin(1), end(1)}
			for i := range count {
				batches = append(batches, step(1, i))
			}
			write(b, s, batches...)
			b.ReportAllocs()
			var state *schema.State
			for b.Loop() {
				state = must(s.Load(b.Context(), "shop", false))(b)
			}
			wantEqual(b, len(state.Records), count)
		})
	}
}
