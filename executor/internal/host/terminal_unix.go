//go:build unix

package host

import "syscall"

// withoutTerminal keeps a program from prompting, and from the Ctrl-C after which running actions are to finish.
func withoutTerminal() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
