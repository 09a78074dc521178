package decode

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

// packed appends the numbers in s[i:] to l. f is the list's opAppend step.
func (d *decoder) packed(f *step, l *list, s string, i int) {
	b, op := d.in[i:len(s)], f.next.op
	if len(b) == 0 {
		return
	}
	if op == opFixed32 || op == opFixed64 {
		d.packedFixed(f, l, b)
		return
	}
	// Each varint takes a byte or more. If the slab could hold that many, they
	// are decoded there, and need not be counted first.
	size := uintptr(f.size)
	if free := &d.slabs[f.slot]; l.cap == 0 && uint64(len(b))*uint64(size) <= uint64(free.room(&f.class)) {
		n := d.varints(op, unsafe.Add(free.base, free.off), s, i)
		*l = list{free.take(uintptr(n) * size), n, n}
		return
	}
	if b[len(b)-1] >= 0x80 {
		panic(errWire)
	}
	l.len += d.varints(op, d.grow(l, f, countVarints(b)), s, i)
}

// countVarints returns the number of bytes in b that end a varint.
func countVarints(b []byte) (n int) {
	for ; len(b) >= 8; b = b[8:] {
		n += bits.OnesCount64(^binary.LittleEndian.Uint64(b) & highBits)
	}
	for _, c := range b {
		n += int(^c >> 7)
	}
	return n
}

// varints stores the varints of s[i:] in the array at p, which has room for
// them all, and returns their number.
func (d *decoder) varints(op op, p unsafe.Pointer, s string, i int) (n int) {
	for ; uint(i) < uint(len(s)); n++ {
		v := uint64(s[i])
		if v < 0x80 {
			i++
		} else if uint(i+1) < uint(len(s)) && s[i+1] < 0x80 {
			v += uint64(s[i+1])<<7 - 0x80
			i += 2
		} else {
			v, i = d.varint(s, i)
		}
		if op == opVarint64 {
			*(*uint64)(unsafe.Add(p, 8*n)) = v
			continue
		}
		switch op {
		case opVarint32:
			*(*uint32)(unsafe.Add(p, 4*n)) = uint32(v)
		case opZigzag64:
			*(*int64)(unsafe.Add(p, 8*n)) = protowire.DecodeZigZag(v)
		case opZigzag32:
			*(*int32)(unsafe.Add(p, 4*n)) = zigzag32(v)
		default:
			*(*bool)(unsafe.Add(p, n)) = v != 0
		}
	}
	return n
}

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

func (d *decoder) packedFixed(f *step, l *list, b []byte) {
	size := int(f.size)
	if len(b)&(size-1) != 0 {
		panic(errWire)
	}
	n := len(b) >> bits.TrailingZeros32(f.size)
	to := unsafe.Slice((*byte)(d.grow(l, f, n)), len(b))
	l.len += n
	if littleEndian {
		copy(to, b)
		return
	}
	for i, c := range b {
		to[i^(size-1)] = c
	}
}
