//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

func init() {
	contractPlatforms["host"] = contractPlatform{
		run: func(t *testing.T, params testscript.Params) {
			params.Setup = watchNetlink
			runBridgeScripts(t, "", params)
		},
		server: func(ts *testscript.TestScript) soakPlatform {
			platform := soakOnBridges(ts)
			platform.watch = ts.Value(netlinkWatchKey{}).(*netlinkWatch).set
			platform.env = []string{"GODEBUG=asyncpreemptoff=1"} // a signal would make a held call begin again, and count twice
			return platform
		},
		moments: []string{beforeWrite, afterWrite},
	}
}

// A netlinkWatch is to the kernel what a proxy is to a server. Through seccomp, it holds each send
// and receive of a script's programs, so that a test can step in around those that change something.
type netlinkWatch struct {
	mu     sync.Mutex
	before func(write string) bool
	after  func(write string)
	// unanswered is the write that has been sent, until its reply is read.
	unanswered string
}

type netlinkWatchKey struct{}

// watchNetlink applies to the script's own thread, and to every program that it starts.
func watchNetlink(env *testscript.Env) error {
	const (
		loadCall = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		jumpIf   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	)
	filter := []unix.SockFilter{
		{Code: loadCall},
		{Code: jumpIf, K: unix.SYS_SENDTO, Jt: 4},
		{Code: jumpIf, K: unix.SYS_SENDMSG, Jt: 3},
		{Code: jumpIf, K: unix.SYS_RECVFROM, Jt: 2},
		{Code: jumpIf, K: unix.SYS_RECVMSG, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("cannot watch netlink through seccomp: %w", errno)
	}
	watch := &netlinkWatch{}
	watch.set(func(string) bool { return true }, func(string) {})
	env.Values[netlinkWatchKey{}] = watch
	go watch.serve(int(listener))
	return nil
}

func (w *netlinkWatch) set(before func(string) bool, after func(string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.before, w.after, w.unanswered = before, after, ""
}

// A heldCall is the kernel's struct seccomp_notif, and a callVerdict its seccomp_notif_resp.
type (
	heldCall struct {
		id        uint64
		thread, _ uint32
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	callVerdict struct {
		id, _ uint64
		errno int32
		flags uint32
	}
)

// serve ends with the script's thread.
func (w *netlinkWatch) serve(listener int) {
	defer unix.Close(listener)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue // a signal came
		}
		if ready[0].Revents&unix.POLLIN == 0 && ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		// These two fail if the caller has been killed.
		var call heldCall
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue
		}
		verdict := callVerdict{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if !w.admits(call) {
			verdict = callVerdict{id: call.id, errno: -int32(unix.EIO)}
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&verdict)))
	}
}

func (w *netlinkWatch) admits(call heldCall) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unanswered != "" {
		w.after(w.unanswered)
		w.unanswered = ""
	}
	if call.number != unix.SYS_SENDTO && call.number != unix.SYS_SENDMSG {
		return true
	}
	messages, err := call.sent()
	if err != nil || len(messages) == 0 || !changesSomething(messages[0].Header.Type) {
		return true // its sender has been killed, or it is no write to netlink
	}
	write := describeMessages(messages)
	if !w.before(write) {
		return false
	}
	w.unanswered = write
	return true
}

func describeMessages(messages []syscall.NetlinkMessage) string {
	if len(messages) == 1 {
		return fmt.Sprintf("%d %x", messages[0].Header.Type, messages[0].Data)
	}
	// A batch of nftables holds handles and a generation, which differ each time that it is sent.
	var types []uint16
	for _, message := range messages {
		types = append(types, message.Header.Type)
	}
	return fmt.Sprint(types)
}

// changesSomething is true of a batch of nftables, whose type is that of a new link, and of all of rtnetlink but its reads.
func changesSomething(messageType uint16) bool {
	const firstOfNetfilter, operations = 1 << 8, 4
	isRead := messageType%operations == unix.RTM_GETLINK%operations
	return messageType >= unix.RTM_NEWLINK && messageType < firstOfNetfilter && !isRead
}

// sent reads the messages of a send from the caller's memory.
func (call heldCall) sent() ([]syscall.NetlinkMessage, error) {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", call.thread))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	address, length := call.args[1], call.args[2]
	if call.number == unix.SYS_SENDMSG {
		var header, vector [2]uintptr
		errHeader := readWords(memory, address+uint64(unsafe.Offsetof(unix.Msghdr{}.Iov)), &header)
		if err := errors.Join(errHeader, readWords(memory, uint64(header[0]), &vector)); err != nil {
			return nil, err
		}
		address, length = uint64(vector[0]), uint64(vector[1])
	}
	data := make([]byte, length)
	if _, err := memory.ReadAt(data, int64(address)); err != nil {
		return nil, err
	}
	return syscall.ParseNetlinkMessage(data)
}

func readWords(memory *os.File, address uint64, into *[2]uintptr) error {
	_, err := memory.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(into)), unsafe.Sizeof(*into)), int64(address))
	return err
}
