// Package loadtest compares ways to run a server, each in a process of its own
// on loopback.
//
// A machine's speed drifts by more than the few percent that separate some of
// them. So all the servers of a case run at once, and take short turns under the
// load. The work is fixed by the case and by the flag -longer, not by -benchtime.
//
// The metrics are the server's alone, and its CPU time includes the GC's and the
// kernel's. Only latency is the client's view.
package loadtest

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/bench/internal/loadtest/child"
	"github.com/quarry/quarry/internal/dev/testkit"
)

var (
	longer   = flag.Int("longer", 1, "take this many times as many turns")
	only     = flag.String("impls", "", "run only these servers, separated by commas; -bench only chooses which are printed")
	profiles = flag.String("profiles", "", "write a CPU profile of each server, for the last case, into this `folder`")
)

// InFlight is how many requests a client keeps in flight.
const InFlight = 8

// A Client sends n requests, and checks the answers. It may return their latencies,
// in the order of sending.
type Client func(n int) ([]time.Duration, error)

// A Case is one load, and the servers to put under it.
type Case struct {
	Name    string
	Impls   []string // those whose names start with "selected" must reuse arenas, and no others may
	Turns   int      // that each server takes
	PerTurn int      // requests; some milliseconds of them
	Apart   bool     // the servers get half of the cores, and the client the other half
	Connect func(tb testing.TB, addr string) Client
}

// A result is what one server did in its turns.
type result struct {
	before, after child.Status
	requests      float64
	latencies     []time.Duration
}

// Benchmark reports each impl as case=NAME/impl=IMPL.
func (c Case) Benchmark(b *testing.B, binary string) {
	if *only != "" {
		c.Impls = slices.DeleteFunc(slices.Clone(c.Impls), func(impl string) bool { return !slices.Contains(strings.Split(*only, ","), impl) })
	}
	b.Run("case="+c.Name, func(b *testing.B) {
		if testing.Short() {
			c.Turns, c.PerTurn = 1, InFlight
		}
		c.Turns *= *longer
		for i, r := range c.measure(b, binary) {
			b.Run("impl="+c.Impls[i], r.report)
		}
	})
}

// Test checks that each impl answers a little of the load, and reuses arenas only if it should.
func (c Case) Test(t *testing.T, binary string) {
	c.Turns, c.PerTurn, c.Apart = 1, InFlight, false
	t.Run(c.Name, func(t *testing.T) { c.measure(t, binary) })
}

func (c Case) measure(tb testing.TB, binary string) []result {
	servers, clients, results := make([]*process, len(c.Impls)), make([]Client, len(c.Impls)), make([]result, len(c.Impls))
	startAll := func() {
		for i, impl := range c.Impls {
			servers[i] = start(tb, binary, impl)
		}
	}
	if c.Apart {
		apart(tb, startAll)
	} else {
		startAll()
	}
	for i, server := range servers {
		clients[i] = c.Connect(tb, server.status(tb).Addr)
		_, err := clients[i](max(c.Turns/8, 1) * c.PerTurn) // warm up
		testkit.Check(tb, err)
		results[i].before = server.status(tb)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range c.Turns {
		for _, i := range random.Perm(len(clients)) { // so that no server always follows the same one
			latencies, err := clients[i](c.PerTurn)
			testkit.Check(tb, err)
			// The first requests of a turn wait for the previous server's GC, and for cold caches.
			results[i].latencies = append(results[i].latencies, latencies[min(2*InFlight, len(latencies)/2):]...)
			results[i].requests += float64(c.PerTurn)
		}
	}
	for i, server := range servers {
		results[i].after = server.status(tb)
		if reused := results[i].after.Reused; (reused > 0) != strings.HasPrefix(c.Impls[i], "selected") {
			tb.Errorf("%s reused %d arenas", c.Impls[i], reused)
		}
	}
	return results
}

func (r result) report(b *testing.B) {
	b.ReportMetric(0, "ns/op") // hides it
	b.ReportMetric(float64(r.after.Allocs-r.before.Allocs)/r.requests, "allocs/req")
	b.ReportMetric(float64(r.after.GCCycles-r.before.GCCycles)/r.requests*1000, "GCs/kreq")
	if cpu := r.after.CPUNanos - r.before.CPUNanos; cpu > 0 {
		b.ReportMetric(float64(cpu)/r.requests, "cpu-ns/req")
	}
	if r.after.PeakRSS > 0 {
		b.ReportMetric(float64(r.after.PeakRSS)/(1<<20), "peak-RSS-MiB")
	}
	if n := len(r.latencies); n > 0 {
		b.ReportMetric(float64(slices.Sorted(slices.Values(r.latencies))[n*99/100]), "p99-ns")
	}
}
