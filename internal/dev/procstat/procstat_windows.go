package procstat

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// memoryCounters is PROCESS_MEMORY_COUNTERS.
type memoryCounters struct {
	size           uint32
	_              uint32 // page faults
	peakWorkingSet uintptr
	workingSet     uintptr
	_              [6]uintptr // pool quotas and page file use
}

func memory() (c memoryCounters, ok bool) {
	if getProcessMemoryInfo.Find() != nil {
		return c, false
	}
	c.size = uint32(unsafe.Sizeof(c))
	// Converting in the argument list keeps c in place for the call.
	r, _, _ := getProcessMemoryInfo.Call(uintptr(windows.CurrentProcess()), uintptr(unsafe.Pointer(&c)), uintptr(c.size))
	return c, r != 0
}

func rss() (int64, bool) {
	c, ok := memory()
	return int64(c.workingSet), ok
}

func peakRSS() (int64, bool) {
	c, ok := memory()
	return int64(c.peakWorkingSet), ok
}

func cpu() (time.Duration, bool) {
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) != nil {
		return 0, false
	}
	return span(kernel) + span(user), true
}

// span reads a Filetime that counts ticks from zero, not from an epoch.
func span(t windows.Filetime) time.Duration {
	return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100 * time.Nanosecond
}
