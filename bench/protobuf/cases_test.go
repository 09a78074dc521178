package protobufbench

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

// feedSchema has the shape of a transit agency's live feed, which extends each trip and each stop.
const feedSchema = `name: "feed.proto" package: "feed"
message_type { name: "Feed"
	field { name: "trip" number: 2 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".feed.Trip" } }
message_type { name: "Trip" extension_range { start: 1000 end: 2000 }
	field { name: "id" number: 1 label: LABEL_REQUIRED type: TYPE_STRING }
	field { name: "stop" number: 2 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".feed.Stop" } }
message_type { name: "Stop" extension_range { start: 1000 end: 2000 }
	field { name: "arrival" number: 2 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".feed.Event" }
	field { name: "departure" number: 3 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".feed.Event" }
	field { name: "id" number: 4 label: LABEL_OPTIONAL type: TYPE_STRING } }
message_type { name: "Event" extension_range { start: 1000 end: 2000 }
	field { name: "delay" number: 1 label: LABEL_OPTIONAL type: TYPE_INT32 }
	field { name: "time" number: 2 label: LABEL_OPTIONAL type: TYPE_INT64 } }
message_type { name: "Track"
	field { name: "planned" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
	field { name: "actual" number: 2 label: LABEL_OPTIONAL type: TYPE_STRING } }
extension { name: "train" extendee: ".feed.Trip" number: 1001 label: LABEL_OPTIONAL type: TYPE_STRING }
extension { name: "track" extendee: ".feed.Stop" number: 1001 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".feed.Track" }`

// feed returns 100 trips of 20 stops.
func feed(tb testing.TB, extended bool) proto.Message {
	mt, err := protoregistry.GlobalTypes.FindMessageByName("feed.Feed")
	if err != nil {
		tb.Skip("the types are generated only if the data folder is there")
	}
	var text strings.Builder
	for trip := range 100 {
		fmt.Fprintf(&text, `trip { id: "%06d_1..N03R" `, trip*350)
		for stop := range 20 {
			fmt.Fprintf(&text, `stop { arrival { time: %d } departure { time: %[1]d } id: "1%02dN" `, 1_700_000_000+90*stop, stop)
			if extended {
				text.WriteString(`[feed.track] { planned: "A4" actual: "A3" }`)
			}
			text.WriteString("}")
		}
		if extended {
			fmt.Fprintf(&text, `[feed.train]: "01 %04d SFT/242"`, trip)
		}
		text.WriteString("}")
	}
	m := mt.New().Interface()
	if err := prototext.Unmarshal([]byte(text.String()), m); err != nil {
		tb.Fatal(err)
	}
	return m
}

type unmarshaler func([]byte, proto.Message) error

var reused = arena.NewArena()

var unmarshalers = map[string]unmarshaler{
	"proto":     proto.Unmarshal,
	"nil-arena": func(b []byte, m proto.Message) error { return arenapb.Unmarshal(nil, b, m) },
	"arenapb": func(b []byte, m proto.Message) error {
		reused.Reset()
		return arenapb.Unmarshal(reused, b, m)
	},
	"on-heap": func(b []byte, m proto.Message) error {
		return arenapb.Options{OnHeap: true}.Unmarshal(arena.NewArenaWith(arena.Options{Limit: 64 << 20}), b, m)
	},
}

// compare times each of the impls on the wire form of m.
func compare(b *testing.B, name string, m proto.Message, impls ...string) {
	wire, err := proto.Marshal(m)
	if err != nil {
		b.Fatal(err)
	}
	for _, impl := range impls {
		b.Run("case="+name+"/impl="+impl, func(b *testing.B) {
			unmarshal, typ := unmarshalers[impl], reflect.TypeOf(m).Elem()
			newMessage := func() proto.Message { return reflect.New(typ).Interface().(proto.Message) }
			if got := newMessage(); unmarshal(wire, got) != nil || !proto.Equal(got, m) {
				b.Fatal("wrong result")
			}
			measure(b, len(wire), func() {
				if err := unmarshal(wire, newMessage()); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}

// BenchmarkProtobufExtensions decodes a feed with and without an extension on each trip and stop.
func BenchmarkProtobufExtensions(b *testing.B) {
	compare(b, "extended", feed(b, true), "arenapb", "nil-arena", "proto")
	compare(b, "plain", feed(b, false), "arenapb", "nil-arena", "proto")
}

// BenchmarkProtobufHeap decodes to the heap with and without a limit, from the smallest messages up.
func BenchmarkProtobufHeap(b *testing.B) {
	impls := []string{"nil-arena", "on-heap", "proto"}
	method := &apipb.Method{Name: "GetBook", RequestTypeUrl: "library.v1.GetRequest", ResponseTypeUrl: "library.Book"}
	compare(b, "0B", new(emptypb.Empty), impls...)
	compare(b, "11B", &timestamppb.Timestamp{Seconds: 1_700_000_000, Nanos: 5_000_000}, impls...)
	compare(b, "22B", wrapperspb.String("shelves/12/books/345"), impls...)
	compare(b, "105B", &apipb.Api{Name: "Library", Methods: []*apipb.Method{method, method}}, impls...)
	for _, in := range inputs[1:4] {
		compare(b, in.name, in.decode(b, proto.Unmarshal), impls...)
	}
}

func (in input) decode(tb testing.TB, unmarshal unmarshaler) proto.Message {
	s, wire := in.load(tb)
	m := s.new()
	if err := unmarshal(wire, m); err != nil {
		tb.Fatal(err)
	}
	return m
}

// smallMessages returns the submessages of m that take at most 64 bytes on the wire.
func smallMessages(m proto.Message) (small []proto.Message) {
	_ = protorange.Range(m.ProtoReflect(), func(path protopath.Values) error {
		if sub, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok && proto.Size(sub.Interface()) <= 64 {
			small = append(small, sub.Interface())
		}
		return nil
	})
	return small
}

func heapInUse() float64 {
	var s runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&s)
	return float64(s.HeapAlloc)
}

// BenchmarkProtobufKeep keeps one small submessage from each of 30 decoded copies
// of an input, at even steps through it. Its metric is the heap that each then holds.
func BenchmarkProtobufKeep(b *testing.B) {
	for _, in := range inputs {
		for _, impl := range []string{"nil-arena", "proto"} {
			b.Run("case="+in.name+"/impl="+impl, func(b *testing.B) {
				kept := make([]proto.Message, 30)
				for b.Loop() {
					for i := range kept {
						small := smallMessages(in.decode(b, unmarshalers[impl]))
						kept[i] = small[i*len(small)/len(kept)]
					}
				}
				with := heapInUse()
				clear(kept)
				b.ReportMetric((with-heapInUse())/float64(len(kept)), "B/kept")
				runtime.KeepAlive(kept)
			})
		}
	}
}
