package parallel_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/plan/plan/schema/parallel"
)

func TestMapKeepsTheOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := make([]int, rapid.IntRange(0, 5000).Draw(t, "items"))
		for i := range items {
			items[i] = i
		}
		count := 0
		for item, double := range parallel.Map(items, func(n int) int { return 2 * n }) {
			if item != count || double != 2*count {
				t.Fatalf("result %d is %d, of item %d", count, double, item)
			}
			count++
		}
		if count != len(items) {
			t.Fatalf("%d results of %d items", count, len(items))
		}
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	wait := parallel.Start(func() int { panic("broken") })
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("recovered %v", cause)
		}
	}()
	wait()
}
