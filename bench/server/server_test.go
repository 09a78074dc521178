package serverbench

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/bench/internal/loadtest"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/testkit"
)

func cases() []loadtest.Case {
	quote := quoteJob(10_000)
	return []loadtest.Case{{
		Name: "10KB", Turns: 25, PerTurn: 200, Apart: true, Connect: quote.connect,
		Impls: strings.Fields("std std-tuned std-tuned-gogc400 one-line default limit watched selected selected-watched"),
	}, {
		Name: "gin", Turns: 16, PerTurn: 48, Apart: true, Connect: job{"POST /gin", quote.body, quote.body}.connect,
		Impls: strings.Fields("std std-tuned std-tuned-gogc400 one-line selected"),
	}, {
		Name: "empty", Turns: 80, PerTurn: 200, Apart: true, Connect: job{route: "GET /empty"}.connect,
		Impls: strings.Fields("std default limit selected"),
	}}
}

func build(tb testing.TB) string {
	repo, err := data.Repository()
	testkit.Check(tb, err)
	return loadtest.Build(tb, filepath.Join(repo, "bench", "server", "service"))
}

func BenchmarkHTTP(b *testing.B) {
	binary := build(b)
	for _, c := range cases() {
		c.Benchmark(b, binary)
	}
}

func TestEveryImplAnswersTheLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the server")
	}
	binary := build(t)
	for _, c := range cases() {
		c.Test(t, binary)
	}
}
