package host

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// A machine is the one that this process runs on.
type machine struct {
	// busy keeps one action's writes out of another's listing of the firewall, which the kernel sends in pieces.
	busy sync.Mutex
	// wayIn is nil unless this process is an agent.
	wayIn *wayIn
}

func openMachine(sshConnection string) (answerer, hello, error) {
	identity, noMachine := machineIdentity()
	boot, noBoot := namespaceIdentity()
	if err := cmp.Or(noMachine, noBoot); err != nil {
		return nil, hello{}, fmt.Errorf("cannot tell which machine this is: %w", err)
	}
	way, err := parseWayIn(sshConnection)
	return &machine{wayIn: way}, hello{"machine " + fingerprint(identity, "machine"), version(), fingerprint(boot, "boot")}, err
}

func (m *machine) close() {}

func (m *machine) answer(ctx context.Context, r *request) reply {
	results, err := m.resultsOf(ctx, r)
	return reply{results, failureOf(err)}
}

func (m *machine) resultsOf(ctx context.Context, r *request) ([]result, error) {
	var bridges []*bridgeJob
	for _, j := range r.Jobs {
		bridge, err := decodeJob(j)
		if err != nil {
			return nil, err
		}
		bridges = append(bridges, bridge)
	}
	var err error
	switch r.Call {
	case observeCall:
		err = m.observe(ctx, bridges)
	case prepareCall:
		m.prepare(ctx, r, bridges)
	case inspectCall:
		err = m.inspect(ctx, bridges)
	case lookCall:
		err = m.look(ctx, bridges[0])
	case actCall:
		err = m.act(ctx, bridges[0])
	case listCall:
		return m.list(ctx)
	default:
		err = fmt.Errorf("unknown request %q", r.Call)
	}
	results := make([]result, len(bridges))
	for i, bridge := range bridges {
		results[i] = bridge.result
	}
	return results, err
}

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
