package protobufbench

import (
	"buf.build/go/hyperpb"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func withHyperpb(s schema, b []byte) decoder {
	md := s.new().ProtoReflect().Descriptor()
	typ, shared := hyperpb.CompileMessageDescriptor(md), new(hyperpb.Shared)
	profile := typ.NewProfile()
	if err := shared.NewMessage(typ).Unmarshal(b, hyperpb.WithRecordProfile(profile, 1)); err != nil {
		return func(bool) (uint64, error) { return 0, err }
	}
	shared.Free()
	typ = typ.Recompile(profile)

	var total uint64
	r := newReflectReader(md, &total, map[protoreflect.MessageDescriptor]*reflectReader{})
	return func(read bool) (uint64, error) {
		m := shared.NewMessage(typ)
		err := m.Unmarshal(b)
		if total = 0; read {
			m.Range(r.visit)
		}
		shared.Free()
		return total, err
	}
}

// A reflectReader sums up one type of message through protoreflect. All that
// can be is worked out beforehand.
type reflectReader struct {
	visit func(protoreflect.FieldDescriptor, protoreflect.Value) bool // for Range
}

func newReflectReader(md protoreflect.MessageDescriptor, sum *uint64, known map[protoreflect.MessageDescriptor]*reflectReader) *reflectReader {
	if r := known[md]; r != nil {
		return r
	}
	fields := make([]func(protoreflect.Value), md.Fields().Len())
	r := &reflectReader{func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		fields[fd.Index()](v)
		return true
	}}
	known[md] = r

	one := func(fd protoreflect.FieldDescriptor) func(protoreflect.Value) {
		switch fd.Kind() {
		case protoreflect.MessageKind, protoreflect.GroupKind:
			inner := newReflectReader(fd.Message(), sum, known)
			return func(v protoreflect.Value) { v.Message().Range(inner.visit) }
		case protoreflect.StringKind:
			return func(v protoreflect.Value) { *sum += uint64(len(v.String())) }
		case protoreflect.BytesKind:
			return func(v protoreflect.Value) { *sum += uint64(len(v.Bytes())) }
		case protoreflect.BoolKind:
			return func(v protoreflect.Value) { *sum += bit(v.Bool()) }
		case protoreflect.EnumKind:
			return func(v protoreflect.Value) { *sum += uint64(v.Enum()) }
		case protoreflect.FloatKind, protoreflect.DoubleKind:
			return func(v protoreflect.Value) { *sum += floatBits(v.Float()) }
		case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
			return func(v protoreflect.Value) { *sum += v.Uint() }
		default:
			return func(v protoreflect.Value) { *sum += uint64(v.Int()) }
		}
	}
	for i := range fields {
		switch fd := md.Fields().Get(i); {
		case fd.IsMap():
			key, value := one(fd.MapKey()), one(fd.MapValue())
			entry := func(k protoreflect.MapKey, v protoreflect.Value) bool {
				key(k.Value())
				value(v)
				return true
			}
			fields[i] = func(v protoreflect.Value) { v.Map().Range(entry) }
		case fd.IsList():
			element := one(fd)
			fields[i] = func(v protoreflect.Value) {
				list := v.List()
				for i := range list.Len() {
					element(list.Get(i))
				}
			}
		default:
			fields[i] = one(fd)
		}
	}
	return r
}
