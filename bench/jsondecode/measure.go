package jsondecode

import (
	"encoding/json"
	"reflect"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/bytedance/sonic"
	goccy "github.com/goccy/go-json"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
	"github.com/quarry/quarry/internal/dev/procstat"
)

type impl struct {
	name      string
	unmarshal func(a *arena.Arena, input []byte, v any) error
	inArena   bool
	frees     bool // the arena is freed in place of being reset
	gcPercent int  // zero leaves GOGC alone
}

func impls() []impl {
	rival := func(f func([]byte, any) error) func(*arena.Arena, []byte, any) error {
		return func(_ *arena.Arena, input []byte, v any) error { return f(input, v) }
	}
	list := []impl{
		{name: "arenajson", unmarshal: arenajson.Unmarshal, inArena: true},
		{name: "arenajson-strings", unmarshal: arenajson.Options{ArenaStrings: true}.Unmarshal, inArena: true},
		{name: "arenajson-freed", unmarshal: arenajson.Unmarshal, inArena: true, frees: true},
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
		if im.frees {
			a.Free()
		} else if a != nil {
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

// Run times each decoder on the documents of load, which it decodes in turn into
// values of type typ. It serves package jsonapi.
func Run(b *testing.B, name string, typ reflect.Type, load func(testing.TB) [][]byte) {
	run(b, []workload{{name, typ, load}})
}

// Compare fails the test unless each decoder makes of input a value that equals *want.
func Compare(t *testing.T, input []byte, want any) {
	for _, im := range impls() {
		got := reflect.New(reflect.TypeOf(want).Elem()).Interface()
		if err := im.unmarshal(im.newArena(), input, got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s decodes another %T; error %v", im.name, want, err)
		}
	}
}
