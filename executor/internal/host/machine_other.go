//go:build !linux

package host

import (
	"fmt"
	"runtime"
)

func openMachine(string) (answerer, string, error) {
	return nil, "", fmt.Errorf("bridges need Linux, and this is %s\nrun exec on the bridge's host, or give the bridge a host connection with ssh", runtime.GOOS)
}
