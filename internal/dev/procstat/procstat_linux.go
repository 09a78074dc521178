package procstat

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// CPU returns the user and system time of all the process's threads.
func CPU() (time.Duration, bool) {
	var u syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &u)
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), err == nil
}

// RSS returns the bytes of the process that are resident now.
func RSS() (int64, bool) { return status("VmRSS:") }

// PeakRSS returns the most bytes that have been resident at once. It avoids getrusage,
// whose figure survives exec: a child would report the peak of the process that started it.
func PeakRSS() (int64, bool) { return status("VmHWM:") }

// status returns, in bytes, a line of /proc/self/status such as "VmRSS: 12 kB".
func status(name string) (int64, bool) {
	text, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, false
	}
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, name); ok {
			kib, err := strconv.ParseInt(strings.Trim(rest, " \t\nkB"), 10, 64)
			return kib << 10, err == nil
		}
	}
	return 0, false
}
