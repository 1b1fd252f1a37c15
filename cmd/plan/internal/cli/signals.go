package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// stopOnSignal returns a context that ends at Ctrl-C, at SIGTERM, or when the terminal closes.
func stopOnSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if underNohup := signal.Ignored(syscall.SIGHUP); !underNohup {
		signals = append(signals, syscall.SIGHUP)
		// The shell and the kernel each send one, so a second must not end the process.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	ctx, stopListening := signal.NotifyContext(ctx, signals...)
	// A second Ctrl-C or SIGTERM ends the process at once, which is safe too.
	context.AfterFunc(ctx, stopListening)
	// A reader that goes away must not end the run.
	signal.Ignore(syscall.SIGPIPE)
	return ctx, stopListening
}
