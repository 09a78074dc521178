package serverbench

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// An impl is a way to run the server.
type impl struct {
	name  string
	flags []string
	gogc  int
}

var (
	groupImpls = []impl{
		{"heap", []string{"-heap"}, 100},
		{"arena", nil, 100},
		{"sampled", []string{"-check-one-in=1000"}, 100},
	}
	quoteImpls = []impl{
		{"arenajson", nil, 100},
		{"nil-arena", []string{"-heap"}, 100},
		{"std", []string{"-heap", "-std-json"}, 100},
		{"std-gogc400", []string{"-heap", "-std-json"}, 400},
	}
)

const mib = 1 << 20

// A placement calls start, which starts the server, and chooses its cores.
type placement func(tb testing.TB, start func())

func together(_ testing.TB, start func()) { start() }

// BenchmarkServer loads /group, and counts one request as an operation. Its p99
// means little with fewer than some thousands of them.
func BenchmarkServer(b *testing.B) { benchmarkGroup(b, together) }

// BenchmarkServerApart gives the server and the client cores of their own, so
// that neither waits for the other's time slice to end.
func BenchmarkServerApart(b *testing.B) { benchmarkGroup(b, apart) }

// BenchmarkQuote is BenchmarkServer for /quote, which decodes into structs.
func BenchmarkQuote(b *testing.B) { benchmarkQuote(b, together) }

// BenchmarkQuoteApart is BenchmarkServerApart for /quote.
func BenchmarkQuoteApart(b *testing.B) { benchmarkQuote(b, apart) }

func benchmarkGroup(b *testing.B, place placement) {
	binary := build(b)
	for _, records := range []int{10, 100, 1000} {
		for _, im := range groupImpls {
			b.Run(fmt.Sprintf("case=%drecords/impl=%s", records, im.name), func(b *testing.B) {
				underLoad(b, place, binary, im, groupJob(records))
			})
		}
	}
}

func benchmarkQuote(b *testing.B, place placement) {
	binary := build(b)
	for _, im := range quoteImpls {
		b.Run("case=10KB/impl="+im.name, func(b *testing.B) { underLoad(b, place, binary, im, quoteJob(10_000)) })
	}
}

func underLoad(b *testing.B, place placement, binary string, im impl, j job) {
	warmUp := 500
	if testing.Short() {
		warmUp = 2 * connections
	}
	var addr string
	place(b, func() { addr = start(b, binary, im) })
	load := newLoad(b, addr, j)
	load.send(b, make([]time.Duration, min(warmUp, b.N)))

	latencies := make([]time.Duration, b.N)
	before := getStats(b, addr)
	b.ResetTimer()
	load.send(b, latencies)
	b.StopTimer()
	after := getStats(b, addr)

	n := float64(b.N)
	slices.Sort(latencies)
	b.ReportMetric(n/b.Elapsed().Seconds(), "req/s")
	b.ReportMetric(float64(latencies[b.N*99/100]), "p99-ns")
	b.ReportMetric((after.GCCycles-before.GCCycles)/n*1000, "GCs/kreq")
	b.ReportMetric((after.HeapAllocs-before.HeapAllocs)/n, "allocs/req")
	if cpu := after.CPUSeconds - before.CPUSeconds; cpu > 0 {
		b.ReportMetric(cpu/n*1e9, "cpu-ns/req")
		b.ReportMetric(n/cpu, "req/cpu-s")
	}
	reportIfKnown(b, after.PeakRSSBytes/mib, "peak-RSS-MiB")
}

// BenchmarkServerRSS shows whether memory creeps up. One operation is a million
// requests, and RSS is read after the first tenth, at the half and at the end.
func BenchmarkServerRSS(b *testing.B) {
	binary := build(b)
	requests := 1_000_000
	if testing.Short() {
		requests = 2000
	}
	for _, im := range groupImpls {
		b.Run(fmt.Sprintf("case=%drequests/impl=%s", requests, im.name), func(b *testing.B) {
			addr := start(b, binary, im)
			load := newLoad(b, addr, groupJob(10))
			tenth := make([]time.Duration, requests/10)
			var after [10]stats
			for b.Loop() {
				for i := range after {
					load.send(b, tenth)
					after[i] = getStats(b, addr)
				}
			}
			reportIfKnown(b, after[0].RSSBytes/mib, "early-RSS-MiB")
			reportIfKnown(b, after[4].RSSBytes/mib, "middle-RSS-MiB")
			reportIfKnown(b, after[9].RSSBytes/mib, "final-RSS-MiB")
			reportIfKnown(b, after[9].PeakRSSBytes/mib, "peak-RSS-MiB")
		})
	}
}

func reportIfKnown(b *testing.B, value float64, unit string) {
	if value != 0 {
		b.ReportMetric(value, unit)
	}
}

// The load checks each answer, and start that an interrupt ends the server well.
func TestEveryImplAnswersTheLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the server")
	}
	const requests = 100
	binary := build(t)
	check := func(impls []impl, j job) {
		for _, im := range impls {
			t.Run(im.name, func(t *testing.T) {
				addr := start(t, binary, im)
				newLoad(t, addr, j).send(t, make([]time.Duration, requests))
				s := getStats(t, addr)
				if s.Requests != requests || s.Escapes != 0 || (s.ArenasReused == 0) != slices.Contains(im.flags, "-heap") {
					t.Errorf("got %+v after %d requests", s, requests)
				}
			})
		}
	}
	check(groupImpls, groupJob(100))
	check(quoteImpls, quoteJob(10_000))
}
