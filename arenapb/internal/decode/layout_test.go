package decode

import (
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/runtime/protoimpl"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
)

func TestOneofWrappersAreFound(t *testing.T) {
	m, err := layoutOf(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		t.Fatal(err)
	}
	f := m.fields[2]
	if f.wrapper != reflect.TypeFor[structpb.Value_StringValue]() || f.typ != reflect.TypeFor[string]() ||
		f.offset != unsafe.Offsetof(new(structpb.Value).Kind) {
		t.Errorf("got %+v", f)
	}
}

// borrowed has a generated struct, but is implemented by another package.
type borrowed durationpb.Duration

func (*borrowed) ProtoReflect() protoreflect.Message {
	return dynamicpb.NewMessage(new(durationpb.Duration).ProtoReflect().Descriptor())
}

func TestOtherImplementationsAreRefused(t *testing.T) {
	for _, typ := range []reflect.Type{
		reflect.TypeFor[*borrowed](), reflect.TypeFor[*dynamicpb.Message](), reflect.TypeFor[*int](), reflect.TypeFor[durationpb.Duration](),
	} {
		if _, err := layoutOf(typ); err == nil {
			t.Errorf("%v was accepted", typ)
		}
	}
}

// Each case is a change that a newer generator might make to Duration's struct.
func TestUnknownLayoutsAreRefused(t *testing.T) {
	const state, seconds, unknown = 0, 1, 2
	desc := new(durationpb.Duration).ProtoReflect().Descriptor().Fields().ByName("seconds")
	for want, change := range map[string]func([]reflect.StructField){
		"":                     func([]reflect.StructField) {},
		"unknown API":          func(f []reflect.StructField) { f[state].Tag = `protogen:"opaque.v2"` },
		"does not start":       func(f []reflect.StructField) { f[state].Type = reflect.TypeFor[*int]() },
		"unknown struct field": func(f []reflect.StructField) { f[unknown].Type = reflect.TypeFor[*[]byte]() },
		"no struct field":      func(f []reflect.StructField) { f[seconds].Tag = `protobuf:"varint,7,opt"` },
		"unexpected Go type":   func(f []reflect.StructField) { f[seconds].Type = reflect.TypeFor[*int64]() },
		"no place for unknown": func(f []reflect.StructField) { f[unknown].Tag = `protobuf:"bytes,7,opt"` },
	} {
		fields := []reflect.StructField{
			{Name: "state", PkgPath: "p", Type: reflect.TypeFor[protoimpl.MessageState](), Tag: `protogen:"open.v1"`},
			{Name: "Seconds", Type: reflect.TypeFor[int64](), Tag: `protobuf:"varint,1,opt"`},
			{Name: "unknownFields", PkgPath: "p", Type: reflect.TypeFor[[]byte]()},
		}
		change(fields)
		s, err := scan(reflect.StructOf(fields))
		if err == nil {
			_, err = s.field(desc)
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}
