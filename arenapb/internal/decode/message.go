package decode

import (
	"encoding/binary"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

// message merges the fields in s[i:] into the struct at p. Here and elsewhere,
// s is the input from its start to the end of the current message.
//
// It returns 0 at the end of s. At the end tag of a group it stops, and returns
// the index after that tag, which starts at d.start.
//
// Nearly all the time goes here. A call makes Go save and reload every
// register, so the common cases are written out, and call nothing.
func (d *decoder) message(t *table, p unsafe.Pointer, s string, i int) int {
	if d.depth--; d.depth < 0 {
		panic(errDepth)
	}
	for uint(i) < uint(len(s)) {
		d.start = i
		tag := s[i]
		i++
		op, f := t.ops[tag], &t.low[tag>>3&15]

		// After a one-byte tag of wire type 0 or 2 comes a varint: the value or its length.
		var v uint64
		if tag&0x85 == 0 {
			if uint(i) >= uint(len(s)) {
				panic(errWire)
			}
			if v = uint64(s[i]); v < 0x80 {
				i++
			} else if uint(i+1) < uint(len(s)) && s[i+1] < 0x80 {
				v += uint64(s[i+1])<<7 - 0x80
				i += 2
			} else {
				v, i = d.varint(s, i)
			}
		} else if tag >= 0x80 {
			op, f, v, i = d.longTag(t, s)
		}
		q := unsafe.Add(p, f.offset) // where the value goes

	dispatch:
		switch op {
		case opUnknown:
			i = d.unknown(t, p, s)
		case opEndGroup:
			d.depth++
			return i
		case opFallback:
			i = d.fallBackField(t, p, s)

		case opRequired:
			d.seen |= 1 << (f.bit & 63)
			op, f = f.next.op, f.next
			goto dispatch
		case opLazy:
			if *(*uint32)(unsafe.Add(p, f.word))>>(f.bit&31)&1 != 0 && *(*unsafe.Pointer)(q) == nil {
				t.messageAt(p).ProtoReflect().Get(f.field.desc)
			}
			fallthrough
		case opPresence:
			*(*uint32)(unsafe.Add(p, f.word)) |= 1 << (f.bit & 31)
			op, f = f.next.op, f.next
			goto dispatch
		case opPointer:
			to := *(*unsafe.Pointer)(q)
			if to == nil {
				if b := &d.slabs[f.slot]; b.has(&f.class) {
					to = b.take(uintptr(f.size))
				} else {
					to = d.alloc(&f.class, 1)
				}
				*(*unsafe.Pointer)(q) = to
			}
			op, f, q = f.next.op, f.next, to
			goto dispatch
		case opOneof:
			o := (*iface)(q)
			if q = o.data; q == nil || o.itab != f.itab {
				if b := &d.slabs[f.slot]; b.has(&f.class) {
					q = b.take(uintptr(f.size))
				} else {
					q = d.alloc(&f.class, 1)
				}
				o.itab, o.data = f.itab, q
			}
			op, f = f.next.op, f.next
			goto dispatch
		case opAppend:
			l, size := (*list)(q), uintptr(f.size)
			if l.len < l.cap {
				q = l.at(l.len, size)
			} else if b := &d.slabs[f.slot]; !b.has(&f.class) {
				q = d.grow(l, &f.class, 1)
			} else if l.cap == 0 {
				q = b.take(size)
				l.data, l.cap = q, 1
			} else if b.follows(l, size) {
				q = b.take(size)
				l.cap++
			} else {
				q = d.grow(l, &f.class, 1)
			}
			l.len++
			if op, f = f.next.op, f.next; op != opNewMessage {
				goto dispatch
			}
			fallthrough

		case opNewMessage, opMessage:
			m := *(*unsafe.Pointer)(q)
			if op == opNewMessage || m == nil {
				if b := &d.slabs[f.slot]; b.has(&f.class) {
					m = b.take(uintptr(f.size))
				} else {
					m = d.alloc(&f.class, 1)
				}
				*(*unsafe.Pointer)(q) = m
			}
			start := i
			if i = skip(s, i, v); d.message(f.table, m, s[:i], start) != 0 {
				panic(errWire)
			}
		case opCheckedMessage:
			i = d.nested(f, (*unsafe.Pointer)(q), s, i, v)

		case opBool:
			*(*bool)(q) = v != 0
		case opVarint32:
			*(*uint32)(q) = uint32(v)
		case opVarint64:
			*(*uint64)(q) = v
		case opZigzag32:
			*(*int32)(q) = zigzag32(v)
		case opZigzag64:
			*(*int64)(q) = protowire.DecodeZigZag(v)
		case opFixed32:
			i = skip(s, i, 4)
			*(*uint32)(q) = binary.LittleEndian.Uint32(d.in[i-4 : i])
		case opFixed64:
			i = skip(s, i, 8)
			*(*uint64)(q) = binary.LittleEndian.Uint64(d.in[i-8 : i])

		case opString, opUTF8:
			start := i
			i = skip(s, i, v)
			if v <= windowSize && start <= d.lastWindow && d.text.hasWindow() {
				if w := d.window(start); op == opString || w.isASCII(uintptr(v)) {
					*(*string)(q) = unsafe.String(d.text.put(w, uintptr(v)), v)
					continue
				}
			}
			*(*string)(q) = d.string(f, start, i)
		case opBytes, opBytesOrNil:
			start := i
			i = skip(s, i, v)
			if v-1 < windowSize && start <= d.lastWindow && d.bytes.hasWindow() {
				*(*list)(q) = list{unsafe.Pointer(d.bytes.put(d.window(start), uintptr(v))), int(v), int(v)}
				continue
			}
			*(*[]byte)(q) = d.byteSlice(f, start, i)

		case opPacked:
			start := i
			i = skip(s, i, v)
			d.packed(f, (*list)(q), s[:i], start)
		case opStringMap:
			start := i
			i = skip(s, i, v)
			d.stringMapEntry(f, (*map[string]string)(q), s[:i], start)
		case opMap:
			start := i
			i = skip(s, i, v)
			d.mapEntry(f, q, s[:i], start)
		}
	}
	d.depth++
	return 0
}

// checkedMessage is message for a type that may have required fields.
func (d *decoder) checkedMessage(t *table, p unsafe.Pointer, s string, i int) int {
	outer := d.seen
	d.seen = 0
	i = d.message(t, p, s, i)
	if d.seen != t.required {
		d.incomplete = true
	}
	d.seen = outer
	return i
}

// nested does opCheckedMessage, and returns the index after the value. The
// value starts at i and, unless it is a group, has that length.
func (d *decoder) nested(f *step, to *unsafe.Pointer, s string, i int, length uint64) int {
	if f.fresh || *to == nil {
		*to = d.alloc(&f.class, 1)
	}
	if f.field.ops[protowire.StartGroupType] == opUnknown {
		end := skip(s, i, length)
		if d.checkedMessage(f.table, *to, s[:end], i) != 0 {
			panic(errWire)
		}
		return end
	}
	end := d.checkedMessage(f.table, *to, s, i)
	if end == 0 {
		panic(errWire)
	}
	if number, _, _ := d.tag(s); number != f.field.desc.Number() {
		panic(errWire)
	}
	return end
}
