//go:build linux || darwin || dragonfly || freebsd || netbsd || openbsd

package procstat

import (
	"time"

	"golang.org/x/sys/unix"
)

func cpu() (time.Duration, bool) {
	var u unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &u) != nil {
		return 0, false
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), true
}
