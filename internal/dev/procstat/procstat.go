// Package procstat reads what the operating system charges to this process,
// which includes memory that the Go runtime knows nothing of.
//
// Each reading comes with a flag that is false where the system offers none:
//
//	              RSS  PeakRSS  CPU
//	Linux         yes  yes      yes
//	Windows       yes  yes      yes
//	macOS, BSDs   no   yes      yes
//	others        no   no       no
package procstat

import "time"

// RSS returns the bytes of the process that are resident now.
func RSS() (int64, bool) { return rss() }

// PeakRSS returns the most bytes that have been resident at once.
func PeakRSS() (int64, bool) { return peakRSS() }

// CPU returns the user and system time of all the process's threads.
func CPU() (time.Duration, bool) { return cpu() }
