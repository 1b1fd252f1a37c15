package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// secretTimeout is how long the writer of a pipe may take.
const secretTimeout = time.Minute

// A secretReader returns a secret's value. An error completes a sentence about the secret, and does not quote it.
type secretReader func(context.Context, schema.Secret) (string, error)

// readSecret is the [secretReader] of this machine's variables and files.
func readSecret(ctx context.Context, secret schema.Secret) (string, error) {
	store, name := secret.Source()
	if store == "env" {
		return secretVariable(name)
	}
	data, err := readSecretFile(ctx, name)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if errors.Is(err, maxsize.TooLargeError{Limit: maxsize.Secret}) {
		return "", fmt.Errorf("cannot be used: the file %s is larger than 1 MiB", name)
	}
	if err != nil {
		return "", fmt.Errorf("is missing: the file %s cannot be read: %w", name, err)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	damaged := !utf8.Valid(data) && strings.ContainsRune(text, utf8.RuneError) // decoding puts that for what it cannot read
	switch {
	case err != nil || !isText(text) || damaged:
		return "", fmt.Errorf("cannot be used: the file %s is not text in UTF-8, or in UTF-16 with a byte-order mark", name)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("is missing: the file %s is empty", name)
	}
	// The line end after a lone token is the editor's, not the secret's.
	if line := strings.TrimRight(text, "\r\n"); !strings.Contains(line, "\n") {
		return line, nil
	}
	return text, nil
}

func secretVariable(name string) (string, error) {
	switch value := strings.TrimPrefix(os.Getenv(name), "\ufeff"); {
	case strings.TrimSpace(value) == "": // a CI system expands a secret that it lacks to nothing
		return "", fmt.Errorf("is missing: the environment variable %s is not set", name)
	case !isText(value):
		return "", fmt.Errorf("cannot be used: the environment variable %s is not text in UTF-8", name)
	default:
		return value, nil
	}
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// readSecretFile gives up on a pipe that does not end. Opening a pipe cannot be interrupted, so it is left behind.
func readSecretFile(ctx context.Context, name string) ([]byte, error) {
	path, err := driver.ExpandHome(name)
	if err != nil {
		return nil, err
	}
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		data, err := maxsize.Secret.ReadFile(path)
		done <- result{data, err}
	}()
	select {
	case read := <-done:
		return read.data, read.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(secretTimeout):
		return nil, fmt.Errorf("it did not end within %s", secretTimeout)
	}
}
