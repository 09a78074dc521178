//go:build amd64 || arm64

package raw

func prefetch(first, second uintptr)
