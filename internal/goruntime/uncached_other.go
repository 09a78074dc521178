//go:build !amd64

package goruntime

// ClearUncached has no assembly here.
func ClearUncached(lines [][64]byte) { clear(lines) }
