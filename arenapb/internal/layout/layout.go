// Package layout finds where a struct from protoc-gen-go keeps each field of
// its message.
//
// It accounts for every field of the struct and of the descriptor, or else
// refuses the type. What struct tags do not tell, it learns by setting a field
// of a scratch message through protobuf-go and looking at what changed.
package layout

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A Message is the layout of one generated struct.
type Message struct {
	Desc        protoreflect.MessageDescriptor
	Fields      []Field
	UnknownName string  // that of the unknown fields, as in a Field
	Unknown     uintptr // the offset of the []byte of unknown fields
	Extensions  uintptr // that of the map[int32]Extension, or 0 if there is none
}

// A Field is the layout of one field of a message.
type Field struct {
	Desc   protoreflect.FieldDescriptor
	Name   string // the type's and the field's, as a program spells them: "Span.Attributes"
	Offset uintptr

	// Type is that of the struct's field or, in a oneof, of the only field of
	// Wrapper. The struct then holds a *Wrapper in an interface of type Oneof.
	Type           reflect.Type
	Oneof, Wrapper reflect.Type

	// Presence is the bit that says the field is set, in the uint32 at the offset
	// PresenceWord. It is 0 if there is none.
	Presence, PresenceWord uint32
}

// An Extension has the layout of the values in a message's map of extensions.
type Extension struct {
	Type  protoreflect.ExtensionType
	Value protoreflect.Value
	Lazy  *struct{} // not nil if protobuf-go has put off decoding the value
}

func isExtension(t reflect.Type) bool {
	return isImpl(t, "ExtensionField") && t.NumField() == 3 && t.Size() == reflect.TypeFor[Extension]().Size() &&
		t.Field(0).Type == reflect.TypeFor[protoreflect.ExtensionType]() &&
		t.Field(1).Type == reflect.TypeFor[protoreflect.Value]() &&
		t.Field(2).Name == "lazy" && t.Field(2).Type.Kind() == reflect.Pointer
}

// OfExtension returns xt as a field that holds its Go value, if that has the usual type.
func OfExtension(xt protoreflect.ExtensionType) (f Field, ok bool) {
	f = Field{Desc: xt.TypeDescriptor().Descriptor(), Type: reflect.TypeOf(xt.InterfaceOf(xt.Zero()))}
	if f.Desc.IsList() {
		list := reflect.TypeOf(xt.New().List())
		return f, f.Type.Kind() == reflect.Slice && holds(f.Type.Elem(), f.Desc) && list.Kind() == reflect.Pointer &&
			isImpl(list.Elem(), "listReflect") && list.Elem().Field(0).Type == reflect.TypeFor[reflect.Value]()
	}
	return f, holds(f.Type, f.Desc)
}

// SliceOf returns the address of the slice behind the value of an extension that
// [OfExtension] accepted. Such a list starts with a reflect.Value of that pointer.
func SliceOf(l protoreflect.List) unsafe.Pointer {
	return (*reflect.Value)(reflect.ValueOf(l).UnsafePointer()).UnsafePointer()
}

const implPath = "google.golang.org/protobuf/internal/impl"

// Of returns the layout of the struct that t points to, or the reason why it
// is not understood.
func Of(t reflect.Type) (*Message, error) {
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || !t.Implements(reflect.TypeFor[proto.Message]()) {
		return nil, errors.New("not a pointer to a message struct")
	}
	s, err := scan(t.Elem())
	if err != nil {
		return nil, err
	}
	// Other generators emit the same struct with an implementation of their own.
	_, scratch := s.scratch()
	if impl := reflect.TypeOf(scratch); impl.Kind() != reflect.Pointer || !isImpl(impl.Elem(), "messageState") ||
		reflect.TypeOf(scratch.Interface()) != t {
		return nil, errors.New("not implemented by protobuf-go")
	}
	s.Desc = scratch.Descriptor()
	if set, ok := s.Desc.(interface{ IsMessageSet() bool }); ok && set.IsMessageSet() {
		return nil, errors.New("a MessageSet")
	}
	used := map[string]bool{}
	for i := range s.Desc.Fields().Len() {
		fd := s.Desc.Fields().Get(i)
		f, err := s.field(fd)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", fd.Name(), err)
		}
		s.Fields, used[key(fd)] = append(s.Fields, f), true
	}
	if len(used) != len(s.tagged) {
		return nil, errors.New("the struct has fields that the descriptor lacks")
	}
	return new(s.Message), nil
}

func isImpl(t reflect.Type, name string) bool { return t.PkgPath() == implPath && t.Name() == name }

// A structure is a generated struct's fields, sorted by their purpose.
type structure struct {
	Message
	typ      reflect.Type
	tagged   map[string]reflect.StructField // by the result of key
	presence *reflect.StructField
}

// key returns what the tag of the struct field for fd says: the field's number
// or its oneof's name.
func key(fd protoreflect.FieldDescriptor) string {
	if inOneof(fd) {
		return string(fd.ContainingOneof().Name())
	}
	return strconv.Itoa(int(fd.Number()))
}

func inOneof(fd protoreflect.FieldDescriptor) bool {
	return fd.ContainingOneof() != nil && !fd.ContainingOneof().IsSynthetic()
}

func scan(t reflect.Type) (*structure, error) {
	if t.NumField() == 0 || !isImpl(t.Field(0).Type, "MessageState") {
		return nil, errors.New("the struct does not start with protobuf-go's state")
	}
	switch api := t.Field(0).Tag.Get("protogen"); api {
	case "", "open.v1", "hybrid.v1", "opaque.v1":
	default:
		return nil, fmt.Errorf("unknown API %q", api)
	}
	s := &structure{typ: t, tagged: map[string]reflect.StructField{}}
	for i := 1; i < t.NumField(); i++ {
		f := t.Field(i)
		name := f.Tag.Get("protobuf_oneof")
		if parts := strings.Split(f.Tag.Get("protobuf"), ","); len(parts) > 1 {
			name = parts[1]
		}
		switch kind := f.Type.Kind(); {
		case name != "" && s.tagged[name].Type == nil:
			s.tagged[name] = f
		case f.Name == "unknownFields" && f.Type == reflect.TypeFor[[]byte]():
			s.Unknown, s.UnknownName = f.Offset, s.name(f)
		case f.Name == "extensionFields" && kind == reflect.Map && f.Type.Key() == reflect.TypeFor[int32]() && isExtension(f.Type.Elem()):
			s.Extensions = f.Offset
		case f.Name == "XXX_presence" && kind == reflect.Array && f.Type.Elem().Kind() == reflect.Uint32:
			s.presence = &f
		case f.Name == "sizeCache" && kind == reflect.Int32,
			f.Name == "XXX_lazyUnmarshalInfo" && kind == reflect.Pointer,
			f.Name == "XXX_raceDetectHookData" && isImpl(f.Type, "RaceDetectHookData"):
			// Zero is the right value for these in a message that was decoded in full. Under
			// -race the last points at a shadow of the presence bits, which is made on demand.
		default:
			return nil, fmt.Errorf("unknown struct field %s", f.Name)
		}
	}
	if s.UnknownName == "" {
		return nil, errors.New("the struct has no place for unknown fields")
	}
	return s, nil
}

// scratch returns a new message, as a struct and through protobuf-go.
func (s *structure) scratch() (reflect.Value, protoreflect.Message) {
	p := reflect.New(s.typ)
	return p.Elem(), p.Interface().(proto.Message).ProtoReflect()
}

func (s *structure) name(f reflect.StructField) string {
	return s.typ.Name() + "." + strings.TrimPrefix(f.Name, "xxx_hidden_")
}

func (s *structure) field(fd protoreflect.FieldDescriptor) (Field, error) {
	sf, ok := s.tagged[key(fd)]
	if !ok {
		return Field{}, errors.New("no struct field")
	}
	f := Field{Desc: fd, Name: s.name(sf), Offset: sf.Offset, Type: sf.Type}
	if inOneof(fd) || s.presence != nil {
		if err := s.probe(&f, sf.Index[0]); err != nil {
			return Field{}, err
		}
	}
	if !f.fits() {
		return Field{}, fmt.Errorf("unexpected Go type %v", f.Type)
	}
	return f, nil
}

// probe sets f, which lies in the struct's field of that index, in a scratch
// message. That shows its oneof wrapper and its presence bit.
func (s *structure) probe(f *Field, index int) error {
	v, m := s.scratch()
	if f.Desc.IsList() || f.Desc.IsMap() {
		m.Mutable(f.Desc)
	} else {
		m.Set(f.Desc, m.NewField(f.Desc))
	}
	if inOneof(f.Desc) {
		if f.Type.Kind() != reflect.Interface || f.Type.NumMethod() == 0 || v.Field(index).Elem().Kind() != reflect.Pointer {
			return errors.New("the oneof is not an interface that holds a pointer")
		}
		f.Oneof, f.Wrapper = f.Type, v.Field(index).Elem().Type().Elem()
		if f.Wrapper.Kind() != reflect.Struct || f.Wrapper.NumField() != 1 {
			return errors.New("the oneof's wrapper is not a struct of one field")
		}
		f.Type = f.Wrapper.Field(0).Type
	}
	if s.presence == nil {
		return nil
	}
	words := v.FieldByIndex(s.presence.Index)
	for i := range words.Len() {
		switch w := words.Index(i).Uint(); {
		case w == 0:
		case f.Presence != 0 || bits.OnesCount64(w) > 1:
			return errors.New("more than one presence bit")
		default:
			f.Presence, f.PresenceWord = uint32(w), uint32(s.presence.Offset)+4*uint32(i)
		}
	}
	return nil
}

// fits reports whether f has one of the shapes that protoc-gen-go gives such a field.
func (f *Field) fits() bool {
	fd, t := f.Desc, f.Type
	switch {
	case fd.IsMap():
		value := fd.MapValue()
		return f.Presence == 0 && t.Kind() == reflect.Map && holds(t.Key(), fd.MapKey()) && holds(t.Elem(), value) &&
			value.Kind() != protoreflect.GroupKind && (value.Enum() == nil || value.Default().Enum() == 0)
	case fd.IsList() && fd.Message() == nil:
		return f.Presence == 0 && t.Kind() == reflect.Slice && holds(t.Elem(), fd)
	case fd.IsList():
		if t.Kind() == reflect.Pointer { // the opaque API
			t = t.Elem()
		}
		return t.Kind() == reflect.Slice && holds(t.Elem(), fd)
	case f.Wrapper != nil || !fd.HasPresence():
		return f.Presence == 0 && holds(t, fd)
	case fd.Message() != nil || fd.Kind() == protoreflect.BytesKind:
		return holds(t, fd)
	case t.Kind() == reflect.Pointer:
		return holds(t.Elem(), fd)
	default:
		return f.Presence != 0 && holds(t, fd)
	}
}

// Kinds says how one value of each kind is represented, in Go and on the wire.
var Kinds = map[protoreflect.Kind]struct {
	Go   reflect.Kind
	Wire protowire.Type
}{
	protoreflect.BoolKind:     {reflect.Bool, protowire.VarintType},
	protoreflect.EnumKind:     {reflect.Int32, protowire.VarintType},
	protoreflect.Int32Kind:    {reflect.Int32, protowire.VarintType},
	protoreflect.Sint32Kind:   {reflect.Int32, protowire.VarintType},
	protoreflect.Uint32Kind:   {reflect.Uint32, protowire.VarintType},
	protoreflect.Int64Kind:    {reflect.Int64, protowire.VarintType},
	protoreflect.Sint64Kind:   {reflect.Int64, protowire.VarintType},
	protoreflect.Uint64Kind:   {reflect.Uint64, protowire.VarintType},
	protoreflect.Sfixed32Kind: {reflect.Int32, protowire.Fixed32Type},
	protoreflect.Fixed32Kind:  {reflect.Uint32, protowire.Fixed32Type},
	protoreflect.FloatKind:    {reflect.Float32, protowire.Fixed32Type},
	protoreflect.Sfixed64Kind: {reflect.Int64, protowire.Fixed64Type},
	protoreflect.Fixed64Kind:  {reflect.Uint64, protowire.Fixed64Type},
	protoreflect.DoubleKind:   {reflect.Float64, protowire.Fixed64Type},
	protoreflect.StringKind:   {reflect.String, protowire.BytesType},
	protoreflect.BytesKind:    {reflect.Slice, protowire.BytesType},
	protoreflect.MessageKind:  {reflect.Pointer, protowire.BytesType},
	protoreflect.GroupKind:    {reflect.Pointer, protowire.StartGroupType},
}

// holds reports whether t is the Go type of one value of fd.
func holds(t reflect.Type, fd protoreflect.FieldDescriptor) bool {
	return t.Kind() == Kinds[fd.Kind()].Go && (t.Kind() != reflect.Slice || t == reflect.TypeFor[[]byte]())
}
