package limits

import "golang.org/x/sys/unix"

// pageFaults returns how many page faults the process has had, if that is known.
func pageFaults() (int64, bool) {
	var usage unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return int64(usage.Minflt), err == nil //nolint:unconvert // it has 32 bits on some systems
}
