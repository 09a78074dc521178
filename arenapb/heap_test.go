package arenapb_test

// These tests are about what decoding costs beside proto.Unmarshal.

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

func liveHeap() int64 {
	var s runtime.MemStats
	runtime.GC()
	runtime.GC() // for the pooled decoders
	runtime.ReadMemStats(&s)
	return int64(s.HeapAlloc)
}

func onHeapUnmarshal(b []byte, m proto.Message) error { return arenapb.Unmarshal(nil, b, m) }

// builtWith reports whether a flag of the go command, such as -tags, includes value.
func builtWith(flag, value string) bool {
	info, _ := debug.ReadBuildInfo()
	return slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == flag && strings.Contains(s.Value, value) })
}

// skipIfPoolsDrop skips a test that counts on the decoder being reused.
func skipIfPoolsDrop(t *testing.T) {
	if builtWith("-race", "true") {
		t.Skip("the race detector makes sync.Pool drop decoders")
	}
}

// heldByEach decodes m many times, keeps what pick takes from each copy, and returns the heap for each.
func heldByEach[M proto.Message](t *testing.T, m M, pick func(m M, i int) any) int64 {
	in, kept := marshal(t, m), make([]any, 40)
	for i := range kept {
		got := m.ProtoReflect().New().Interface()
		must(t, onHeapUnmarshal(in, got))
		kept[i] = pick(got.(M), 7*i)
	}
	with := liveHeap()
	clear(kept)
	held := (with - liveHeap()) / int64(len(kept))
	runtime.KeepAlive(kept)
	runtime.KeepAlive(m)
	runtime.KeepAlive(in)
	return held
}

func TestAKeptSubmessageHoldsLittle(t *testing.T) {
	small, mixed, rows := new(apipb.Api), new(apipb.Api), new(structpb.ListValue)
	object := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for i := range 1000 {
		method := &apipb.Method{Name: fmt.Sprint("Get", i), RequestTypeUrl: "library.v1.GetRequest"}
		small.Methods = append(small.Methods, method)
		if i < 300 {
			mixed.Methods = append(mixed.Methods, method)
		}
		if i < 300 && i%5 == 1 {
			mixed.Methods[i] = &apipb.Method{Name: strings.Repeat("x", 50*i+300)}
		}
		row, err := structpb.NewValue(map[string]any{"id": "some id", "at": map[string]any{"x": i, "tags": []any{"a", "b"}}})
		must(t, err)
		rows.Values, object.Fields[fmt.Sprint(i)] = append(rows.Values, row), row
	}
	for _, c := range []struct {
		name       string
		held, most int64
	}{
		{"among its like", heldByEach(t, small, func(m *apipb.Api, i int) any { return m.Methods[i] }), 1000},
		{"beside large ones", heldByEach(t, mixed, func(m *apipb.Api, i int) any { return m.Methods[i/5*5] }), 1000},
		{"a leaf of a tree", heldByEach(t, rows, func(m *structpb.ListValue, i int) any { return m.Values[i].GetStructValue().Fields["id"] }), 1000},
		{"a member of an object", heldByEach(t, object, func(m *structpb.Struct, i int) any { return m.Fields[fmt.Sprint(i)] }), 4000},
		{"a branch of a tree", heldByEach(t, rows, func(m *structpb.ListValue, i int) any { return m.Values[i] }), 4000},
	} {
		if t.Log(c.name, c.held); c.held > c.most {
			t.Errorf("%s, it holds %d bytes, want at most %d", c.name, c.held, c.most)
		}
	}
}

// A short value must not reach a long one through the slab of its wrapper or its list.
func TestAKeptSubmessageHoldsNoLongField(t *testing.T) {
	long, short := strings.Repeat("x", 50_000), &typepb.Option{Name: "a"}
	values := &structpb.ListValue{Values: slices.Repeat([]*structpb.Value{structpb.NewStringValue("a")}, 5000)}
	values.Values[0] = structpb.NewStringValue(long)
	api := &apipb.Api{Methods: slices.Repeat([]*apipb.Method{{Options: []*typepb.Option{short}}}, 5000)}
	api.Methods[0] = &apipb.Method{Options: []*typepb.Option{short, {Name: long}}}

	wrapper := heldByEach(t, values, func(m *structpb.ListValue, _ int) any { return m.Values[1] })
	list := heldByEach(t, api, func(m *apipb.Api, _ int) any { return m.Methods[1] })
	if max(wrapper, list) > 8000 {
		t.Errorf("it holds %d bytes by its wrapper, and %d by its list", wrapper, list)
	}
}

func TestALongListHoldsLittleMoreThanItsSize(t *testing.T) {
	skipIfAllChecked(t)
	for _, n := range []int{5000, 33_000, 70_000} {
		for _, element := range [][]byte{delimited(6, nil), {1 << 3, 1}} { // a string, and a number that is not packed
			a, m := arena.NewArena(), new(descriptorpb.SourceCodeInfo_Location)
			must(t, arenapb.Unmarshal(a, bytes.Repeat(element, n), m))
			size := int64(4*len(m.Path) + strconv.IntSize/4*len(m.LeadingDetachedComments))
			if used := a.Stats().Used; used > size*3/2 {
				t.Errorf("a list of %d bytes takes %d", size, used)
			}
		}
	}
}

// stackTaken returns the stack that f leaves a new goroutine with.
func stackTaken(f func()) int64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var before, after runtime.MemStats
	done := make(chan struct{})
	runtime.GC()
	runtime.ReadMemStats(&before)
	go func() {
		f()
		runtime.ReadMemStats(&after)
		close(done)
	}()
	<-done
	return int64(after.StackInuse) - int64(before.StackInuse)
}

func groups(depth int) []byte {
	return append(bytes.Repeat(protowire.AppendTag(nil, 9, protowire.StartGroupType), depth),
		bytes.Repeat(protowire.AppendTag(nil, 9, protowire.EndGroupType), depth)...)
}

func TestUnknownGroupsTakeNoStack(t *testing.T) {
	c, m := newComparer(), new(wrapperspb.BoolValue)
	for _, depth := range []int{protowire.DefaultRecursionLimit + 1, protowire.DefaultRecursionLimit + 2} {
		must(t, c.compare(m.ProtoReflect().Type(), nil, groups(depth), 0))
		must(t, c.compare(m.ProtoReflect().Type(), nil, groups(depth), onHeap))
	}
	if c.accepted != c.refused {
		t.Errorf("%d accepted and %d refused, want two of each", c.accepted, c.refused)
	}
	var err error
	if stack := stackTaken(func() { err = onHeapUnmarshal(groups(9990), m) }); err != nil || stack > 128<<10 {
		t.Errorf("%d bytes of stack, and the error %v", stack, err)
	}
}

func TestDeepMessagesTakeNoMoreStack(t *testing.T) {
	m := new(descriptorpb.DescriptorProto)
	for range 9990 {
		m = &descriptorpb.DescriptorProto{NestedType: []*descriptorpb.DescriptorProto{m}, ReservedName: []string{""}}
	}
	in := marshal(t, m)
	theirs := stackTaken(func() { _ = proto.Unmarshal(in, m) })
	most := theirs
	if arena.NewArena().Options().Checked || builtWith("-race", "true") || builtWith("-gcflags", "checkptr") {
		most *= 2 // the checks enlarge the frames, and a stack grows by doubling
	}
	for _, a := range []*arena.Arena{nil, arena.NewArena()} {
		if ours := stackTaken(func() { _ = arenapb.Unmarshal(a, in, m) }); ours > most+mib/2 {
			t.Errorf("%d bytes of stack, where proto.Unmarshal takes %d", ours, theirs)
		}
	}
}

// Each input is a random message many times over, which is a valid message too, with one fault.
func TestDamagedInputTakesNoMoreMemory(t *testing.T) {
	skipIfPoolsDrop(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a cycle would empty the pools
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))  // and so would a move to another P
	refused := 0
	for seed := range *cases / 20 {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), extensions: true}
		mt := messageTypes()[g.IntN(len(messageTypes()))]
		in := g.input(mt.Descriptor())
		if in = bytes.Repeat(in, 1+g.IntN(1<<g.IntN(16)/(len(in)+1)+1)); len(in) == 0 {
			continue
		}
		if i := g.IntN(1 + len(in)>>(1+g.IntN(12))); g.oneIn(3) {
			in = in[:len(in)-1-i]
		} else {
			in[i] = byte(g.Uint32())
		}
		var err error
		cost := func(unmarshal func([]byte, proto.Message) error) int64 {
			m := mt.New().Interface()
			_ = unmarshal(in, m) // to fill the caches
			return allocated(func() { err = unmarshal(in, m) })
		}
		ours, theirs := cost(onHeapUnmarshal), cost(eagerly.Unmarshal)
		if err != nil {
			refused++
		}
		most := theirs*3/2 + int64(len(in)) + 4000
		if strings.Contains(fmt.Sprint(err), "required field") {
			most += theirs // proto.Unmarshal may be asked to confirm that
		}
		if ours > most {
			t.Errorf("seed %d, %s: %d bytes for %d of input, where proto.Unmarshal takes %d; error %v",
				seed, mt.Descriptor().FullName(), ours, len(in), theirs, err)
		}
		if seed%50 == 0 {
			runtime.GC()
		}
	}
	if uint64(refused) < *cases/80 {
		t.Errorf("only %d inputs were refused", refused)
	}
}

func TestAMissingRequiredFieldIsNotDecodedTwice(t *testing.T) {
	skipIfPoolsDrop(t)
	m := new(descriptorpb.UninterpretedOption)
	in := bytes.Repeat(delimited(2, nil), 10_000)
	var err error
	ours := allocated(func() { err = onHeapUnmarshal(in, m) })
	if theirs := allocated(func() { _ = proto.Unmarshal(in, m) }); ours > theirs || err == nil {
		t.Errorf("%d bytes, where proto.Unmarshal takes %d; error %v", ours, theirs, err)
	}
}

func TestSmallMessagesTakeNoMoreAllocations(t *testing.T) {
	skipIfPoolsDrop(t)
	limited := arena.NewArenaWith(arena.Options{Limit: 1 << 40})
	charge := func(b []byte, m proto.Message) error { return arenapb.Options{OnHeap: true}.Unmarshal(limited, b, m) }
	for seed := range *cases / 10 {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
		mt := messageTypes()[g.IntN(len(messageTypes()))]
		in, m := g.input(mt.Descriptor()), mt.New().Interface()
		if len(in) > 100 || proto.Unmarshal(in, m) != nil {
			continue
		}
		theirs := testing.AllocsPerRun(10, func() { _ = eagerly.Unmarshal(in, m) })
		for _, unmarshal := range []func([]byte, proto.Message) error{onHeapUnmarshal, charge} {
			if ours := testing.AllocsPerRun(10, func() { must(t, unmarshal(in, m)) }); ours > theirs {
				t.Errorf("%s, input %x: %v allocations, where proto.Unmarshal makes %v", mt.Descriptor().FullName(), in, ours, theirs)
			}
		}
	}
}
