//go:build amd64 || 386 || arm64

package goruntime

// wordOfG returns the word at an offset in the running goroutine's g.
func wordOfG(offset uintptr) uintptr
