package grpcbench

import "testing"

// An impl is a way to run the receiver.
type impl struct {
	name, arg string
	gogc      int
}

var impls = []impl{
	{"arenagrpc", "arenagrpc", 100},
	{"stock", "stock", 100},
	{"stock-gogc400", "stock", 400},
	{"vtprotobuf", "vtprotobuf", 100},
}

// BenchmarkGRPCUnary sends each message in a call of its own.
func BenchmarkGRPCUnary(b *testing.B) { benchmark(b, (*load).unary) }

// BenchmarkGRPCStream sends the messages on client streams.
func BenchmarkGRPCStream(b *testing.B) { benchmark(b, (*load).stream) }

func benchmark(b *testing.B, by method) {
	binary := build(b)
	for _, name := range []string{"otlp-traces-small", "otlp-traces-large"} {
		for _, im := range impls {
			b.Run("case="+name+"/impl="+im.name, func(b *testing.B) {
				wire := read(b, name)
				r := start(b, binary, im)
				l := newLoad(b, r.addr, wire)
				l.send(b, by, max(senders, b.N/5)) // warm up

				before := r.usage(b)
				b.ResetTimer()
				l.send(b, by, b.N)
				b.StopTimer()
				after := r.usage(b)

				n := float64(b.N)
				b.ReportMetric((after.allocs-before.allocs)/n, "allocs/req")
				b.ReportMetric((after.gcCycles-before.gcCycles)/n*1000, "GCs/kreq")
				if cpu := after.cpuNanos - before.cpuNanos; cpu > 0 {
					b.ReportMetric(cpu/n, "cpu-ns/op")
				}
			})
		}
	}
}

// The load checks each answer, also of the calls that reuse memory.
func TestEveryImplAnswersTheLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the receiver")
	}
	wire, binary := read(t, "otlp-traces-small"), build(t)
	for _, im := range impls {
		t.Run(im.name, func(t *testing.T) {
			l := newLoad(t, start(t, binary, im).addr, wire)
			if l.checksum == 0 {
				t.Fatal("the input has no spans")
			}
			l.send(t, (*load).unary, 100)
			l.send(t, (*load).stream, 100)
		})
	}
}
