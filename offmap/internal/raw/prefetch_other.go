//go:build !amd64 && !arm64

package raw

func prefetch(_, _ uintptr) {}
