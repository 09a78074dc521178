//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package procstat

import (
	"runtime"

	"golang.org/x/sys/unix"
)

func rss() (int64, bool) { return 0, false }

func peakRSS() (int64, bool) {
	var u unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &u) != nil {
		return 0, false
	}
	unit := int64(1 << 10)
	if runtime.GOOS == "darwin" || runtime.GOOS == "ios" {
		unit = 1
	}
	return int64(u.Maxrss) * unit, true
}
