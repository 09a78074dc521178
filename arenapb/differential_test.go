package arenapb_test

// These tests compare with proto.Unmarshal on every message type that is linked
// in. By default those are the well-known types. .ci/conformance runs them again
// with protobuf-go's own test protos, which have every kind of field and API.

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	_ "google.golang.org/protobuf/types/gofeaturespb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
	_ "google.golang.org/protobuf/types/pluginpb"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
	"github.com/quarry/quarry/arenapb/internal/decode"
)

var cases = flag.Uint64("cases", 6000, "how many seeded inputs to compare with proto.Unmarshal; a quarter with -short")

var soak = flag.Duration("soak", 0, "how long to go on comparing with proto.Unmarshal, on new seeds")

// messageTypes returns the linked types in a fixed order. One with many fields
// appears many times.
var messageTypes = sync.OnceValue(func() (types []protoreflect.MessageType) {
	protoregistry.GlobalTypes.RangeMessages(func(mt protoreflect.MessageType) bool {
		if mt.Descriptor().Name() == "TestWeak" {
			return true // protobuf-go itself panics at weak fields
		}
		for range 1 + mt.Descriptor().Fields().Len()/3 {
			types = append(types, mt)
		}
		return true
	})
	slices.SortFunc(types, func(x, y protoreflect.MessageType) int {
		return cmp.Compare(x.Descriptor().FullName(), y.Descriptor().FullName())
	})
	return types
})

func distinctTypes() []protoreflect.MessageType { return slices.Compact(slices.Clone(messageTypes())) }

// keepCollecting runs the GC again and again until the test ends.
func keepCollecting(t testing.TB) {
	stop := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(2 * time.Millisecond):
				runtime.GC()
			}
		}
	})
	t.Cleanup(func() {
		close(stop)
		wg.Wait()
	})
}

// A variant is a set of the bits below, and says how to decode.
type variant uint16

const (
	allowPartial variant = 1 << iota
	discardUnknown
	arenaStrings
	merge
	lazyBase     // when merging, proto.Unmarshal fills the destination first
	noExtensions // the resolver knows none
	onHeap
	shallow // the recursion limit is small
	limited // so is the arena's Limit
	checked
	noLazyDecoding // where protobuf-go has that option
	detach         // the result is detached, and compared after Reset
	charged        // with OnHeap
)

// eagerly makes protobuf-go decode lazy fields at once, as any resolver but the global one does.
var eagerly = proto.UnmarshalOptions{Resolver: struct{ *protoregistry.Types }{protoregistry.GlobalTypes}}

// A comparer decodes both ways. Its arenas are reused, as a program's would be.
type comparer struct {
	plain, limited, checked *arena.Arena
	accepted, refused       int
}

func newComparer() *comparer {
	return &comparer{
		plain:   arena.NewArena(),
		limited: arena.NewArenaWith(arena.Options{Limit: 3000}),
		checked: arena.NewArenaWith(arena.Options{Checked: true}),
	}
}

// compare returns an error if arenapb and proto.Unmarshal disagree about input.
// If v has merge, the destination first gets what it can from base.
func (c *comparer) compare(mt protoreflect.MessageType, base, input []byte, v variant) error {
	o := arenapb.Options{ArenaStrings: v&arenaStrings != 0, OnHeap: v&charged != 0, Proto: proto.UnmarshalOptions{
		AllowPartial: v&allowPartial != 0, DiscardUnknown: v&discardUnknown != 0, Merge: v&merge != 0,
	}}
	if v&noExtensions != 0 {
		o.Proto.Resolver = new(protoregistry.Types)
	}
	if v&shallow != 0 {
		o.Proto.RecursionLimit = 1 + len(input)%5
	}
	if option := reflect.ValueOf(&o.Proto).Elem().FieldByName("NoLazyDecoding"); option.IsValid() {
		option.SetBool(v&noLazyDecoding != 0)
	}
	a := c.plain
	switch {
	case v&onHeap != 0:
		a = nil
	case v&limited != 0:
		a = c.limited
	case v&checked != 0:
		a = c.checked
	}
	defer a.Reset()

	want, got := mt.New().Interface(), mt.New().Interface()
	if partial := (proto.UnmarshalOptions{AllowPartial: true}); partial.Unmarshal(base, want) != nil {
		proto.Reset(want)
	} else if v&lazyBase != 0 {
		_ = partial.Unmarshal(base, got) // as it just succeeded
	} else if err := (arenapb.Options{Proto: partial}).Unmarshal(a, base, got); err != nil {
		return unlessLimited(a, err)
	}

	theirs := o.Proto
	if theirs.Merge && theirs.Resolver == nil {
		// A merge reports the required fields that a lazy field lacks, as protobuf-go
		// does only if it decodes that field at once.
		theirs.Resolver = eagerly.Resolver
	}
	if option := reflect.ValueOf(&theirs).Elem().FieldByName("NoLazyDecoding"); option.IsValid() && theirs.Merge {
		option.SetBool(false) // or protobuf-go would lose what the destination's lazy fields hold
	}
	wantErr := theirs.Unmarshal(input, want)
	scratch := slices.Clip(bytes.Clone(input))
	err := o.Unmarshal(a, scratch, got)
	if !bytes.Equal(scratch, input) {
		return errors.New("the input was changed")
	}
	for i := range scratch {
		scratch[i] = 0xff
	}
	switch {
	case errors.Is(err, quarry.ErrLimit):
		return errors.Join(unlessLimited(a, err), sound(got))
	case (err == nil) != (wantErr == nil), err != nil && !errors.Is(err, proto.Error):
		return fmt.Errorf("got the error %q, want %q", fmt.Sprint(err), fmt.Sprint(wantErr))
	case err != nil:
		c.refused++
		return sound(got)
	}
	c.accepted++
	clearSpare(reflect.ValueOf(got))
	if v&detach != 0 { // through a pointer that is not its argument
		got = arena.Detach(a, struct{ m proto.Message }{got}).m
		a.Reset()
	}
	return same(got, want)
}

// clearSpare writes to the spare capacity of every slice in a message, as append
// would. That changes the message if the capacity overlaps another value.
func clearSpare(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		clearSpare(v.Elem())
	case reflect.Slice, reflect.Map:
		if v.Kind() == reflect.Slice {
			v.Slice(v.Len(), v.Cap()).Clear()
		}
		if v.Type().Elem().Size() > 1 {
			for _, element := range v.Seq2() {
				clearSpare(element)
			}
		}
	case reflect.Struct:
		for f, field := range v.Fields() {
			if strings.HasPrefix(string(f.Tag), "protobuf") || f.Name == "unknownFields" {
				clearSpare(reflect.NewAt(f.Type, field.Addr().UnsafePointer())) // it may be unexported
			}
		}
	}
}

// sound returns an error if m has a nil submessage, as not even a failed call may
// leave it. Worse faults make it panic.
func sound(m proto.Message) error {
	_ = proto.Size(m)
	return protorange.Options{Resolver: new(protoregistry.Types)}.Range(m.ProtoReflect(), func(path protopath.Values) error {
		if sub, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok && !sub.IsValid() {
			return fmt.Errorf("%v is nil", path.Path)
		}
		return nil
	}, nil)
}

func unlessLimited(a *arena.Arena, err error) error {
	if a.Options().Limit > 0 && errors.Is(err, quarry.ErrLimit) {
		return nil
	}
	return err
}

func same(got, want proto.Message) error {
	// Both are cloned, because Clone drops a -0 from a field that has no presence.
	if !proto.Equal(got, want) || !proto.Equal(proto.Clone(got), proto.Clone(want)) {
		return fmt.Errorf("got  %v\nwant %v", got, want)
	}
	o := proto.MarshalOptions{AllowPartial: true, Deterministic: true}
	gotWire, gotErr := o.Marshal(got)
	wantWire, wantErr := o.Marshal(want)
	if !bytes.Equal(gotWire, wantWire) || (gotErr == nil) != (wantErr == nil) {
		return fmt.Errorf("marshals to %x (%q), want %x (%q)", gotWire, fmt.Sprint(gotErr), wantWire, fmt.Sprint(wantErr))
	}
	return sameNils(reflect.ValueOf(got), reflect.ValueOf(want))
}

// sameNils tells nil slices from empty ones in equal messages, as Go code can.
// By reflection, protobuf-go treats an opaque message's empty bytes unlike any other's.
func sameNils(got, want reflect.Value) (err error) {
	if !got.IsValid() || !want.IsValid() {
		return nil
	}
	switch got.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameNils(got.Elem(), want.Elem())
	case reflect.Slice:
		if got.IsNil() != want.IsNil() {
			return fmt.Errorf("got %#v, want %#v", got, want)
		}
		for i := 0; err == nil && i < got.Len() && got.Type().Elem().Size() > 1; i++ {
			err = sameNils(got.Index(i), want.Index(i))
		}
	case reflect.Map:
		for it := got.MapRange(); err == nil && it.Next(); {
			err = sameNils(it.Value(), want.MapIndex(it.Key()))
		}
	case reflect.Struct:
		for i := 0; err == nil && i < got.NumField(); i++ {
			if f := got.Type().Field(i); strings.HasPrefix(string(f.Tag), "protobuf") && (f.IsExported() || !builtWith("-tags", "protoreflect")) {
				if err = sameNils(got.Field(i), want.Field(i)); err != nil {
					err = fmt.Errorf("%s: %w", f.Name, err)
				}
			}
		}
	}
	return err
}

// randomCase returns the arguments of a comparison.
func randomCase(seed uint64) (index uint16, base, input []byte, v variant) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	index = uint16(g.IntN(len(messageTypes())))
	md := messageTypes()[index].Descriptor()
	for bit, oneIn := range []int{2, 5, 2, 3, 2, 5, 8, 8, 10, 20, 5, 3, 8} {
		if g.oneIn(oneIn) {
			v |= 1 << bit
		}
	}
	g.extensions = g.oneIn(2)
	base = g.input(md)
	g.faults = g.oneIn(2)
	input = g.input(md)
	if g.oneIn(100) { // with long fields, which the heap treats differently
		input, v = append(bytes.Repeat(base, 20_000/(len(base)+10)), input...), v|charged
		if fields := fieldsOfKind(md, protoreflect.MessageKind); len(fields) > 0 && g.oneIn(2) {
			fd := fields[g.IntN(len(fields))]
			part := g.input(fd.Message())
			input = append(delimited(fd.Number(), bytes.Repeat(part, 20_000/(len(part)+10))), input...)
		}
	}
	return index, base, input, v
}

func TestAgreesWithProtoUnmarshal(t *testing.T) {
	keepCollecting(t)
	first, rounds := uint64(0), *cases
	if testing.Short() {
		rounds /= 4
	}
	if *soak > 0 {
		first = uint64(time.Now().UnixNano())
	}
	c := newComparer()
	for seed, start := first, time.Now(); seed < first+rounds || time.Since(start) < *soak; seed++ {
		index, base, input, v := randomCase(seed)
		mt := messageTypes()[index]
		if err := c.compare(mt, base, input, v); err != nil {
			t.Fatalf("seed %d, %s, variant %#b\nbase  %x\ninput %x\n%v", seed, mt.Descriptor().FullName(), v, base, input, err)
		}
	}
	t.Logf("%d inputs accepted and %d refused", c.accepted, c.refused)
	if c.accepted < c.refused || c.refused < c.accepted/20 {
		t.Error("the generator's inputs are too one-sided")
	}
}

// A value of the wrong wire type is an unknown field, and yet may leave an empty submessage.
func TestEveryMessageFieldTakesEveryWireType(t *testing.T) {
	c := newComparer()
	for _, mt := range messageTypes() {
		fields := mt.Descriptor().Fields()
		for i := range fields.Len() {
			if fields.Get(i).Message() == nil {
				continue
			}
			for wire, size := range map[protowire.Type]int{protowire.VarintType: 1, protowire.BytesType: 1, protowire.Fixed32Type: 4, protowire.Fixed64Type: 8} {
				input := append(protowire.AppendTag(nil, fields.Get(i).Number(), wire), make([]byte, size)...)
				if err := c.compare(mt, nil, input, allowPartial); err != nil {
					t.Errorf("%s, with wire type %d: %v", fields.Get(i).FullName(), wire, err)
				}
			}
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	keepCollecting(f)
	for seed := range uint64(100) {
		index, base, input, v := randomCase(seed)
		f.Add(index, base, input, uint16(v))
	}
	c := newComparer()
	f.Fuzz(func(t *testing.T, index uint16, base, input []byte, v uint16) {
		mt := messageTypes()[int(index)%len(messageTypes())]
		if err := c.compare(mt, base, input, variant(v)); err != nil {
			t.Fatalf("%s: %v", mt.Descriptor().FullName(), err)
		}
	})
}

// irregular reports whether md is a MessageSet, or a test type that was written by hand.
func irregular(md protoreflect.MessageDescriptor) bool {
	return md.Options().(*descriptorpb.MessageOptions).GetMessageSetWireFormat() ||
		md.Name() == "IrregularMessage" || md.Name() == "AberrantMessage"
}

// The fallback would hide a type or a field that the tables leave out.
func TestTakesTheFastPath(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 0)), omit: irregular, extensions: true}
	a := arena.NewArena()
	types := distinctTypes()
	for _, mt := range types {
		md := mt.Descriptor()
		var input []byte
		for _, fd := range fieldsAndExtensions(md) {
			if g.fuel = 4; !irregular(md) {
				input = g.field(input, fd)
			}
		}
		o := decode.Options{Arena: a, Account: a, Proto: proto.UnmarshalOptions{AllowPartial: true}}
		fallbacks, err := decode.Unmarshal(input, mt.New().Interface(), &o)
		if (err != nil || fallbacks > 0) != irregular(md) {
			t.Errorf("%s: %d fallbacks, error %v", md.FullName(), fallbacks, err)
		}
		a.Reset()
	}
	t.Logf("%d types", len(types))
}
