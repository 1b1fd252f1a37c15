//go:build unix

package store

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestWaitNamesAProcessThatHoldsNoStack(t *testing.T) {
	location := sqlitePlace(t)
	s := open(t, location)
	write(t, s, begin(1), end(1))
	stuck := startStuckWriter(t, location, "")
	notices := watchWaits(s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- s.SaveObservations(ctx, "shop", 1, nil) }()
	wantEqual(t, receive(t, notices),
		fmt.Sprintf("state %s is being written by process %d; if that process is stopped, let it continue or kill it", location, stuck.Pid))
	cancel()
	if err := receive(t, ended); !errors.Is(err, context.Canceled) {
		t.Fatalf("the wait ended with %v, want it cancelled", err)
	}
}

func TestWaitNamesTheHolderOfAnotherStack(t *testing.T) {
	location := sqlitePlace(t)
	stuck := startStuckWriter(t, location, "shop")
	s := open(t, location)
	notices := watchWaits(s)
	ended := make(chan error)
	go func() {
		_, err := s.Lock(t.Context(), "blog", tester, 0)
		ended <- err
	}()
	wantError(t, errors.New(receive(t, notices)), fmt.Sprintf(`by stuck on build (pid %d, since 2026-01-02 03:04:05 UTC) for stack "shop"`, stuck.Pid))
	check(t, stuck.Kill())
	check(t, receive(t, ended))
}
