package jsondecode

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/internal/dev/data"
)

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

func TestRivalsDecodeTheSameValues(t *testing.T) {
	for _, w := range slices.Concat(requests(), corpus(), corpusAsAny()) {
		t.Run(w.name, func(t *testing.T) {
			for _, input := range w.load(t) {
				// No key may be unknown, or the benchmark would time skipping.
				want := reflect.New(w.typ).Interface()
				if err := (arenajson.Options{DisallowUnknownFields: true}).Unmarshal(nil, input, want); err != nil {
					t.Fatal(err)
				}
				Compare(t, input, want)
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
