package procstat

import (
	"os"
	"strconv"
	"strings"
)

func rss() (int64, bool) { return status("VmRSS:") }

// peakRSS avoids getrusage, whose figure survives exec: a child would report
// the peak of the process that started it.
func peakRSS() (int64, bool) { return status("VmHWM:") }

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
