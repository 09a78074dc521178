package grpcbench

import (
	"strings"
	"testing"

	"github.com/quarry/quarry/bench/internal/loadtest"
)

const (
	steps  = "stock default limit selected"
	rivals = " stock-gogc400 vtprotobuf"
)

func newCase(name string, wire []byte, by method, turns, perTurn int, impls string) loadtest.Case {
	return loadtest.Case{Name: name, Turns: turns, PerTurn: perTurn, Impls: strings.Fields(impls), Connect: func(tb testing.TB, addr string) loadtest.Client {
		return newLoad(tb, addr, wire, by).send
	}}
}

func unaryCases(tb testing.TB) []loadtest.Case {
	small, large := read(tb, "otlp-traces-small"), read(tb, "otlp-traces-large")
	return []loadtest.Case{
		newCase("empty", nil, (*load).unary, 160, 96, steps),
		newCase("100B", cut(tb, large, 100), (*load).unary, 80, 96, steps),
		newCase("1KB", cut(tb, large, 1000), (*load).unary, 60, 96, steps),
		newCase("4KB", small, (*load).unary, 40, 96, steps+" watched selected-watched"+rivals),
		newCase("25KB", cut(tb, large, 25_000), (*load).unary, 30, 32, steps+rivals),
		newCase("290KB", large, (*load).unary, 8, 16, steps+rivals),
	}
}

func streamCases(tb testing.TB) []loadtest.Case {
	return []loadtest.Case{
		newCase("4KB", read(tb, "otlp-traces-small"), (*load).stream, 10, 400, "stock default selected"+rivals),
		newCase("290KB", read(tb, "otlp-traces-large"), (*load).stream, 4, 32, "stock default selected"+rivals),
	}
}

// BenchmarkGRPCUnary sends each message in a call of its own.
func BenchmarkGRPCUnary(b *testing.B) { benchmark(b, unaryCases(b)) }

// BenchmarkGRPCStream sends the messages on client streams.
func BenchmarkGRPCStream(b *testing.B) { benchmark(b, streamCases(b)) }

func benchmark(b *testing.B, cases []loadtest.Case) {
	binary := build(b)
	for _, c := range cases {
		c.Benchmark(b, binary)
	}
}

func TestEveryImplAnswersTheLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the receiver")
	}
	cases, binary := append(unaryCases(t), streamCases(t)...), build(t)
	for _, c := range cases {
		c.Test(t, binary)
	}
}

func TestCutsAreNearTheirSizesAndHaveSpans(t *testing.T) {
	for _, size := range []int{100, 1000, 25_000} {
		wire := cut(t, read(t, "otlp-traces-large"), size)
		if len(wire) < size*85/100 || len(wire) > size*115/100 || checksum(t, wire) == 0 {
			t.Errorf("the cut of %d bytes has %d, and the checksum %d", size, len(wire), checksum(t, wire))
		}
	}
}
