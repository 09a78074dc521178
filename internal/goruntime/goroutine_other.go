//go:build !(amd64 || 386 || arm64)

package goruntime

// wordOfG has no assembly here. Zero is no goroutine's number, so numberOffset
// finds nothing.
func wordOfG(uintptr) uintptr { return 0 }
