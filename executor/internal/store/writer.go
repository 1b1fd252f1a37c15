package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"runtime"
	"sync"
	"time"
)

// linger is how long a batch that nobody waits for may wait for company.
const linger = 2 * time.Millisecond

var errClosed = errors.New("the state was written to after its lock was released")

// A Writer holds a stack's lock and commits batches, in groups. It is safe for concurrent use.
type Writer struct {
	store *Store
	stack string
	// These belong to the goroutine that runs work.
	db         *session
	fence      int64
	unlock     func()
	lastCancel string

	mu        sync.Mutex
	committed sync.Cond
	pending   *changeSet
	// appended and durable count batches.
	appended, durable int
	err               error
	closed            bool

	queued, awaited chan struct{} // each wakes work
	stop, stopped   chan struct{}
	lost            chan struct{}
	cancels         chan Cancel
}

func newWriter(store *Store, db *session, stack string) *Writer {
	w := &Writer{
		store: store, db: db, stack: stack,
		queued: make(chan struct{}, 1), awaited: make(chan struct{}, 1),
		stop: make(chan struct{}), stopped: make(chan struct{}), lost: make(chan struct{}),
		cancels: make(chan Cancel, 1),
	}
	w.committed.L = &w.mu
	return w
}

// Append queues a batch. Batches become durable in order, each as a whole.
func (w *Writer) Append(batch Batch) { w.enqueue(func(c *changeSet) { c.add(batch) }) }

func (w *Writer) enqueue(change func(*changeSet)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.appended++
	if w.err != nil || w.closed {
		return
	}
	if w.pending == nil {
		w.pending = newChangeSet()
		wake(w.queued)
	}
	change(w.pending)
}

func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Sync returns once all that was appended before it is durable. After one error, every call fails.
func (w *Writer) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	target := w.appended
	if w.pending != nil {
		wake(w.awaited)
	}
	for w.err == nil && w.durable < target {
		select {
		case <-w.stopped:
			return errClosed
		default:
			w.committed.Wait()
		}
	}
	return w.err
}

// Lost is closed when the lock, the connection or a commit is lost. Nothing is written after that.
func (w *Writer) Lost() <-chan struct{} { return w.lost }

// Err says why [Writer.Lost] is closed, and is nil until then.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Cancels delivers the requests that are made of this holder.
func (w *Writer) Cancels() <-chan Cancel { return w.cancels }

// Close makes all that was appended durable and releases the lock. It may be called again.
func (w *Writer) Close() error {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.stop)
	}
	w.mu.Unlock()
	<-w.stopped
	return w.Err()
}

// work keeps the lock until Close even after an error, since the holder may still be acting.
func (w *Writer) work() {
	ctx := context.Background()
	if err := w.serve(ctx); err != nil {
		w.mu.Lock()
		w.err, w.pending = w.store.failure(err), nil
		close(w.lost)
		w.committed.Broadcast()
		w.mu.Unlock()
		<-w.stop
	} else {
		// A name that stays behind does no harm: it counts only while the lock is held.
		_, _ = w.db.exec(ctx, `UPDATE plan_stacks SET holder = '', cancel = '' WHERE name = $1 AND fence = $2`, w.stack, w.fence)
	}
	w.unlock()
	w.db.close()
	w.store.mu.Lock()
	delete(w.store.writers, w)
	w.store.mu.Unlock()
	w.mu.Lock()
	close(w.stopped)
	w.committed.Broadcast()
	w.mu.Unlock()
}

func (w *Writer) serve(ctx context.Context) (err error) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	due := time.NewTimer(linger)
	defer due.Stop()
	for err == nil {
		select {
		case <-w.queued:
			due.Reset(linger)
		case <-due.C:
			err = w.commit(ctx)
		case <-w.awaited:
			runtime.Gosched() // lets the other workers that the last commit woke join this one
			err = w.commit(ctx)
		case <-poll.C:
			err = w.poll(ctx)
		case <-w.stop:
			return w.commit(ctx)
		}
	}
	return err
}

func (w *Writer) commit(ctx context.Context) error {
	w.mu.Lock()
	changes, upTo := w.pending, w.appended
	w.pending = nil
	w.mu.Unlock()
	if changes == nil {
		return nil
	}
	if err := w.db.transact(ctx, func() error { return changes.write(ctx, w.db, w.stack, w.fence) }); err != nil {
		return err
	}
	w.mu.Lock()
	w.durable = upTo
	w.committed.Broadcast()
	w.mu.Unlock()
	return nil
}

// poll looks for a request to cancel, and so notices a lost connection or lock between commits.
func (w *Writer) poll(ctx context.Context) error {
	var text string
	err := w.db.row(ctx, []any{&text}, `SELECT cancel FROM plan_stacks WHERE name = $1 AND fence = $2`, w.stack, w.fence)
	if errors.Is(err, sql.ErrNoRows) {
		return errSuperseded
	}
	if err != nil || text == w.lastCancel {
		return err
	}
	var request Cancel
	if err := json.Unmarshal([]byte(text), &request); err != nil {
		return damaged("a request to cancel cannot be read")
	}
	select {
	case w.cancels <- request:
		w.lastCancel = text
	default: // the earlier one has not been taken; the next poll tries again
	}
	return nil
}
