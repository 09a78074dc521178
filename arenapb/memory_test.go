package arenapb_test

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"weak"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

const mib = 1 << 20

// allocated returns the bytes that f takes from the heap.
func allocated(f func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func skipIfAllChecked(t *testing.T) {
	if arena.NewArena().Options().Checked {
		t.Skip("a checked arena has costs of its own")
	}
}

// A flood is an input that takes more than a mebibyte once decoded.
type flood struct {
	name  string
	m     proto.Message
	input []byte
}

func floods() []flood {
	repeat := func(b []byte) []byte { return bytes.Repeat(b, mib/len(b)) }
	var entries []byte
	for i := 0; len(entries) < mib; i++ {
		entries = append(entries, delimited(1, delimited(1, []byte(strconv.Itoa(i))))...)
	}
	location := func() proto.Message { return new(descriptorpb.SourceCodeInfo_Location) }
	return []flood{
		{"empty submessages", new(descriptorpb.FileDescriptorSet), repeat(delimited(1, nil))},
		{"empty strings", location(), repeat(delimited(6, nil))},
		{"packed numbers", location(), delimited(1, make([]byte, mib))},
		{"many packed runs", location(), repeat(delimited(1, []byte{1, 2, 3}))},
		{"unpacked numbers in two lists", location(), repeat([]byte{1 << 3, 1, 2 << 3, 1})},
		{"oneof cases", new(structpb.Value), repeat([]byte{1 << 3, 0, 4 << 3, 1})},
		{"map entries", new(structpb.Struct), entries},
		{"small maps", new(structpb.ListValue), repeat(delimited(1, delimited(5, delimited(1, nil))))},
		{"short strings", new(wrapperspb.StringValue), bytes.Repeat(delimited(1, make([]byte, 20)), mib/16)},
		{"one string", new(wrapperspb.StringValue), delimited(1, make([]byte, mib+1))},
		{"bytes", new(wrapperspb.BytesValue), delimited(1, make([]byte, mib+1))},
		{"extensions", new(descriptorpb.FileDescriptorProto), bytes.Repeat(delimited(7, delimited(8, delimited(21, delimited(1002, nil)))), mib/100)},
		{"unknown fields", new(wrapperspb.BoolValue), bytes.Repeat([]byte{2 << 3, 0}, mib)},
	}
}

func TestLimitStopsAFlood(t *testing.T) {
	skipIfAllChecked(t)
	fallback := flood{"a fallback", dynamicpb.NewMessage(new(structpb.Value).ProtoReflect().Descriptor()), make([]byte, mib+1)}
	for _, f := range append(floods(), fallback) {
		for _, o := range append(bothStringModes, arenapb.Options{OnHeap: true}) {
			a := arena.NewArenaWith(arena.Options{Limit: mib})
			var err error
			heap := allocated(func() { err = o.Unmarshal(a, f.input, f.m) })
			if !errors.Is(err, quarry.ErrLimit) || errors.Is(err, proto.Error) || a.Stats().Used > mib || heap > 4*mib {
				t.Errorf("%s: got the error %v, with %d bytes used and %d of heap", f.name, err, a.Stats().Used, heap)
			}
			a.Reset()
			must(t, o.Unmarshal(a, nil, f.m))
		}
	}
}

func TestMemoryGrowsInProportion(t *testing.T) {
	skipIfAllChecked(t)
	if testing.Short() {
		t.Skip("it takes hundreds of megabytes")
	}
	for _, f := range floods() {
		same := f.input
		if f.name == "many packed runs" { // which take proto.Unmarshal quadratic time
			same = bytes.Repeat([]byte{1 << 3, 1}, mib*3/5)
		}
		theirs := allocated(func() { must(t, proto.Unmarshal(same, f.m)) })
		for _, a := range []*arena.Arena{nil, arena.NewArena()} {
			if ours := allocated(func() { must(t, arenapb.Unmarshal(a, f.input, f.m)) }); ours > 2*theirs+mib {
				t.Errorf("%s: %d bytes of heap, where proto.Unmarshal takes %d", f.name, ours, theirs)
			}
		}
		proto.Reset(f.m)
	}
}

func TestLengthsAreNotTrusted(t *testing.T) {
	skipIfAllChecked(t)
	m := new(descriptorpb.FileDescriptorProto)
	must(t, arenapb.Unmarshal(nil, nil, m))
	for _, field := range []protowire.Number{1, 3, 4, 8, 10, 99} { // a string, lists, messages, packed, unknown
		for _, length := range []uint64{100, 1 << 30, 1<<32 + 1, 1 << 63, 1<<64 - 1} {
			in := append(protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), length), make([]byte, 50)...)
			a := arena.NewArena()
			if err := arenapb.Unmarshal(a, in, m); !errors.Is(err, proto.Error) || a.Stats().Used > 1024 {
				t.Errorf("field %d of length %d: got the error %v, with %d bytes used", field, length, err, a.Stats().Used)
			}
		}
	}
}

// The charge for a map is an estimate, which a new Go release could outdate.
func TestMapsAreChargedWhatTheyHold(t *testing.T) {
	skipIfAllChecked(t)
	const smallestMap = 48 + 8*(3*strconv.IntSize/8+1)
	for _, n := range []int{1, 8, 9, 15, 29, 113, 897, 20000} {
		var entries []byte
		for i := range n {
			entries = append(entries, delimited(1, delimited(1, []byte(strconv.Itoa(i))))...)
		}
		in := bytes.Repeat(delimited(1, delimited(5, entries)), 20000/n)
		a, m := arena.NewArena(), new(structpb.ListValue)
		o := arenapb.Options{ArenaStrings: true}
		must(t, o.Unmarshal(a, in, m))
		a.Reset()
		proto.Reset(m)
		before := liveHeap()
		must(t, o.Unmarshal(a, in, m))
		heap := liveHeap() - before
		runtime.KeepAlive(m)

		// With one key for all entries, the arena holds the same and each map is the smallest.
		used, same := a.Stats().Used, bytes.Repeat(delimited(1, delimited(1, []byte("0"))), n)
		a.Reset()
		must(t, o.Unmarshal(a, bytes.Repeat(delimited(1, delimited(5, same)), 20000/n), m))
		if charged := used - a.Stats().Used + int64(20000/n*smallestMap); charged < heap*3/4 || charged > 3*heap {
			t.Errorf("maps of %d entries hold %d bytes of heap, but about %d are counted", n, heap, charged)
		}
	}
}

func TestStableStringsAreCounted(t *testing.T) {
	for _, n := range []int{1, 31, 500, 5000} {
		a := arena.NewArena()
		for range 100 {
			must(t, arenapb.Unmarshal(a, delimited(1, []byte(strings.Repeat("x", n))), new(wrapperspb.StringValue)))
		}
		if used := a.Stats().Used; used != int64(100*n) {
			t.Errorf("100 strings of %d bytes count as %d", n, used)
		}
	}
}

func TestWarmArenaNeedsNoHeap(t *testing.T) {
	skipIfAllChecked(t)
	in, a, m := marshal(t, bigMessage()), arena.NewArena(), new(descriptorpb.FileDescriptorProto)
	// The race detector makes sync.Pool drop some decoders, but the average rounds down.
	if n := testing.AllocsPerRun(50, func() {
		must(t, arenapb.Options{ArenaStrings: true}.Unmarshal(a, in, m))
		a.Reset()
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestDecoderKeepsNothingAlive(t *testing.T) {
	object, err := structpb.NewStruct(map[string]any{"key": []any{"text"}})
	must(t, err)
	in, a, m := marshal(t, object), arena.NewArena(), new(structpb.Struct)
	must(t, arenapb.Options{ArenaStrings: true}.Unmarshal(a, in, m))
	input, value, owner := weak.Make(&in[0]), weak.Make(m.Fields["key"]), weak.Make(a)
	runtime.GC() // a pooled decoder survives one cycle
	if input.Value() != nil || value.Value() != nil || owner.Value() != nil {
		t.Errorf("still alive: input %p, value %p, arena %p", input.Value(), value.Value(), owner.Value())
	}
}

// The pooled decoder remembers how much memory the previous input took.
func TestTheChargeDoesNotDependOnThePreviousCall(t *testing.T) {
	extended := delimited(7, delimited(8, delimited(21, delimited(1002, []byte{1 << 3, 1}))))
	for _, element := range [][]byte{delimited(4, delimited(2, nil)), extended} {
		sparse := append(slices.Clone(element), delimited(1, make([]byte, 2000))...)
		dense := bytes.Repeat(element, 500)
		for _, o := range []arenapb.Options{{}, {OnHeap: true}} {
			chargeAfter := func(previous []byte) int64 {
				a := arena.NewArenaWith(arena.Options{Limit: mib})
				must(t, arenapb.Unmarshal(nil, previous, new(descriptorpb.FileDescriptorProto)))
				must(t, o.Unmarshal(a, sparse, new(descriptorpb.FileDescriptorProto)))
				return a.Stats().Used
			}
			if x, y := chargeAfter(sparse), chargeAfter(dense); x != y {
				t.Errorf("OnHeap %v, input %x: %d bytes after a sparse message, and %d after a dense one", o.OnHeap, element, x, y)
			}
		}
	}
}
