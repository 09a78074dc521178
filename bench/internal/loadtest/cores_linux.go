package loadtest

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

// apart calls start, whose child processes get half of the cores, and leaves
// this process the other half until tb ends.
func apart(tb testing.TB, start func()) {
	tb.Helper()
	var all, client, server unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil || all.Count() < 2 {
		tb.Skipf("needs two cores, and has %d (error: %v)", all.Count(), err)
	}
	for core := 0; client.Count()+server.Count() < all.Count(); core++ {
		switch {
		case !all.IsSet(core):
		case client.Count() < all.Count()/2:
			client.Set(core)
		default:
			server.Set(core)
		}
	}
	procs := runtime.GOMAXPROCS(client.Count())
	tb.Cleanup(func() {
		confine(tb, &all)
		runtime.GOMAXPROCS(procs)
	})
	tb.Setenv("GOMAXPROCS", strconv.Itoa(server.Count()))
	confine(tb, &server)
	start()
	confine(tb, &client)
}

// confine moves every thread of this process to the given cores. A new thread
// inherits its creator's, so it goes round until none is left to move.
func confine(tb testing.TB, cores *unix.CPUSet) {
	tb.Helper()
	for moved := true; moved; {
		moved = false
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			tb.Fatal(err)
		}
		for _, thread := range threads {
			var now unix.CPUSet
			id, err := strconv.Atoi(thread.Name())
			if err == nil {
				err = unix.SchedGetaffinity(id, &now)
			}
			if err == nil && now != *cores {
				moved, err = true, unix.SchedSetaffinity(id, cores)
			}
			if err != nil && !errors.Is(err, unix.ESRCH) { // a thread may have ended
				tb.Fatal(err)
			}
		}
	}
}
