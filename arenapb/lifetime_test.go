package arenapb_test

// These tests are about what outlives a Reset, and what must not.

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/gofeaturespb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

var merging = arenapb.Options{Proto: proto.UnmarshalOptions{Merge: true}, ArenaStrings: true}

func TestAReleasedDestinationIsAnError(t *testing.T) {
	stale := func(err error) bool { return err != nil && strings.Contains(err.Error(), "was released") }
	object, err := structpb.NewStruct(map[string]any{"key": 1})
	must(t, err)
	unknown := new(wrapperspb.BoolValue)
	unknown.ProtoReflect().SetUnknown(delimited(9, nil))
	for _, a := range []*arena.Arena{arena.NewArena(), arena.NewArenaWith(arena.Options{Checked: true})} {
		for _, want := range []proto.Message{
			object, // a map of messages
			unknown,
			structpb.NewBoolValue(true),
			wrapperspb.Bytes([]byte{1}),
			wrapperspb.String("text"),
			&descriptorpb.FieldDescriptorProto{Number: new(int32(1))},
			&descriptorpb.SourceCodeInfo_Location{Path: []int32{1}},
			&descriptorpb.FileDescriptorProto{Options: new(descriptorpb.FileOptions)},
		} {
			in, m := marshal(t, want), want.ProtoReflect().New().Interface()
			must(t, merging.Unmarshal(a, in, m))
			must(t, merging.Unmarshal(a, in, m))
			a.Reset()
			if err := merging.Unmarshal(a, nil, m); !stale(err) {
				t.Errorf("merging into a stale %T: got the error %v", m, err)
			}
			must(t, arenapb.Unmarshal(a, in, m)) // this zeroes m first
			must(t, same(m, want))
			a.Reset()
		}

		// Here only a submessage on the heap, or a list there, leads into the arena.
		for _, m := range []proto.Message{
			&descriptorpb.FileDescriptorProto{Options: new(descriptorpb.FileOptions), Name: new("")},
			&descriptorpb.FileDescriptorProto{MessageType: make([]*descriptorpb.DescriptorProto, 0, 1)},
		} {
			in := delimited(8, delimited(1, nil))
			if m.(*descriptorpb.FileDescriptorProto).Options == nil {
				in = delimited(4, nil)
			}
			mark := a.Mark()
			must(t, merging.Unmarshal(a, in, m))
			a.Rewind(mark)
			if err := merging.Unmarshal(a, in, m); !stale(err) {
				t.Errorf("merging %x again after Rewind: got the error %v", in, err)
			}
		}

		m := arena.New[structpb.Value](a)
		a.Reset()
		if err := arenapb.Unmarshal(a, nil, m); !stale(err) { //quarryvet:ignore the stale use is the test
			t.Errorf("decoding into a released struct: got the error %v", err)
		}
	}
}

func TestDetachFollowsWhatAMergeWroteThrough(t *testing.T) {
	type job struct {
		file *descriptorpb.FileDescriptorProto
	}
	want := &descriptorpb.FileDescriptorProto{Name: new("a.proto"), Options: &descriptorpb.FileOptions{GoPackage: new("pkg")}}
	a, got := arena.NewArena(), &descriptorpb.FileDescriptorProto{Name: new("old"), Options: new(descriptorpb.FileOptions)}
	must(t, merging.Unmarshal(a, marshal(t, want), got))
	kept := arena.Detach(a, job{got})
	a.Reset()
	must(t, same(kept.file, want))
}

func TestADestinationThatTookNoArenaIsNotHeld(t *testing.T) {
	a, m := arena.NewArena(), new(wrapperspb.StringValue)
	must(t, arenapb.Unmarshal(a, delimited(1, []byte("text")), m))
	p := weak.Make(m)
	if runtime.GC(); p.Value() != nil {
		t.Error("the arena holds the destination")
	}
	runtime.KeepAlive(a)
}

func TestMapKeysAndExtensionsAreStable(t *testing.T) {
	a, o := arena.NewArena(), arenapb.Options{ArenaStrings: true}
	for _, key := range []string{"key", strings.Repeat("long key", 50)} {
		var got structpb.Struct
		must(t, o.Unmarshal(a, marshal(t, &structpb.Struct{Fields: map[string]*structpb.Value{key: structpb.NewNullValue()}}), &got))
		fields := got.Fields
		if a.Reset(); fields[key] == nil {
			t.Errorf("the key of %d bytes changed", len(key))
		}
	}
	want, got := &gofeaturespb.GoFeatures{LegacyUnmarshalJsonEnum: new(true)}, new(descriptorpb.FeatureSet)
	proto.SetExtension(got, gofeaturespb.E_Go, want)
	must(t, o.Unmarshal(a, marshal(t, got), got))
	kept := proto.GetExtension(got, gofeaturespb.E_Go).(proto.Message)
	a.Reset()
	must(t, same(kept, want))
}

func TestOnHeapOnlyChargesTheArena(t *testing.T) {
	o := arenapb.Options{OnHeap: true, ArenaStrings: true}
	a, want, got := arena.NewArena(), bigMessage(), new(descriptorpb.FileDescriptorProto)
	in := marshal(t, want)
	must(t, o.Unmarshal(a, in, got))
	with := liveHeap()
	s := a.Stats()
	a.Reset()
	must(t, same(got, want))
	got.Reset()
	if held := with - liveHeap(); s.Held != 0 || s.Used < held*3/4 || s.Used > 2*held {
		t.Errorf("the message holds %d bytes, and the arena has %+v", held, s)
	}
	runtime.KeepAlive([]any{in, want, got})

	err := o.Unmarshal(arena.NewArenaWith(arena.Options{Limit: 50}), delimited(2, nil), new(apipb.Api))
	if !errors.Is(err, quarry.ErrLimit) {
		t.Errorf("with a method past the limit: got the error %v", err)
	}
}

type route string

func (r route) String() string { return string(r) }

// serve decodes in as one request of p, and returns what keep takes from it.
//
//go:noinline
func serve(t *testing.T, p *arena.Pool, in []byte, keep func(*structpb.Struct) any) any {
	l, m := p.Lend(t.Context(), route("/Store/Put"), false), new(structpb.Struct)
	must(t, arenapb.Options{ArenaStrings: true}.Unmarshal(arena.FromContext(l), in, m))
	defer l.End(true)
	return keep(m)
}

func TestAWatchedArenaNamesTheFieldThatIsKept(t *testing.T) {
	text := strings.Repeat("text", 8) // too long to share a block of the runtime
	object, err := structpb.NewStruct(map[string]any{"list": []any{text, text, text}})
	must(t, err)
	object.ProtoReflect().SetUnknown(delimited(9, []byte(text)))
	list := func(m *structpb.Struct) []*structpb.Value { return m.Fields["list"].GetListValue().Values }
	for want, keep := range map[string]func(*structpb.Struct) any{
		"Struct.Fields":        func(m *structpb.Struct) any { return m.Fields["list"] },
		"Struct.unknownFields": func(m *structpb.Struct) any { return m.ProtoReflect().GetUnknown() },
		"ListValue.Values":     func(m *structpb.Struct) any { return list(m)[1] },
		"Value.Kind":           func(m *structpb.Struct) any { return list(m)[1].GetStringValue() },
	} {
		reports := make(chan arena.Escape, 10)
		p := &arena.Pool{CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
		kept := serve(t, p, marshal(t, object), keep)
		for deadline := time.Now().Add(time.Minute); len(reports) == 0; runtime.GC() {
			if time.Now().After(deadline) {
				t.Fatalf("no report of %s", want)
			}
		}
		if e := <-reports; e.Field != want {
			t.Errorf("got the field %q, want %q", e.Field, want)
		}
		runtime.KeepAlive(kept)
	}
}
