package decode

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// highBits has the top bit of each byte set.
const highBits = 0x8080808080808080

// skip returns i+n, which must lie within s.
func skip(s string, i int, n uint64) int {
	if n > uint64(len(s)-i) {
		panic(errWire)
	}
	return i + int(n)
}

func zigzag32(v uint64) int32 { return int32(uint32(v)>>1) ^ -int32(v&1) }

// varint returns the varint at s[i:], and the index after it.
func (d *decoder) varint(s string, i int) (uint64, int) {
	if i <= d.lastWindow {
		w := binary.LittleEndian.Uint64(bytesAt[[8]byte](s, i)[:])
		if ends := ^w & highBits; ends != 0 {
			if i += bits.TrailingZeros64(ends)>>3 + 1; i > len(s) {
				panic(errWire)
			}
			return squeeze(w & (ends ^ (ends - 1))), i
		}
	}
	v, n := protowire.ConsumeVarint(d.in[i:len(s)])
	return v, skip(s, i, uint64(n)) // an error's negative n is too much to skip
}

// squeeze joins the low seven bits of each byte of w.
// It has no branch, since the lengths of varints are hard to predict.
func squeeze(w uint64) uint64 {
	w = w&0x007f007f007f007f | w&0x7f007f007f007f00>>1
	w = w&0x00003fff00003fff | w&0x3fff00003fff0000>>2
	return w&0x0fffffff | w>>32<<28
}

// tag returns the current field's number and wire type, and the index after its tag.
func (d *decoder) tag(s string) (protowire.Number, protowire.Type, int) {
	tag, i := d.varint(s, d.start)
	if n := tag >> 3; n < uint64(protowire.MinValidNumber) || n > uint64(protowire.MaxValidNumber) {
		panic(errWire)
	}
	return protowire.Number(tag >> 3), protowire.Type(tag & 7), i
}

// longTag does for a tag of several bytes what message does for a tag of one.
// It returns the op, the step, the varint that follows if any, and the index after that.
func (d *decoder) longTag(t *table, s string) (op, *step, uint64, int) {
	var f *field
	var wire protowire.Type
	i := d.start + 2
	if i <= len(s) && s[i-1]-1 < 0x7f { // two bytes, so the number is valid
		f, wire = t.lookup(protowire.Number(s[i-1])<<4|protowire.Number(s[i-2]>>3&15)), protowire.Type(s[i-2]&7)
	} else {
		var number protowire.Number
		number, wire, i = d.tag(s)
		f = t.lookup(number)
	}
	switch {
	case wire == protowire.EndGroupType:
		return opEndGroup, &noStep, 0, i
	case f == nil:
		return opUnknown, &noStep, 0, i
	case wire != protowire.VarintType && wire != protowire.BytesType:
		return f.ops[wire&7], f.first, 0, i
	case i < len(s) && s[i] < 0x80:
		return f.ops[wire&7], f.first, uint64(s[i]), i + 1
	}
	v, i := d.varint(s, i)
	return f.ops[wire&7], d.chainFor(f.first, v), v, i
}

// chainFor returns the first step for a field whose tag leads to f, and is followed by
// the varint v. That need not be a length, since a number's two chains are alike.
func (d *decoder) chainFor(f *step, v uint64) *step {
	if v > d.longestShared && f.field != nil {
		return f.field.long
	}
	return f
}

// fieldEnd returns the index after the field whose tag starts at s[i]. Groups may nest
// as deep as protobuf-go skips them, and extra levels more, and take no stack. It
// leaves it to [decoder.tag] to refuse a field's number.
func (d *decoder) fieldEnd(s string, i, extra int) int {
	if i+1 < len(s) && s[i]&0x87|s[i+1]&0x80 == byte(protowire.BytesType) { // a short tag and a short length
		return skip(s, i+2, uint64(s[i+1]))
	}
	open := make([]uint32, 0, 8) // the numbers of the groups that have yet to end
	for {
		var tag, v uint64
		if tag, i = d.varint(s, i); tag>>3-1 >= math.MaxInt32 {
			panic(errWire)
		}
		switch protowire.Type(tag & 7) {
		case protowire.VarintType:
			_, i = d.varint(s, i)
		case protowire.Fixed32Type:
			i = skip(s, i, 4)
		case protowire.Fixed64Type:
			i = skip(s, i, 8)
		case protowire.BytesType:
			v, i = d.varint(s, i)
			i = skip(s, i, v)
		case protowire.StartGroupType:
			if len(open)-extra > protowire.DefaultRecursionLimit {
				panic(errDepth)
			}
			open = append(open, uint32(tag>>3))
		case protowire.EndGroupType:
			if len(open) == 0 || open[len(open)-1] != uint32(tag>>3) {
				panic(errWire)
			}
			open = open[:len(open)-1]
		default:
			panic(errWire)
		}
		if len(open) == 0 {
			return i
		}
	}
}

// repeats counts the current field and those with the same tag that follow it in
// s. It also returns the size of the longest, and the index after the last. It stops at a
// group, whose end it gives as 0, since counting those at each level would take quadratic time.
func (d *decoder) repeats(s string) (n, longest, end int) {
	tag := s[d.start : d.start+1]
	if tag[0] >= 0x80 {
		_, _, after := d.tag(s)
		tag = s[d.start:after]
	}
	if protowire.Type(tag[0]&7) == protowire.StartGroupType {
		return 1, 0, 0
	}
	for end = d.start; end < len(s) && s[end] == tag[0] && (len(tag) == 1 || strings.HasPrefix(s[end:], tag)); n++ {
		next := d.fieldEnd(s, end, 0)
		longest, end = max(longest, next-end), next
	}
	return n, longest, end
}
