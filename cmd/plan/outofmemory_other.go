//go:build !linux

package main

func explainOutOfMemory() {}
