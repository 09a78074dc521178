package protobufbench

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/procstat"
)

type input struct {
	name    string
	message protoreflect.FullName
	large   bool
}

var inputs = []input{
	{"descriptors", "copy.google.protobuf.FileDescriptorSet", false},
	{"otlp-metrics", "opentelemetry.proto.metrics.v1.MetricsData", false},
	{"otlp-traces-small", "opentelemetry.proto.trace.v1.TracesData", false},
	{"otlp-traces-large", "opentelemetry.proto.trace.v1.TracesData", true},
	{"pprof", "perftools.profiles.Profile", true},
	{"zipkin-small", "zipkin.proto3.ListOfSpans", false},
	{"zipkin-large", "zipkin.proto3.ListOfSpans", true},
}

func (in input) load(tb testing.TB) (schema, []byte) {
	b, err := os.ReadFile(data.Path(tb, "protobuf", in.name+".binpb"))
	if err != nil {
		tb.Fatal(err)
	}
	s, ok := schemas[in.message]
	if !ok {
		tb.Fatalf("no schema for %s", in.message)
	}
	return s, b
}

// A message is a generated type with vtprotobuf's methods.
type message interface {
	proto.Message
	UnmarshalVT([]byte) error
	ReturnToVTPool()
}

// A schema is the generated code for one type.
type schema struct {
	new, fromPool func() message
	read          func(message) uint64 // sums up numbers, and the lengths of strings and bytes
}

// schemas is filled in by the generated code.
var schemas = map[protoreflect.FullName]schema{}

//nolint:unused // the generated code calls it
func newSchema[T any, P interface {
	*T
	message
}](fromPool func() P, read func(P) uint64) schema {
	return schema{
		new:      func() message { return P(new(T)) },
		fromPool: func() message { return fromPool() },
		read:     func(m message) uint64 { return read(m.(P)) },
	}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func floatBits(f float64) uint64 { return math.Float64bits(f) }

// A decoder decodes one message, and releases it if it can. If read is set, it
// first sums up the message's fields.
type decoder func(read bool) (sum uint64, err error)

var impls = []struct {
	name string
	new  func(schema, []byte) decoder
	gogc int // 0 leaves it alone
}{
	{"arenapb", func(s schema, b []byte) decoder { return withArena(s, b, arena.NewArena(), false, reset) }, 0},
	{"arena-strings", func(s schema, b []byte) decoder { return withArena(s, b, arena.NewArena(), true, reset) }, 0},
	{"nil-arena", func(s schema, b []byte) decoder { return withArena(s, b, nil, false, reset) }, 0},
	{"freed-arena", func(s schema, b []byte) decoder { return withArena(s, b, arena.NewArena(), false, free) }, 0},
	{"proto", withProto, 0},
	{"proto-gogc400", withProto, 400},
	{"vtprotobuf", withVT, 0},
	{"hyperpb", withHyperpb, 0},
}

var reset, free = (*arena.Arena).Reset, (*arena.Arena).Free

func withArena(s schema, b []byte, a *arena.Arena, arenaStrings bool, release func(*arena.Arena)) decoder {
	o := arenapb.Options{ArenaStrings: arenaStrings}
	return func(read bool) (sum uint64, err error) {
		m := s.new()
		if err = o.Unmarshal(a, b, m); read {
			sum = s.read(m)
		}
		release(a)
		return sum, err
	}
}

func withProto(s schema, b []byte) decoder {
	return func(read bool) (sum uint64, err error) {
		m := s.new()
		if err = proto.Unmarshal(b, m); read {
			sum = s.read(m)
		}
		return sum, err
	}
}

func withVT(s schema, b []byte) decoder {
	return func(read bool) (sum uint64, err error) {
		m := s.fromPool()
		if err = m.UnmarshalVT(b); read {
			sum = s.read(m)
		}
		m.ReturnToVTPool()
		return sum, err
	}
}

// BenchmarkProtobufDecode decodes each input. The package's doc lists the impls and metrics.
func BenchmarkProtobufDecode(b *testing.B) { benchmark(b, false) }

// BenchmarkProtobufRead decodes each input, and then reads every field once.
func BenchmarkProtobufRead(b *testing.B) { benchmark(b, true) }

func benchmark(b *testing.B, read bool) {
	for _, in := range inputs {
		if in.large && testing.Short() {
			continue
		}
		for _, impl := range impls {
			b.Run("case="+in.name+"/impl="+impl.name, func(b *testing.B) {
				s, wire := in.load(b)
				decode := impl.new(s, wire)
				op := func() {
					if _, err := decode(read); err != nil {
						b.Fatal(err)
					}
				}
				if impl.gogc != 0 {
					defer debug.SetGCPercent(debug.SetGCPercent(impl.gogc))
				}
				measure(b, len(wire), op)
			})
		}
	}
}

// measure times op, which decodes size bytes.
func measure(b *testing.B, size int, op func()) {
	op() // warm up
	op()
	runtime.GC()
	op()
	b.SetBytes(int64(size))
	b.ReportAllocs()
	before, _ := procstat.CPU()
	for b.Loop() {
		op()
	}
	if after, ok := procstat.CPU(); ok {
		b.ReportMetric(float64(after-before)/float64(b.N), "cpu-ns/op")
	}
}

func TestRivalsDecodeTheSameValues(t *testing.T) {
	for _, in := range inputs {
		s, wire := in.load(t)
		want, err := withProto(s, wire)(true)
		if err != nil || want == 0 {
			t.Fatalf("%s: sum %d, error %v", in.name, want, err)
		}
		for _, impl := range impls {
			decode := impl.new(s, wire)
			for round := range 3 { // later ones reuse memory
				if got, err := decode(true); got != want || err != nil {
					t.Errorf("%s, %s, round %d: got %d, %v; want %d", in.name, impl.name, round, got, err, want)
				}
			}
		}
	}
}

func TestArenapbEqualsProtoUnmarshal(t *testing.T) {
	a := arena.NewArena()
	for _, in := range inputs {
		s, wire := in.load(t)
		got, want := s.new(), s.new()
		if err := proto.Unmarshal(wire, want); err != nil {
			t.Fatal(err)
		}
		if err := arenapb.Unmarshal(a, wire, got); err != nil || !proto.Equal(got, want) {
			t.Errorf("%s: the messages differ; error %v", in.name, err)
		}
		t.Logf("%s: %d bytes take %d in the arena", in.name, len(wire), a.Stats().Used)
		a.Reset()
	}
}
