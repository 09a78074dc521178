package arenapb_test

// These tests try, on every linked type, inputs that random ones seldom are.

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
)

// The decoder enters a message's last submessage without a call, so it must
// remember that a group around them cannot be closed from there.
func TestSubmessageCannotCloseAGroup(t *testing.T) {
	c := newComparer()
	for _, mt := range distinctTypes() {
		for _, group := range fieldsOfKind(mt.Descriptor(), protoreflect.GroupKind) {
			for _, inner := range fieldsOfKind(group.Message(), protoreflect.MessageKind) {
				// The first submessages make a slab for the last one to come from.
				input := protowire.AppendTag(nil, group.Number(), protowire.StartGroupType)
				end := protowire.AppendTag(nil, group.Number(), protowire.EndGroupType)
				whole := slices.Concat(input, delimited(inner.Number(), nil), end)
				for n := range 8 {
					in := slices.Concat(bytes.Repeat(whole, n), input, delimited(inner.Number(), end))
					must(t, c.compare(mt, nil, in, allowPartial))
				}
			}
		}
	}
	if c.refused == 0 {
		t.Skip("no linked type has a group with a submessage; .ci/conformance links some")
	}
}

func fieldsOfKind(md protoreflect.MessageDescriptor, kind protoreflect.Kind) (fields []protoreflect.FieldDescriptor) {
	for i := range md.Fields().Len() {
		if fd := md.Fields().Get(i); fd.Kind() == kind {
			fields = append(fields, fd)
		}
	}
	return fields
}

// emptySubmessages returns, for each message or map field of md, an input with
// an empty value of it. Below that it goes on for depth more levels.
func emptySubmessages(md protoreflect.MessageDescriptor, depth int) (inputs [][]byte) {
	for _, fd := range fieldsOfKind(md, protoreflect.MessageKind) {
		inputs = append(inputs, delimited(fd.Number(), nil))
		if depth > 0 && fd.Message().Fields().Len() < 10 {
			for _, inner := range emptySubmessages(fd.Message(), depth-1) {
				inputs = append(inputs, delimited(fd.Number(), inner))
			}
		}
	}
	return inputs
}

// Whether proto.Unmarshal notices a missing required field depends on the way
// there: through a oneof, a map or a lazy field, in the input or in what it merges into.
func TestEmptySubmessages(t *testing.T) {
	c := newComparer()
	for _, mt := range distinctTypes() {
		inputs := emptySubmessages(mt.Descriptor(), 2)
		for i, in := range inputs {
			base := inputs[(i+1)%len(inputs)]
			for _, v := range []variant{0, noLazyDecoding, merge} {
				if err := c.compare(mt, base, in, v); err != nil {
					t.Errorf("%s, variant %#b, base %x, input %x: %v", mt.Descriptor().FullName(), v, base, in, err)
				}
			}
		}
	}
}

// A program may well log the message that it failed to decode, or go on with
// the one that it was merging into.
func TestMessageIsSoundAfterErrLimit(t *testing.T) {
	refused := 0
	for limit := int64(1); limit < 200; limit *= 3 {
		a := arena.NewArenaWith(arena.Options{Limit: limit})
		for _, mt := range distinctTypes() {
			for _, in := range emptySubmessages(mt.Descriptor(), 1) {
				m := mt.New().Interface()
				if errors.Is(arenapb.Unmarshal(a, in, m), quarry.ErrLimit) {
					refused++
					if err := sound(m); err != nil {
						t.Fatalf("%s, limit %d, input %x: %v", mt.Descriptor().FullName(), limit, in, err)
					}
				}
				a.Reset()
			}
		}
	}
	if refused == 0 {
		t.Error("no input reached the limit")
	}
}

// The decoder would ignore an option that a newer protobuf-go adds.
func TestEveryOptionIsKnown(t *testing.T) {
	known := []string{"NoUnkeyedLiterals", "Merge", "AllowPartial", "DiscardUnknown", "Resolver", "RecursionLimit", "NoLazyDecoding"}
	for option := range reflect.TypeFor[proto.UnmarshalOptions]().Fields() {
		if !slices.Contains(known, option.Name) {
			t.Errorf("proto.UnmarshalOptions has a new field, %s", option.Name)
		}
	}
}

// The destination of a merge may hold an extension as another Go type than the resolver gives.
func TestMergeIntoADynamicExtension(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 3)), omit: irregular}
	for _, mt := range slices.DeleteFunc(distinctTypes(), func(mt protoreflect.MessageType) bool { return irregular(mt.Descriptor()) }) {
		for _, fd := range fieldsAndExtensions(mt.Descriptor())[mt.Descriptor().Fields().Len():] {
			dynamic := new(protoregistry.Types)
			must(t, dynamic.RegisterExtension(dynamicpb.NewExtensionType(fd)))
			g.fuel = 4
			in, got, want := g.field(nil, fd), mt.New().Interface(), mt.New().Interface()
			first, second := proto.UnmarshalOptions{AllowPartial: true, Resolver: dynamic}, proto.UnmarshalOptions{AllowPartial: true, Merge: true}
			must(t, errors.Join(first.Unmarshal(in, got), first.Unmarshal(in, want), second.Unmarshal(in, want)))
			must(t, arenapb.Options{Proto: second}.Unmarshal(nil, in, got))
			if !proto.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", fd.FullName(), got, want)
			}
		}
	}
}
