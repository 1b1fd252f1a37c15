//go:build !linux

package host

import (
	"fmt"
	"runtime"
)

func openMachine(string) (answerer, hello, error) {
	return nil, hello{}, fmt.Errorf("bridges need Linux, and this is %s\nrun exec on the bridge's host, or give the bridge a host connection with ssh", runtime.GOOS)
}
