package procstat

import (
	"fmt"
	"os"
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
func RSS() (int64, bool) { return Status("VmRSS") }

// PeakRSS returns the most bytes that have been resident at once. It avoids getrusage,
// whose figure survives exec: a child would report the peak of the process that started it.
func PeakRSS() (int64, bool) { return Status("VmHWM") }

// Status returns, in bytes, a line of /proc/self/status such as "VmRSS: 12 kB".
func Status(name string) (int64, bool) {
	text, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	var kib int64
	_, err := fmt.Sscan(rest, &kib) // fails too if there is no such file or line
	return kib << 10, err == nil
}
