package host

import "syscall"

// withoutTerminal keeps a program from the Ctrl-C after which running actions are to finish.
func withoutTerminal() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
