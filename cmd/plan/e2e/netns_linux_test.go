package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	namespaceDir    = "/run/netns"
	inUserNamespace = "PLAN_TEST_IN_USER_NAMESPACE"
	namespaceAdvice = `Bridge tests need user namespaces, and this machine forbids them. Allow them with whichever of these it has:
	sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
	sudo sysctl kernel.unprivileged_userns_clone=1
	sudo sysctl user.max_user_namespaces=15000
In Docker, run with --privileged.`
)

// runBridgeScripts is runScripts with a throwaway network namespace and an empty /run for each script,
// and with the commands of netcommands_linux_test.go. The namespace belongs to the script's
// thread: programs that the script starts are in it, and other goroutines are not.
func runBridgeScripts(t *testing.T, area string, params testscript.Params) {
	t.Helper()
	if err := onOwnThread(isolate); err != nil {
		if os.Getenv(inUserNamespace) != "" {
			t.Fatalf("%v\n%s", err, namespaceAdvice)
		}
		rerunInUserNamespace(t, area)
		return
	}
	commands, setup := networkCommands(), params.Setup
	maps.Copy(commands, params.Cmds)
	params.Cmds = commands
	params.Setup = func(env *testscript.Env) error {
		runtime.LockOSThread() // never unlocked: the thread and its namespaces end with the script
		if err := isolate(); err != nil || setup == nil {
			return err
		}
		return setup(env)
	}
	runScripts(t, area, params)
}

// Go cannot end the main thread, so it is kept from work that would leave it in a namespace.
func init() { runtime.LockOSThread() }

func onOwnThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- work()
	}()
	return <-done
}

// isolate moves the calling thread to new mount and network namespaces.
func isolate() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("cannot make a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot make the mounts private: %w", err)
	}
	if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("cannot mount an empty /run: %w", err)
	}
	return newNetwork()
}

// newNetwork moves the calling thread to a new network namespace that forwards packets.
func newNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("cannot make a network namespace: %w", err)
	}
	_ = setSysctl("net.ipv6.conf.all.forwarding", "1") // missing on a kernel without IPv6
	_ = setSysctl("net.ipv6.conf.default.accept_dad", "0")
	return errors.Join(setSysctl("net.ipv4.ip_forward", "1"), netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}))
}

func setSysctl(name, value string) error {
	return os.WriteFile("/proc/sys/"+strings.ReplaceAll(name, ".", "/"), []byte(value), 0)
}

// elsewhere runs work on the script's thread, which move puts in another network namespace until work returns.
func elsewhere(move, work func() error) error {
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	if err = move(); err == nil {
		err = work()
	}
	return errors.Join(err, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
}

// inNetns runs work in the named namespace; "." is the script's own.
func inNetns(name string, work func() error) error {
	if name == "." {
		return work()
	}
	file, err := os.Open(filepath.Join(namespaceDir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	return elsewhere(func() error { return unix.Setns(int(file.Fd()), unix.CLONE_NEWNET) }, work)
}

func addNetns(name string) error {
	path := filepath.Join(namespaceDir, name)
	if err := errors.Join(os.MkdirAll(namespaceDir, 0o755), os.WriteFile(path, nil, 0o444)); err != nil {
		return err
	}
	return elsewhere(newNetwork, func() error { return unix.Mount("/proc/thread-self/ns/net", path, "", unix.MS_BIND, "") })
}

// rerunInUserNamespace runs the calling test again, as the root of a new user namespace.
func rerunInUserNamespace(t *testing.T, area string) {
	t.Helper()
	scripts, _ := filepath.Glob(filepath.Join(scriptDir(area), "*.txtar"))
	for _, script := range scripts {
		_, _ = os.Stat(script) // the test cache sees only the files that this process touches
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), self, "-test.run="+strings.Join(levels, "/"),
		fmt.Sprint("-test.v=", testing.Verbose()), fmt.Sprint("-update=", *update))
	command.Env = append(os.Environ(), inUserNamespace+"=1")
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := command.CombinedOutput()
	t.Logf("in a user namespace:\n%s", out)
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.FailNow()
	} else if err != nil {
		t.Fatalf("%v\n%s", err, namespaceAdvice)
	}
}
