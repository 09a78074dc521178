package jsondecode

import (
	"encoding/json"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/bytedance/sonic"
	goccy "github.com/goccy/go-json"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/procstat"
)

type impl struct {
	name      string
	unmarshal func(a *arena.Arena, input []byte, v any) error
	inArena   bool
	gcPercent int // zero leaves GOGC alone
}

func impls() []impl {
	rival := func(f func([]byte, any) error) func(*arena.Arena, []byte, any) error {
		return func(_ *arena.Arena, input []byte, v any) error { return f(input, v) }
	}
	list := []impl{
		{name: "arenajson", unmarshal: arenajson.Unmarshal, inArena: true},
		{name: "arenajson-strings", unmarshal: arenajson.Options{ArenaStrings: true}.Unmarshal, inArena: true},
		{name: "arenajson-nil", unmarshal: arenajson.Unmarshal},
		{name: "encoding-json", unmarshal: rival(json.Unmarshal)},
		{name: "encoding-json-gogc400", unmarshal: rival(json.Unmarshal), gcPercent: 400},
		{name: "goccy", unmarshal: rival(goccy.Unmarshal)},
	}
	if sonic.APIKind == sonic.UseSonicJSON {
		list = append(list, impl{name: "sonic", unmarshal: rival(sonic.ConfigStd.Unmarshal)})
	}
	return list
}

func (im impl) newArena() *arena.Arena {
	if im.inArena {
		return arena.NewArena()
	}
	return nil
}

// A workload is some documents of one type. Operations take them in turn.
type workload struct {
	name string
	typ  reflect.Type
	load func(testing.TB) [][]byte
}

func file[T any](name string) workload {
	return workload{name, reflect.TypeFor[T](), func(tb testing.TB) [][]byte {
		input, err := os.ReadFile(data.Path(tb, "json", name+".json"))
		if err != nil {
			tb.Fatal(err)
		}
		return [][]byte{input}
	}}
}

func corpus() []workload {
	list := []workload{
		file[canadaMap]("canada_geometry"),
		file[scriptSamples]("string_escaped"),
		file[scriptSamples]("string_unicode"),
		file[tweetSearch]("twitter_status"),
	}
	if !testing.Short() {
		list = append(list, file[citmCatalog]("citm_catalog"), file[sourceTree]("golang_source"), file[fhirBundle]("synthea_fhir"))
	}
	return list
}

func corpusAsAny() []workload {
	list := corpus()
	for i := range list {
		list[i].typ = reflect.TypeFor[any]()
	}
	return list
}

// BenchmarkDecodeStruct decodes each file of the corpus into structs that have a
// field for every key. The case is the file's name; see the package comment for
// impl and the metrics.
func BenchmarkDecodeStruct(b *testing.B) { run(b, corpus()) }

// BenchmarkDecodeAny is BenchmarkDecodeStruct with an any as the destination.
func BenchmarkDecodeAny(b *testing.B) { run(b, corpusAsAny()) }

// BenchmarkDecodeRequest decodes generated documents that are not in the corpus.
// The cases order-300B, order-2KB and order-10KB are request bodies of about
// that size. The cases account and account-page are one and twenty values of a
// wide API type, with optional pointers, maps of strings and times. See the
// package comment for impl and the metrics.
func BenchmarkDecodeRequest(b *testing.B) { run(b, requests()) }

func run(b *testing.B, workloads []workload) {
	for _, w := range workloads {
		for _, im := range impls() {
			b.Run("case="+w.name+"/impl="+im.name, func(b *testing.B) { measure(b, w, im) })
		}
	}
}

func measure(b *testing.B, w workload, im impl) {
	if im.gcPercent != 0 {
		defer debug.SetGCPercent(debug.SetGCPercent(im.gcPercent))
	}
	docs, a, dst := w.load(b), im.newArena(), reflect.New(w.typ)
	v, value, size := dst.Interface(), dst.Elem(), 0
	decode := func(input []byte) {
		if err := im.unmarshal(a, input, v); err != nil {
			b.Fatal(err)
		}
		value.SetZero()
		if a != nil {
			a.Reset()
		}
	}
	for _, input := range docs { // warm up: plans, generated code and the arena
		decode(input)
		size += len(input)
	}
	runtime.GC()

	b.SetBytes(int64(size / len(docs)))
	b.ReportAllocs()
	before, known := procstat.CPU()
	for next := 0; b.Loop(); next++ {
		if next == len(docs) {
			next = 0
		}
		decode(docs[next])
	}
	if after, _ := procstat.CPU(); known {
		b.ReportMetric(float64(after-before)/float64(b.N), "cpu-ns/op")
	}
}

func TestRivalsDecodeTheSameValues(t *testing.T) {
	for _, w := range slices.Concat(requests(), corpus(), corpusAsAny()) {
		t.Run(w.name, func(t *testing.T) {
			for _, input := range w.load(t) {
				// No key may be unknown, or the benchmark would time skipping.
				want := reflect.New(w.typ).Interface()
				if err := (arenajson.Options{DisallowUnknownFields: true}).Unmarshal(nil, input, want); err != nil {
					t.Fatal(err)
				}
				for _, im := range impls() {
					got := reflect.New(w.typ).Interface()
					if err := im.unmarshal(im.newArena(), input, got); err != nil || !reflect.DeepEqual(got, want) {
						t.Fatalf("%s decodes another %v; error %v", im.name, w.typ, err)
					}
				}
			}
		})
	}
}

func TestOrdersHaveTheSizesInTheirNames(t *testing.T) {
	sizes := map[string]int{"order-300B": 300, "order-2KB": 2000, "order-10KB": 10000}
	for _, w := range requests() {
		if want, ok := sizes[w.name]; ok {
			docs := w.load(t)
			if got := len(slices.Concat(docs...)) / len(docs); got < want*85/100 || got > want*115/100 {
				t.Errorf("%s has %d bytes on average", w.name, got)
			}
			delete(sizes, w.name)
		}
	}
	if len(sizes) > 0 {
		t.Errorf("missing: %v", sizes)
	}
}
