//go:build !linux

package procstat

import "time"

// CPU is unknown here.
func CPU() (time.Duration, bool) { return 0, false }

// RSS is unknown here.
func RSS() (int64, bool) { return 0, false }

// PeakRSS is unknown here.
func PeakRSS() (int64, bool) { return 0, false }
