//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd || windows)

package procstat

import "time"

func rss() (int64, bool)         { return 0, false }
func peakRSS() (int64, bool)     { return 0, false }
func cpu() (time.Duration, bool) { return 0, false }
