package main

import (
	"syscall"
	"unsafe" // also for go:linkname
)

// One call in a spec, such as a string repeated a million times, can ask for more than the machine
// has before any cap notices. Go then ends the process with a dump that no recover can catch.
// The one way in is this variable, which the runtime has promised to keep (go.dev/issue/67401).
//
//go:linkname runtimeWrite runtime.overrideWrite
var runtimeWrite func(fd uintptr, text unsafe.Pointer, size int32) int32

const (
	fatalPrefix = "fatal error: "
	outOfMemory = "plan: out of memory\n    look in the spec or policy for a huge value, such as a long string that is repeated, joined or replaced into\n"
)

// fatalPrefixHeld says that the runtime has begun a fatal error, and has not yet said which.
var fatalPrefixHeld bool

// explainOutOfMemory puts a message and the status of an error in place of that dump.
func explainOutOfMemory() { runtimeWrite = filterRuntimeWrite }

// filterRuntimeWrite runs with the heap locked, and in signal handlers: it may not allocate or grow its stack.
//
//go:nosplit
//go:norace
func filterRuntimeWrite(fd uintptr, data unsafe.Pointer, size int32) int32 {
	text := unsafe.String((*byte)(data), size)
	if int(fd) == syscall.Stderr {
		switch text {
		case fatalPrefix:
			fatalPrefixHeld = true
			return size
		case "runtime: out of memory", "runtime: out of memory: cannot allocate ", "out of memory", "runtime: goroutine stack exceeds ":
			rawWrite(fd, outOfMemory)
			_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, exitError, 0, 0)
		}
		if fatalPrefixHeld {
			fatalPrefixHeld = false
			rawWrite(fd, fatalPrefix)
		}
	}
	return rawWrite(fd, text)
}

// rawWrite returns the number of bytes written, or a negated errno.
//
//go:nosplit
//go:norace
func rawWrite(fd uintptr, text string) int32 {
	written, _, errno := syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.StringData(text))), uintptr(len(text)))
	if errno != 0 {
		return -int32(errno)
	}
	return int32(written)
}
