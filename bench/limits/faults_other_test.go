//go:build !linux

package limits

func pageFaults() (int64, bool) { return 0, false }
