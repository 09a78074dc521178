package arenapb_test

import (
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// A generator writes random messages, also in forms that no encoder would
// choose: fields repeated and out of order, long varints, wrong wire types.
type generator struct {
	*rand.Rand
	fuel       int  // the number of fields still to write
	faults     bool // sometimes write what must be refused
	extensions bool

	omit func(protoreflect.MessageDescriptor) bool // if not nil, the types of fields to leave out
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) fault() bool { return g.faults && g.oneIn(60) }

// varint appends v, now and then padded to as many as ten bytes.
func (g *generator) varint(b []byte, v uint64) []byte {
	b = protowire.AppendVarint(b, v)
	if g.oneIn(25) {
		for range g.IntN(11 - protowire.SizeVarint(v)) {
			b[len(b)-1] |= 0x80
			b = append(b, 0)
		}
	}
	return b
}

func (g *generator) tag(b []byte, n protowire.Number, wire protowire.Type) []byte {
	return g.varint(b, protowire.EncodeTag(n, wire))
}

func (g *generator) delimited(b []byte, n protowire.Number, value []byte) []byte {
	length := uint64(len(value))
	if g.fault() {
		length += []uint64{1, 1<<64 - 1, 1 << 31, 1 << 32, 1 << 63}[g.IntN(5)]
	}
	return append(g.varint(g.tag(b, n, protowire.BytesType), length), value...)
}

// fieldsAndExtensions returns the fields of md, and then its linked extensions by number.
func fieldsAndExtensions(md protoreflect.MessageDescriptor) (fields []protoreflect.FieldDescriptor) {
	for i := range md.Fields().Len() {
		fields = append(fields, md.Fields().Get(i))
	}
	protoregistry.GlobalTypes.RangeExtensionsByMessage(md.FullName(), func(x protoreflect.ExtensionType) bool {
		fields = append(fields, x.TypeDescriptor())
		return true
	})
	slices.SortFunc(fields[md.Fields().Len():], func(x, y protoreflect.FieldDescriptor) int { return int(x.Number() - y.Number()) })
	return fields
}

func (g *generator) message(b []byte, md protoreflect.MessageDescriptor) []byte {
	fields := fieldsAndExtensions(md)
	if !g.extensions {
		fields = fields[:md.Fields().Len()]
	}
	for _, fd := range fields {
		if fd.Cardinality() == protoreflect.Required && g.fuel > -100 && !g.oneIn(30) {
			b = g.field(b, fd)
		}
	}
	for n := g.IntN(4 + len(fields)/4); n > 0 && g.fuel > 0; n-- {
		if len(fields) == 0 || g.oneIn(20) {
			b = g.unknown(b, protowire.Number(19000+g.IntN(3)*300)) // reserved, so never an extension
			continue
		}
		fd := fields[g.IntN(len(fields))]
		if g.faults && g.oneIn(25) {
			b = g.unknown(b, fd.Number())
		}
		for b = g.field(b, fd); g.oneIn(3) && g.fuel > 0; {
			b = g.field(b, fd)
		}
		if g.oneIn(30) {
			for n := g.IntN(40); n > 0 && g.fuel > 0; n-- {
				b = g.field(b, fd)
			}
		}
	}
	return b
}

// unknown appends a field of any wire type.
func (g *generator) unknown(b []byte, n protowire.Number) []byte {
	if g.fault() {
		return g.varint(b, g.Uint64()>>g.IntN(64))
	}
	switch g.IntN(5) {
	case 0:
		return g.varint(g.tag(b, n, protowire.VarintType), g.number())
	case 1:
		return protowire.AppendFixed32(g.tag(b, n, protowire.Fixed32Type), g.Uint32())
	case 2:
		return protowire.AppendFixed64(g.tag(b, n, protowire.Fixed64Type), g.Uint64())
	case 3:
		return g.delimited(b, n, g.text())
	default:
		return g.tag(g.unknown(g.tag(b, n, protowire.StartGroupType), n), n, protowire.EndGroupType)
	}
}

func (g *generator) field(b []byte, fd protoreflect.FieldDescriptor) []byte {
	g.fuel--
	md := fd.Message()
	if fd.IsMap() {
		md = fd.MapValue().Message()
	}
	if g.omit != nil && md != nil && g.omit(md) {
		return b
	}
	n := fd.Number()
	switch fd.Kind() {
	case protoreflect.MessageKind:
		return g.delimited(b, n, g.message(nil, fd.Message()))
	case protoreflect.GroupKind:
		b = g.message(g.tag(b, n, protowire.StartGroupType), fd.Message())
		if g.fault() {
			n++
		}
		return g.tag(b, n, protowire.EndGroupType)
	case protoreflect.StringKind, protoreflect.BytesKind:
		return g.delimited(b, n, g.text())
	}
	if fd.IsList() && g.oneIn(2) {
		var packed []byte
		for range g.IntN(1 << g.IntN(10)) {
			packed, _ = g.scalar(packed, fd)
		}
		return g.delimited(b, n, packed)
	}
	value, wire := g.scalar(nil, fd)
	return append(g.tag(b, n, wire), value...)
}

func (g *generator) scalar(b []byte, fd protoreflect.FieldDescriptor) ([]byte, protowire.Type) {
	switch fd.Kind() {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.AppendFixed32(b, uint32(g.number())), protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.AppendFixed64(b, g.number()), protowire.Fixed64Type
	default:
		return g.varint(b, g.number()), protowire.VarintType
	}
}

func (g *generator) number() uint64 { return g.Uint64() >> g.IntN(70) }

// text returns UTF-8 of a length that is often near one of the decoder's thresholds.
func (g *generator) text() []byte {
	n := g.IntN([]int{1, 3, 3, 20, 20, 36, 36, 70}[g.IntN(8)])
	if g.oneIn(60) {
		n = 1000 + g.IntN(50)
	}
	b := make([]byte, n)
	for i := range b {
		b[i] = byte('a' + g.IntN(26))
	}
	odd := ""
	if g.oneIn(8) {
		odd = strings.Repeat("é€", g.IntN(3))
	} else if g.faults && g.oneIn(20) {
		odd = []string{"\x80", "\xc3", "\xed\xa0\x80"}[g.IntN(3)]
	}
	return slices.Insert(b, g.IntN(n+1), []byte(odd)...)
}

// input returns a message of type md, which is damaged now and then if g.faults is set.
func (g *generator) input(md protoreflect.MessageDescriptor) []byte {
	g.fuel = 1 << g.IntN(8)
	b := g.message(nil, md)
	if g.faults && len(b) > 0 && g.oneIn(4) {
		if i := g.IntN(len(b)); g.oneIn(3) {
			b = b[:i]
		} else {
			b[i] ^= 1 << g.IntN(8)
		}
	}
	return b
}
