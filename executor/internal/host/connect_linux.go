package host

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

type session struct {
	server string
	// busy keeps one action's writes out of another's listing of the firewall, which the kernel sends in pieces.
	busy sync.Mutex
}

// Connect implements [driver.Connect].
func Connect(context.Context, schema.Connection, driver.Env) (driver.Session, error) {
	identity, err := machineIdentity()
	if err != nil {
		return nil, fmt.Errorf("cannot tell which machine this is: %w", err)
	}
	return &session{server: "machine " + fingerprint(identity, "machine")}, nil
}

func (s *session) Server() string { return s.server }
func (s *session) Close()         {}

func machineIdentity() ([]byte, error) {
	for _, path := range []string{"/etc/machine-id", "/var/lib/dbus/machine-id"} {
		id, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // containers often have none
			return nil, err
		}
		id = bytes.TrimSpace(id)
		if len(id) == 32 {
			return id, nil
		}
	}
	name, err := os.Hostname()
	return []byte(name), err
}

// fingerprint derives a public name from an identifier that must stay on the machine.
func fingerprint(private []byte, purpose string) string {
	mac := hmac.New(sha256.New, private)
	mac.Write([]byte("plan " + purpose))
	return fmt.Sprintf("%x", mac.Sum(nil)[:8])
}
