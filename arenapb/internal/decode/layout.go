package decode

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

// This file finds where a struct from protoc-gen-go keeps each field of its message.
// It accounts for every field of the struct and of the descriptor, or else refuses
// the type. What struct tags do not tell, it learns by setting a field of a blank
// message through protobuf-go and looking at what changed.

// An extensionField has the layout of the values in a message's map of extensions.
type extensionField struct {
	Type  protoreflect.ExtensionType
	Value protoreflect.Value
	Lazy  *struct{} // not nil if protobuf-go has put off decoding the value
}

func isExtension(t reflect.Type) bool {
	return isImpl(t, "ExtensionField") && t.NumField() == 3 && t.Size() == reflect.TypeFor[extensionField]().Size() &&
		t.Field(0).Type == reflect.TypeFor[protoreflect.ExtensionType]() &&
		t.Field(1).Type == reflect.TypeFor[protoreflect.Value]() &&
		t.Field(2).Name == "lazy" && t.Field(2).Type.Kind() == reflect.Pointer
}

// extensionLayout returns xt as a field that holds its Go value, if that has the usual type.
func extensionLayout(xt protoreflect.ExtensionType) (f *field, ok bool) {
	f = &field{desc: xt.TypeDescriptor().Descriptor(), typ: reflect.TypeOf(xt.InterfaceOf(xt.Zero()))}
	if f.desc.IsList() {
		list := reflect.TypeOf(xt.New().List())
		return f, f.typ.Kind() == reflect.Slice && holds(f.typ.Elem(), f.desc) && list.Kind() == reflect.Pointer &&
			isImpl(list.Elem(), "listReflect") && list.Elem().Field(0).Type == reflect.TypeFor[reflect.Value]()
	}
	return f, holds(f.typ, f.desc)
}

// sliceOf returns the address of the slice behind the value of an extension that
// extensionLayout accepted. Such a list starts with a reflect.Value of that pointer.
func sliceOf(l protoreflect.List) unsafe.Pointer {
	return (*reflect.Value)(reflect.ValueOf(l).UnsafePointer()).UnsafePointer()
}

const implPath = "google.golang.org/protobuf/internal/impl"

// layoutOf returns a table, as yet without steps, for the struct that t points to,
// or the reason why that is not understood.
func layoutOf(t reflect.Type) (*table, error) {
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || !t.Implements(reflect.TypeFor[proto.Message]()) {
		return nil, errors.New("not a pointer to a message struct")
	}
	s, err := scan(t.Elem())
	if err != nil {
		return nil, err
	}
	// Other generators emit the same struct with an implementation of their own.
	_, blank := s.blank()
	if impl := reflect.TypeOf(blank); impl.Kind() != reflect.Pointer || !isImpl(impl.Elem(), "messageState") ||
		reflect.TypeOf(blank.Interface()) != t {
		return nil, errors.New("not implemented by protobuf-go")
	}
	s.desc = blank.Descriptor()
	if set, ok := s.desc.(interface{ IsMessageSet() bool }); ok && set.IsMessageSet() {
		return nil, errors.New("a MessageSet")
	}
	used := map[string]bool{}
	for i := range s.desc.Fields().Len() {
		fd := s.desc.Fields().Get(i)
		f, err := s.field(fd)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", fd.Name(), err)
		}
		s.fields, used[key(fd)] = append(s.fields, f), true
	}
	if len(used) != len(s.tagged) {
		return nil, errors.New("the struct has fields that the descriptor lacks")
	}
	return s.table, nil
}

func isImpl(t reflect.Type, name string) bool { return t.PkgPath() == implPath && t.Name() == name }

// A structure is a generated struct's fields, sorted by their purpose.
type structure struct {
	*table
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
	s := &structure{table: &table{typ: t, size: t.Size()}, tagged: map[string]reflect.StructField{}}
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
			s.unknown, s.unknownName = f.Offset, s.name(f)
		case f.Name == "extensionFields" && kind == reflect.Map && f.Type.Key() == reflect.TypeFor[int32]() && isExtension(f.Type.Elem()):
			s.extensions = f.Offset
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
	if s.unknownName == "" {
		return nil, errors.New("the struct has no place for unknown fields")
	}
	return s, nil
}

// blank returns a new message, as a struct and through protobuf-go.
func (s *structure) blank() (reflect.Value, protoreflect.Message) {
	p := reflect.New(s.typ)
	return p.Elem(), p.Interface().(proto.Message).ProtoReflect()
}

func (s *structure) name(f reflect.StructField) string {
	return s.typ.Name() + "." + strings.TrimPrefix(f.Name, "xxx_hidden_")
}

func (s *structure) field(fd protoreflect.FieldDescriptor) (*field, error) {
	sf, ok := s.tagged[key(fd)]
	if !ok {
		return nil, errors.New("no struct field")
	}
	f := &field{desc: fd, name: s.name(sf), offset: sf.Offset, typ: sf.Type}
	if inOneof(fd) || s.presence != nil {
		if err := s.probe(f, sf.Index[0]); err != nil {
			return nil, err
		}
	}
	if !f.fits() {
		return nil, fmt.Errorf("unexpected Go type %v", f.typ)
	}
	return f, nil
}

// probe sets f, which lies in the struct's field of that index, in a blank
// message. That shows its oneof wrapper and its presence bit.
func (s *structure) probe(f *field, index int) error {
	v, m := s.blank()
	if f.desc.IsList() || f.desc.IsMap() {
		m.Mutable(f.desc)
	} else {
		m.Set(f.desc, m.NewField(f.desc))
	}
	if inOneof(f.desc) {
		if f.typ.Kind() != reflect.Interface || f.typ.NumMethod() == 0 || v.Field(index).Elem().Kind() != reflect.Pointer {
			return errors.New("the oneof is not an interface that holds a pointer")
		}
		f.oneof, f.wrapper = f.typ, v.Field(index).Elem().Type().Elem()
		if f.wrapper.Kind() != reflect.Struct || f.wrapper.NumField() != 1 {
			return errors.New("the oneof's wrapper is not a struct of one field")
		}
		f.typ = f.wrapper.Field(0).Type
	}
	if s.presence == nil {
		return nil
	}
	words := v.FieldByIndex(s.presence.Index)
	for i := range words.Len() {
		switch w := words.Index(i).Uint(); {
		case w == 0:
		case f.presence != 0 || bits.OnesCount64(w) > 1:
			return errors.New("more than one presence bit")
		default:
			f.presence, f.word = uint32(w), uint32(s.presence.Offset)+4*uint32(i)
		}
	}
	return nil
}

// fits reports whether f has one of the shapes that protoc-gen-go gives such a field.
func (f *field) fits() bool {
	fd, t := f.desc, f.typ
	switch {
	case fd.IsMap():
		value := fd.MapValue()
		return f.presence == 0 && t.Kind() == reflect.Map && holds(t.Key(), fd.MapKey()) && holds(t.Elem(), value) &&
			value.Kind() != protoreflect.GroupKind && (value.Enum() == nil || value.Default().Enum() == 0)
	case fd.IsList() && fd.Message() == nil:
		return f.presence == 0 && t.Kind() == reflect.Slice && holds(t.Elem(), fd)
	case fd.IsList():
		if t.Kind() == reflect.Pointer { // the opaque API
			t = t.Elem()
		}
		return t.Kind() == reflect.Slice && holds(t.Elem(), fd)
	case f.wrapper != nil || !fd.HasPresence():
		return f.presence == 0 && holds(t, fd)
	case fd.Message() != nil || fd.Kind() == protoreflect.BytesKind:
		return holds(t, fd)
	case t.Kind() == reflect.Pointer:
		return holds(t.Elem(), fd)
	default:
		return f.presence != 0 && holds(t, fd)
	}
}

// kinds says how one value of each kind is represented in Go and on the wire, and
// which op stores it in the usual case.
var kinds = map[protoreflect.Kind]struct {
	inGo reflect.Kind
	wire protowire.Type
	op   op
}{
	protoreflect.BoolKind:     {reflect.Bool, protowire.VarintType, opBool},
	protoreflect.EnumKind:     {reflect.Int32, protowire.VarintType, opVarint32},
	protoreflect.Int32Kind:    {reflect.Int32, protowire.VarintType, opVarint32},
	protoreflect.Sint32Kind:   {reflect.Int32, protowire.VarintType, opZigzag32},
	protoreflect.Uint32Kind:   {reflect.Uint32, protowire.VarintType, opVarint32},
	protoreflect.Int64Kind:    {reflect.Int64, protowire.VarintType, opVarint64},
	protoreflect.Sint64Kind:   {reflect.Int64, protowire.VarintType, opZigzag64},
	protoreflect.Uint64Kind:   {reflect.Uint64, protowire.VarintType, opVarint64},
	protoreflect.Sfixed32Kind: {reflect.Int32, protowire.Fixed32Type, opFixed32},
	protoreflect.Fixed32Kind:  {reflect.Uint32, protowire.Fixed32Type, opFixed32},
	protoreflect.FloatKind:    {reflect.Float32, protowire.Fixed32Type, opFixed32},
	protoreflect.Sfixed64Kind: {reflect.Int64, protowire.Fixed64Type, opFixed64},
	protoreflect.Fixed64Kind:  {reflect.Uint64, protowire.Fixed64Type, opFixed64},
	protoreflect.DoubleKind:   {reflect.Float64, protowire.Fixed64Type, opFixed64},
	protoreflect.StringKind:   {reflect.String, protowire.BytesType, opString},
	protoreflect.BytesKind:    {reflect.Slice, protowire.BytesType, opBytes},
	protoreflect.MessageKind:  {reflect.Pointer, protowire.BytesType, opMessage},
	protoreflect.GroupKind:    {reflect.Pointer, protowire.StartGroupType, opCheckedMessage},
}

// holds reports whether t is the Go type of one value of fd.
func holds(t reflect.Type, fd protoreflect.FieldDescriptor) bool {
	return t.Kind() == kinds[fd.Kind()].inGo && (t.Kind() != reflect.Slice || t == reflect.TypeFor[[]byte]())
}
