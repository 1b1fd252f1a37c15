//go:build !unix

package store

// lockingProcess returns 0, since this system does not say who has a file locked.
func lockingProcess(string) int { return 0 }
