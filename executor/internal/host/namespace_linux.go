package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// namespaceDir is where "ip netns" keeps its names.
const namespaceDir = "/run/netns"

var errNoNamespace = errors.New("there is no network namespace")

// inNamespace runs work inside the named network namespace; "" is our own.
func inNamespace(name string, work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that no other goroutine inherits the namespace
		err := enter(name)
		if err == nil {
			err = work()
		}
		done <- err
	}()
	err := <-done
	if errors.Is(err, unix.EPERM) {
		needed := "CAP_NET_ADMIN"
		if name != "" {
			needed += " and CAP_SYS_ADMIN"
		}
		return fmt.Errorf("not allowed to manage this machine's network\nrun plan as root, or with %s", needed)
	}
	return err
}

func enter(name string) error {
	if name == "" {
		return nil
	}
	file, err := os.Open(filepath.Join(namespaceDir, name))
	if err == nil {
		defer func() { _ = file.Close() }()
		err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
	}
	// A name whose mount is gone is a plain file, which setns finds invalid.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("%w %q\nmake it with  ip netns add %s", errNoNamespace, name, name)
	}
	return err
}

// namespaceIdentity differs for each namespace and each boot, as the numbers of links do not.
func namespaceIdentity() ([]byte, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return nil, err
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(socket) }()
	cookie, err := unix.GetsockoptUint64(socket, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	if err != nil && !errors.Is(err, unix.ENOPROTOOPT) { // there is none before Linux 5.14
		return nil, fmt.Errorf("cannot tell which network namespace this is: %w", err)
	}
	return fmt.Append(boot, cookie), nil
}
