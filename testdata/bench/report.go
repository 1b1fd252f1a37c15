package main

import (
	"fmt"
	"time"
)

func heading(format string, args ...any) { fmt.Printf("\n"+format+"\n", args...) }

// report prints one contestant's cost.
func report(who string, cost sample) {
	fmt.Printf("  %-34s %9s", who, duration(cost.wall))
	if cost.memory > 0 {
		fmt.Printf("  %9s of CPU  %8s", duration(cost.cpu), megabytes(cost.memory))
	}
	fmt.Println()
}

func duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func megabytes(bytes int64) string {
	if bytes < 100e6 {
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%d MB", bytes/1e6)
}

func ratio(a, b sample) float64 { return a.wall.Seconds() / b.wall.Seconds() }

// noGoal is for a comparison that has no figure to reach.
const noGoal = 0

// nearFloor prints how much slower than a floor plan is.
func nearFloor(plan, floor sample, name string, goal float64) {
	times := ratio(plan, floor)
	conclude(fmt.Sprintf("plan takes %.2fx the time of %s", times, name), goal != noGoal, times <= goal, fmt.Sprintf("at most %gx", goal))
}

// aheadOf prints how much faster than a peer plan is.
func aheadOf(plan, peer sample, name string, goal float64) {
	times := ratio(peer, plan)
	conclude(fmt.Sprintf("plan is %.1fx as fast as %s", times, name), goal != noGoal, times >= goal, fmt.Sprintf("at least %gx", goal))
}

// conclude prints a finding. A missed goal is no failure: the machine may have been busy.
func conclude(finding string, hasGoal, reached bool, goal string) {
	switch {
	case !hasGoal:
		fmt.Printf("  => %s\n", finding)
	case reached:
		fmt.Printf("  => %s (goal: %s, reached)\n", finding, goal)
	default:
		fmt.Printf("  => %s (goal: %s, MISSED)\n", finding, goal)
	}
}
