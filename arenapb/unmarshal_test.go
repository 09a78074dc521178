package arenapb_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/gofeaturespb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
	"github.com/quarry/quarry/arenapb/internal/decode"
)

func marshal(t testing.TB, m proto.Message) []byte {
	t.Helper()
	b, err := proto.Marshal(m)
	must(t, err)
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func delimited(n protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, n, protowire.BytesType), value)
}

// bigMessage has thousands of submessages, strings and optional values.
func bigMessage() *descriptorpb.FileDescriptorProto {
	return protodesc.ToFileDescriptorProto(descriptorpb.File_google_protobuf_descriptor_proto)
}

var bothStringModes = []arenapb.Options{{}, {ArenaStrings: true}}

func TestResultIsAnOrdinaryMessage(t *testing.T) {
	keepCollecting(t)
	change := func(m *descriptorpb.FileDescriptorProto) {
		for i, mt := range m.MessageType {
			*mt.Name += "x"
			mt.Field = append(mt.Field, &descriptorpb.FieldDescriptorProto{Name: new(fmt.Sprint("new", i))})
			mt.ProtoReflect().SetUnknown(delimited(999, []byte(*mt.Name)))
		}
		proto.Merge(m, bigMessage())
	}
	for _, o := range bothStringModes {
		got, want := new(descriptorpb.FileDescriptorProto), bigMessage()
		must(t, o.Unmarshal(arena.NewArena(), marshal(t, want), got))
		change(got)
		change(want)
		must(t, same(got, want))
		if prototext.Format(got) != prototext.Format(want) {
			t.Error("the messages print differently")
		}
	}
}

func TestAppendDoesNotHitANeighbour(t *testing.T) {
	want := new(descriptorpb.FileOptions)
	for i := range 50 {
		want.UninterpretedOption = append(want.UninterpretedOption, &descriptorpb.UninterpretedOption{
			StringValue: []byte{byte(i), 1}, IdentifierValue: new("name"),
		})
		want.UninterpretedOption[i].ProtoReflect().SetUnknown(delimited(99, []byte{byte(i)}))
	}
	info := new(descriptorpb.SourceCodeInfo)
	for i := range int32(50) {
		info.Location = append(info.Location, &descriptorpb.SourceCodeInfo_Location{
			Path: []int32{i, 1000 * i}, LeadingDetachedComments: []string{"a", "b", "c"},
		})
	}
	file := &descriptorpb.FileDescriptorProto{Options: want, SourceCodeInfo: info}
	for _, o := range append(bothStringModes, arenapb.Options{OnHeap: true}) {
		got := new(descriptorpb.FileDescriptorProto)
		must(t, o.Unmarshal(arena.NewArena(), marshal(t, file), got))
		for _, u := range got.Options.UninterpretedOption {
			_ = append(u.StringValue, 0xff)
			_ = append(u.ProtoReflect().GetUnknown(), 0xff)
		}
		for _, l := range got.SourceCodeInfo.Location {
			_ = append(l.Path, -1)
			_ = append(l.LeadingDetachedComments, "x")
		}
		must(t, same(got, file))
	}
}

func TestMergeIgnoresWhatLiesInSpareCapacity(t *testing.T) {
	old := structpb.NewStringValue("old")
	list := &structpb.ListValue{Values: []*structpb.Value{old}[:0]}
	o := arenapb.Options{Proto: proto.UnmarshalOptions{Merge: true}}
	must(t, o.Unmarshal(arena.NewArena(), delimited(1, nil), list))
	if len(list.Values) != 1 || list.Values[0] == old || list.Values[0].Kind != nil {
		t.Errorf("got %v, want one empty value", list)
	}
}

func TestCopiesOutliveTheArena(t *testing.T) {
	want, a := bigMessage(), arena.NewArena()
	for _, o := range bothStringModes {
		got := new(descriptorpb.FileDescriptorProto)
		must(t, o.Unmarshal(a, marshal(t, want), got))
		kept := arena.Detach(a, got)
		if !o.ArenaStrings {
			kept = proto.Clone(got).(*descriptorpb.FileDescriptorProto)
		}
		a.Reset()
		other := protodesc.ToFileDescriptorProto(structpb.File_google_protobuf_struct_proto)
		must(t, o.Unmarshal(a, marshal(t, other), arena.New[descriptorpb.FileDescriptorProto](a)))
		must(t, same(kept, want))
		a.Reset()
	}
}

func TestStableStringsNeverChange(t *testing.T) {
	keepCollecting(t)
	var wg sync.WaitGroup
	for g := range 4 {
		wg.Go(func() {
			a, m := arena.NewArena(), new(wrapperspb.StringValue)
			text := func(i int) string { return strings.Repeat(string(rune('a'+(i+g)%26)), i%70*(1+i%97/96*40)) }
			var kept []string
			for i := range 2000 {
				in := append(delimited(1, []byte(text(i))), delimited(2, make([]byte, 40))...)
				if err := bothStringModes[i%2].Unmarshal(a, in, m); err != nil {
					t.Error(err)
				}
				if i%2 == 0 {
					kept = append(kept, m.Value)
				}
				a.Reset()
			}
			for i, s := range kept {
				if s != text(2*i) {
					t.Errorf("string %d became %q", i, s)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestInvalidUTF8IsFoundAtEveryPlace(t *testing.T) {
	a := arena.NewArena()
	for n := 1; n < 140; n++ {
		for bad := range n + 1 {
			in := append(delimited(1, bytes.Repeat([]byte{'a'}, n)), bytes.Repeat([]byte{0x80, 1, 0}, 30)...)
			if bad < n {
				in[len(in)-90-n+bad] = 0x80
			}
			err := arenapb.Unmarshal(a, in, new(wrapperspb.StringValue))
			if (err != nil) != (bad < n) || err != nil && !strings.Contains(err.Error(), "google.protobuf.StringValue.value") {
				t.Fatalf("byte %d of %d: got the error %v", bad, n, err)
			}
		}
		a.Reset()
	}
}

func TestEveryPrefixOfAMessage(t *testing.T) {
	value, err := structpb.NewValue(map[string]any{"list": []any{1.5, "text", true, nil}, "long": strings.Repeat("é", 100)})
	must(t, err)
	c := newComparer()
	for _, m := range []proto.Message{value, bigMessage().MessageType[1], wrapperspb.Int64(-1), wrapperspb.Float(1)} {
		b := marshal(t, m)
		for n := range len(b) + 1 {
			must(t, c.compare(m.ProtoReflect().Type(), nil, b[:n], 0))
		}
	}
}

func TestDepthLimitIsThatOfProtobufGo(t *testing.T) {
	c, mt := newComparer(), new(descriptorpb.DescriptorProto).ProtoReflect().Type()
	for _, depth := range []int{protowire.DefaultRecursionLimit, protowire.DefaultRecursionLimit + 1} {
		m := new(descriptorpb.DescriptorProto)
		for range depth - 1 {
			m = &descriptorpb.DescriptorProto{NestedType: []*descriptorpb.DescriptorProto{m}}
		}
		must(t, c.compare(mt, nil, marshal(t, m), 0))
	}
	if c.accepted != 1 || c.refused != 1 {
		t.Errorf("%d accepted and %d refused, want one of each", c.accepted, c.refused)
	}
	for _, v := range []variant{onHeap, checked} { // an empty message counts, though it has no field to decode
		must(t, c.compare(mt, nil, append(delimited(1, []byte("a")), delimited(3, nil)...), v|shallow)) // five bytes, so the limit is 1
	}
	o := arenapb.Options{Proto: proto.UnmarshalOptions{RecursionLimit: -1}}
	if err := o.Unmarshal(nil, nil, mt.New().Interface()); !errors.Is(err, proto.Error) {
		t.Errorf("with a negative limit: got the error %v", err)
	}
}

func TestMissingRequiredFieldIsNamed(t *testing.T) {
	err := arenapb.Unmarshal(arena.NewArena(), delimited(2, delimited(1, nil)), new(descriptorpb.UninterpretedOption))
	if !errors.Is(err, proto.Error) || !strings.Contains(err.Error(), "NamePart.is_extension") {
		t.Errorf("got the error %v", err)
	}
}

// A wrapped message has the methods of a generated one, but another layout.
type wrapped struct {
	note string
	*structpb.Value
}

func TestOtherTypesTakeTheFallback(t *testing.T) {
	want := structpb.NewStringValue("text")
	for _, m := range []proto.Message{
		dynamicpb.NewMessage(want.ProtoReflect().Descriptor()),
		&wrapped{"pointer", new(structpb.Value)},
		wrapped{"value", new(structpb.Value)},
	} {
		fallbacks, err := decode.Unmarshal(marshal(t, want), m, &decode.Options{})
		if fallbacks != 1 || err != nil || !bytes.Equal(marshal(t, m), marshal(t, want)) {
			t.Errorf("%T: got %v, %d fallbacks and the error %v", m, m, fallbacks, err)
		}
	}
}

// A resolver answers each search for an extension by calling find.
type resolver struct {
	*protoregistry.Types
	find func() error
}

func (r resolver) FindExtensionByNumber(protoreflect.FullName, protoreflect.FieldNumber) (protoreflect.ExtensionType, error) {
	return nil, r.find()
}

func TestExtensions(t *testing.T) {
	want := new(descriptorpb.FeatureSet)
	proto.SetExtension(want, gofeaturespb.E_Go, &gofeaturespb.GoFeatures{LegacyUnmarshalJsonEnum: new(true)})
	in, a, got := marshal(t, want), arena.NewArena(), new(descriptorpb.FeatureSet)
	must(t, arenapb.Unmarshal(a, in, got))
	must(t, same(got, want))

	dynamic := new(protoregistry.Types)
	must(t, dynamic.RegisterExtension(dynamicpb.NewExtensionType(gofeaturespb.E_Go.TypeDescriptor().Descriptor())))
	fallbacks, err := decode.Unmarshal(in, got, &decode.Options{Proto: proto.UnmarshalOptions{Resolver: dynamic}})
	if err != nil || fallbacks != 1 || !bytes.Equal(marshal(t, got), in) {
		t.Errorf("with a dynamic extension: got %v, %d fallbacks and the error %v", got, fallbacks, err)
	}

	with := func(find func() error) error {
		return arenapb.Options{Proto: proto.UnmarshalOptions{Resolver: resolver{find: find}}}.Unmarshal(a, in, got)
	}
	must(t, with(func() error { return protoregistry.NotFound }))
	if !bytes.Equal(got.ProtoReflect().GetUnknown(), in) {
		t.Error("an extension that was not found is not an unknown field")
	}
	for _, failure := range []error{errors.New("registry is down"), fmt.Errorf("wrapped: %w", protoregistry.NotFound)} {
		if err := with(func() error { return failure }); !errors.Is(err, proto.Error) {
			t.Errorf("the resolver returned %q, but got the error %v", failure, err)
		}
	}
	for _, want := range []any{"a string", errors.New("an error")} {
		func() {
			defer func() {
				if got := recover(); got != want {
					t.Errorf("the resolver panicked with %v, but got %v", want, got)
				}
			}()
			_ = with(func() error { panic(want) })
		}()
	}
}

func TestUntracedArenaIsRefused(t *testing.T) {
	err := arenapb.Unmarshal(arena.NewArenaWith(arena.Options{Untraced: true}), nil, new(structpb.Value))
	if err == nil || !strings.Contains(err.Error(), "untraced") {
		t.Errorf("got the error %v", err)
	}
}

func TestFallbacksNamesEachTypeAndWhy(t *testing.T) {
	dynamic := dynamicpb.NewMessage(new(structpb.Value).ProtoReflect().Descriptor())
	if got := arenapb.Fallbacks(dynamic); len(got) != 1 || !strings.HasPrefix(got[0], "google.protobuf.Value (*dynamicpb.Message): the struct") {
		t.Errorf("for dynamicpb: got %q", got)
	}
	if got := append(arenapb.Fallbacks(nil), arenapb.Fallbacks((*structpb.Value)(nil))...); got != nil {
		t.Errorf("for nil messages: got %q", got)
	}
	for _, mt := range distinctTypes() {
		var want []protoreflect.FullName
		seen := map[protoreflect.FullName]bool{}
		var visit func(protoreflect.MessageDescriptor)
		visit = func(md protoreflect.MessageDescriptor) {
			if md == nil || seen[md.FullName()] {
				return
			}
			if seen[md.FullName()] = true; irregular(md) {
				want = append(want, md.FullName())
				return
			}
			for _, fd := range fieldsAndExtensions(md) {
				visit(fd.Message())
			}
		}
		visit(mt.Descriptor())
		slices.Sort(want)
		got := arenapb.Fallbacks(mt.Zero().Interface())
		if !slices.EqualFunc(got, want, func(line string, name protoreflect.FullName) bool { return strings.HasPrefix(line, string(name)+" ") }) {
			t.Errorf("%s: got %q, want %q", mt.Descriptor().FullName(), got, want)
		}
	}
}
