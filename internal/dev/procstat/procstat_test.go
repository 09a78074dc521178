package procstat

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestLinuxHasEveryReading(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this system has no readings")
	}
	_, haveRSS := RSS()
	_, havePeak := PeakRSS()
	_, haveCPU := CPU()
	if !haveRSS || !havePeak || !haveCPU {
		t.Errorf("known: RSS %v, PeakRSS %v, CPU %v", haveRSS, havePeak, haveCPU)
	}
}

func TestTouchedMemoryIsCountedInBytes(t *testing.T) {
	const size = 32 << 20
	debug.FreeOSMemory()
	before, _ := RSS()
	b := bytes.Repeat([]byte{1}, size)
	if now, ok := RSS(); ok && (now-before < size/2 || now-before > 16*size) {
		t.Errorf("RSS went from %d to %d after touching %d bytes", before, now, size)
	}
	if peak, ok := PeakRSS(); ok && (peak < size/2 || peak > 64*size) {
		t.Errorf("PeakRSS is %d after touching %d bytes", peak, size)
	}
	runtime.KeepAlive(b)
}

func TestCPUAdvancesWithWork(t *testing.T) {
	start, ok := CPU()
	if !ok {
		t.Skip("no CPU time on this system")
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if now, _ := CPU(); now > start {
			return
		}
	}
	t.Errorf("CPU stayed at %v through a minute of work", start)
}
