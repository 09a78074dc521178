// Package child is the server's side of package loadtest.
package child

import (
	"bufio"
	"encoding/json"
	"log"
	"net"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/quarry/quarry/internal/dev/procstat"
)

// ProfileEnv names the environment variable that asks for a CPU profile, by its path.
const ProfileEnv = "LOADTEST_PROFILE"

// A Status counts from the start of the server. What the system does not give is 0.
type Status struct {
	Addr                      string
	CPUNanos, PeakRSS, Allocs int64
	GCCycles, Reused          int64
}

// Run calls serve with a loopback listener. It answers each line of input with a
// Status, and returns when the input ends. reused gives the number of requests
// whose arena was reused.
func Run(serve func(net.Listener) error, reused func() int64) {
	if path := os.Getenv(ProfileEnv); path != "" {
		file, err := os.Create(path)
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { log.Fatal(serve(listener)) }()

	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		cpu, _ := procstat.CPU()
		peak, _ := procstat.PeakRSS()
		check(json.NewEncoder(os.Stdout).Encode(Status{
			Addr: listener.Addr().String(), CPUNanos: cpu.Nanoseconds(), PeakRSS: peak,
			Allocs: int64(memory.Mallocs), GCCycles: int64(memory.NumGC), Reused: reused(),
		}))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
