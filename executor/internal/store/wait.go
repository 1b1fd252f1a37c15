package store

import (
	"context"
	"fmt"
	"time"

	"github.com/plan/plan/schema"
)

const (
	// busyPatience is how long the database waits for another writer before it hands the wait back.
	busyPatience = time.Second
	// busyLimit is how long [Store.whileBusy] goes on trying.
	busyLimit = time.Minute
)

// OnWait sets the function that is told whom the store is waiting for. It may be called on any goroutine.
func (s *Store) OnWait(notify func(message string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onWait = notify
}

func (s *Store) notifyWait(message string) {
	s.mu.Lock()
	notify := s.onWait
	s.mu.Unlock()
	if notify != nil {
		notify(message)
	}
}

// whileBusy repeats try while another process keeps the database busy, as one does that was stopped
// in the middle of a commit. db is the session that try uses, or nil if it opens its own.
func (s *Store) whileBusy(ctx context.Context, db *session, stack string, try func() error) error {
	const advice = "if that process is stopped, let it continue or kill it"
	started, notified := time.Now(), false
	for {
		err := try()
		if !s.backend.isBusy(err) {
			return err
		}
		switch waited := time.Since(started); {
		case ctx.Err() != nil:
			return ctx.Err()
		case waited >= busyLimit:
			return schema.Problem{Message: "gave up after a minute of waiting for " + s.backend.blocker(ctx, db, stack), Hint: advice}
		case waited >= busyPatience && !notified:
			notified = true
			s.notifyWait(fmt.Sprintf("state %s is being written by %s; %s", s.name, s.backend.blocker(ctx, db, stack), advice))
		}
		time.Sleep(5 * time.Millisecond) // SQLite does not wait at all when two processes turn on its log at once
	}
}

// connect opens a session that may write to a stack, and that waits for other writers.
func (s *Store) connect(ctx context.Context, stack string, create bool) (db *session, err error) {
	err = s.whileBusy(ctx, nil, stack, func() (err error) {
		db, err = s.backend.connect(ctx, create)
		return err
	})
	if err != nil {
		return nil, err
	}
	db.whileBusy = func(ctx context.Context, try func() error) error { return s.whileBusy(ctx, db, stack, try) }
	return db, nil
}

// unknownBlocker stands for a process that cannot be named.
const unknownBlocker = "another process"

// describeBlocker names the holder of a stack's lock as the one who is waited for.
func describeBlocker(stack string, holder *Holder) string {
	return fmt.Sprintf("%s for stack %q", holder, stack)
}
