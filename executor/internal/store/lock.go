package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plan/plan/schema"
)

// A Holder is the process that has a stack's lock.
type Holder struct {
	User string `json:"user"`
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Digest is that of the plan that it runs.
	Digest string `json:"digest,omitzero"`
	// CanUndo says that the plan has undo actions.
	CanUndo bool      `json:"canUndo"`
	Since   time.Time `json:"since"`
}

func (h Holder) String() string {
	return fmt.Sprintf("%s on %s (pid %d, since %s UTC)", h.User, h.Host, h.PID, h.Since.UTC().Format(time.DateTime))
}

// A LockedError says that a live process has the lock.
type LockedError struct {
	Stack string
	// Holder is nil if the process has not yet written its name.
	Holder *Holder
}

func (e *LockedError) Error() string {
	return schema.Problem{Message: e.cause(), Hint: "wait for it with --lock-timeout, or stop it with  plan cancel"}.Error()
}

func (e *LockedError) cause() string {
	who := unknownBlocker
	if e.Holder != nil {
		who = e.Holder.String()
	}
	return fmt.Sprintf("stack %q is locked by %s", e.Stack, who)
}

var errSuperseded = errors.New("another process has taken over the stack's lock")

const (
	// lockGrace lets a server notice that a holder was killed, and a new holder write its name.
	lockGrace    = 250 * time.Millisecond
	pollInterval = 100 * time.Millisecond
)

// Lock takes the stack's lock, creating or migrating the store if need be. After
// wait it gives up with a [LockedError]. The writer outlives ctx.
func (s *Store) Lock(ctx context.Context, stack string, holder Holder, wait time.Duration) (*Writer, error) {
	if s.export != nil {
		return nil, s.failure(ErrReadOnly)
	}
	db, err := s.connect(ctx, stack, true)
	if err != nil {
		return nil, s.failure(err)
	}
	w := newWriter(s, db, stack)
	if err := w.acquire(ctx, holder, wait); err != nil {
		db.close()
		if _, locked := errors.AsType[*LockedError](err); locked {
			return nil, err
		}
		return nil, s.failure(err)
	}
	s.mu.Lock()
	s.writers[w] = true
	s.mu.Unlock()
	go w.work()
	return w, nil
}

func (w *Writer) acquire(ctx context.Context, holder Holder, wait time.Duration) error {
	if err := migrate(ctx, w.store.backend, w.db, migrations); err != nil {
		return err
	}
	err := w.lockWithin(ctx, lockGrace)
	if locked, ok := errors.AsType[*LockedError](err); ok && wait > lockGrace {
		w.store.notifyWait(locked.cause())
		err = w.lockWithin(ctx, wait-lockGrace)
	}
	if err != nil {
		return err
	}
	if err := w.announce(ctx, holder); err != nil {
		w.unlock()
		return err
	}
	return nil
}

// lockWithin takes the stack's lock, or gives up with a [LockedError].
func (w *Writer) lockWithin(ctx context.Context, wait time.Duration) error {
	b, deadline := w.store.backend, time.Now().Add(wait)
	for {
		unlock, err := b.tryLock(ctx, w.db, w.stack)
		if err != nil || unlock != nil {
			w.unlock = unlock
			return err
		}
		if time.Now().After(deadline) {
			h, err := readHead(ctx, b, w.db, w.stack)
			if err != nil {
				return err
			}
			return &LockedError{w.stack, h.holder}
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// announce names the holder, fences earlier ones out and drops any request that was meant for them.
func (w *Writer) announce(ctx context.Context, holder Holder) error {
	if holder.Since.IsZero() {
		holder.Since = time.Now()
	}
	name, err := encode(holder)
	if err != nil {
		return err
	}
	return w.db.transact(ctx, func() error {
		return w.db.row(ctx, []any{&w.fence}, `INSERT INTO plan_stacks (name, fence, holder) VALUES ($1, 1, $2)
			ON CONFLICT (name) DO UPDATE SET fence = plan_stacks.fence + 1, holder = excluded.holder, cancel = ''
			RETURNING fence`, w.stack, string(name))
	})
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

// A Cancel asks the holder of a lock to stop.
type Cancel struct {
	// Rollback also asks it to run its plan's undo.
	Rollback bool   `json:"rollback"`
	By       string `json:"by"`
}

// RequestCancel leaves a request for the holder of the stack's lock, and returns that holder.
func (s *Store) RequestCancel(ctx context.Context, stack string, request Cancel) (Holder, error) {
	if s.export != nil {
		return Holder{}, s.failure(ErrReadOnly)
	}
	idle := fmt.Errorf("stack %q is not running, so there is nothing to cancel", stack)
	h, err := s.head(ctx, stack)
	switch {
	case err != nil:
		return Holder{}, err
	case h.holder == nil:
		return Holder{}, idle
	case request.Rollback && !h.holder.CanUndo:
		return *h.holder, schema.Problem{
			Message: "the running plan has no undo, since it was compiled without --rollback; it keeps running",
			Hint:    "stop it with  plan cancel, then plan the way back with  plan compile --op rollback",
		}
	}
	text, err := encode(request)
	if err != nil {
		return Holder{}, err
	}
	var changed int64
	err = s.edit(ctx, stack, func(db *session) (err error) {
		changed, err = db.exec(ctx, `UPDATE plan_stacks SET cancel = $1 WHERE name = $2 AND fence = $3 AND holder <> ''`, string(text), stack, h.fence)
		return err
	})
	if err == nil && changed == 0 {
		return Holder{}, idle
	}
	return *h.holder, s.failure(err)
}

// AwaitRelease returns once a holder no longer has the stack's lock.
func (s *Store) AwaitRelease(ctx context.Context, stack string, holder Holder) error {
	for {
		h, err := s.head(ctx, stack)
		stillHolds := h.holder != nil && h.holder.PID == holder.PID && h.holder.Since.Equal(holder.Since)
		if err != nil || !stillHolds {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}
