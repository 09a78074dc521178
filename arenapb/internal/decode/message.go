package decode

import (
	"encoding/binary"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quarry/quarry/arena/decodekit"
)

// message merges the fields in s[i:] into the struct at p. Here and elsewhere,
// s is the input from its start to the end of the current message.
//
// It returns 0 at the end of s. At the end tag of a group it stops, and returns
// the index after that tag, which starts at d.start. The caller restores d.depth.
//
// Nearly all the time goes here, so the common cases are written out and call
// nothing. Go saves a variable to the stack, on every path, if any path needs it
// after a call. So a call either finishes its field, or prepares what a step
// lacks and has the field decoded again from its tag.
func (d *decoder) message(t *table, p unsafe.Pointer, s string, i int) int {
enter:
	if d.depth--; d.depth < 0 {
		panic(errDepth)
	}
	for uint(i) < uint(len(s)) {
		d.start = i
		tag := uint(s[i])
		i++
		op, f := t.ops[tag], t.steps[tag]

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
				i, f = i+2, d.chainFor(f, v)
			} else {
				v, i = d.varint(s, i)
				op, f = t.ops[s[d.start]], d.chainFor(t.steps[s[d.start]], v) // again, so that the call need not save them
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
			return i
		case opFallback:
			i = d.fallBackField(t, p, s)

		case opRequired:
			d.seen |= 1 << (f.bit & 63)
			op, f = f.nextOp, f.next
			goto dispatch
		case opLazy:
			if *(*uint32)(unsafe.Add(p, f.word))&f.presence != 0 && *(*unsafe.Pointer)(q) == nil {
				i = d.prepareLazy(t, p, f)
				continue
			}
			fallthrough
		case opPresence:
			*(*uint32)(unsafe.Add(p, f.word)) |= f.presence
			op, f = f.nextOp, f.next
			goto dispatch

		case opAppend:
			l, size := (*list)(q), uintptr(f.size)
			if l.len < l.cap {
				q = l.at(l.len, size)
			} else if b := &d.slabs[f.slot]; b.has(&f.class) && (l.cap == 0 || b.follows(l, size)) {
				if q = b.take(size); l.cap == 0 {
					l.data = q
				}
				l.cap++
			} else {
				d.extend(l, f, s)
				i = d.start
				continue
			}
			l.len++
			if op, f = f.nextOp, f.next; op != opMessage {
				goto dispatch
			}
			fallthrough
		case opMessage:
			b := &d.slabs[f.slot]
			if *(*unsafe.Pointer)(q) != nil || !b.has(&f.class) {
				i = d.nested(f, (*unsafe.Pointer)(q), s, i, v)
				continue
			}
			m, start := b.take(uintptr(f.size)), i
			*(*unsafe.Pointer)(q) = m
			if v == uint64(len(s)-i) { // the last field, so there is nothing to return to
				t, p = f.table, m
				goto enter
			}
			depth := d.depth
			i = skip(s, i, v)
			d.leave(depth, d.message(f.table, m, s[:i], start))
		case opCheckedMessage:
			i = d.nested(f, (*unsafe.Pointer)(q), s, i, v)

		case opPointer:
			if *(*unsafe.Pointer)(q) == nil {
				b := &d.slabs[f.slot]
				if !b.has(&f.class) {
					i = d.prepare(f, q)
					continue
				}
				*(*unsafe.Pointer)(q) = b.take(uintptr(f.size))
			}
			if op, f, q = f.nextOp, f.next, *(*unsafe.Pointer)(q); op != opVarint32 {
				goto dispatch
			}
			fallthrough
		case opVarint32:
			*(*uint32)(q) = uint32(v)
		case opVarint64:
			*(*uint64)(q) = v
		case opBool:
			*(*bool)(q) = v != 0
		case opZigzag32:
			*(*int32)(q) = zigzag32(v)
		case opZigzag64:
			*(*int64)(q) = protowire.DecodeZigZag(v)
		case opFixed32:
			i = skip(s, i, 4)
			*(*uint32)(q) = binary.LittleEndian.Uint32(bytesAt[[4]byte](s, i-4)[:])
		case opFixed64:
			i = skip(s, i, 8)
			*(*uint64)(q) = binary.LittleEndian.Uint64(bytesAt[[8]byte](s, i-8)[:])

		case opOneof:
			o := (*iface)(q)
			if o.data == nil || o.itab != f.itab {
				b := &d.slabs[f.slot]
				if !b.has(&f.class) {
					i = d.prepare(f, q)
					continue
				}
				o.itab, o.data = f.itab, b.take(uintptr(f.size))
			}
			if op, f, q = f.nextOp, f.next, o.data; op != opUTF8 {
				goto dispatch
			}
			fallthrough
		case opString, opUTF8:
			start := i
			i = skip(s, i, v)
			if v <= windowSize && start <= d.lastWindow && d.text.Room() >= windowSize {
				if from := bytesAt[window](s, start); from.isASCII(uintptr(v)) {
					(*window)(d.text.Next()).copy(from)
					*(*string)(q) = d.text.Cut(int(v))
					continue
				}
			}
			d.string(f, (*string)(q), start, i)
		case opBytes, opBytesOrNil:
			start := i
			i = skip(s, i, v)
			if b := &d.slabs[byteSlot]; v-1 < windowSize && start <= d.lastWindow && b.off+windowSize <= b.end {
				to := (*window)(b.take(uintptr(v)))
				to.copy(bytesAt[window](s, start))
				*(*list)(q) = list{unsafe.Pointer(to), int(v), int(v)}
				continue
			}
			d.byteSlice(f, (*[]byte)(q), start, i)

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
	return 0
}

// leave follows a call of message for one that is no group, which began at that depth.
func (d *decoder) leave(depth, result int) {
	if d.depth = depth; result != 0 {
		panic(errWire)
	}
}

// prepare allocates the place that f, an opPointer or opOneof, found missing at q,
// and returns the index of the current field. Only opRequired, opPresence and
// opLazy can come before f, and doing those twice changes nothing.
func (d *decoder) prepare(f *step, q unsafe.Pointer) int {
	if f.op == opPointer {
		d.attach((*unsafe.Pointer)(q), f)
	} else {
		*(*iface)(q) = iface{f.itab, d.alloc(f, 1)}
	}
	return d.start
}

// prepareLazy has protobuf-go decode a field that it had put off, and returns
// the index of the current field. It clears the presence bit, which opLazy then
// sets again, so that it is called only once.
func (d *decoder) prepareLazy(t *table, p unsafe.Pointer, f *step) int {
	t.messageAt(p).ProtoReflect().Get(f.field.desc)
	*(*uint32)(unsafe.Add(p, f.word)) &^= f.presence
	return d.start
}

// delimited is message for one that ends with s, and that may have required fields.
func (d *decoder) delimited(t *table, p unsafe.Pointer, s string, i int) {
	outer, depth := d.seen, d.depth
	d.seen = 0
	for d.Tracked && i < len(s) {
		i = d.trackedField(t, p, s, i)
	}
	d.leave(depth, d.message(t, p, s, i))
	d.incomplete, d.seen = d.incomplete || d.seen != t.required, outer
}

// trackedField merges the field at s[i:] and its repeats, with their name given to
// the arena, and returns their end.
func (d *decoder) trackedField(t *table, p unsafe.Pointer, s string, i int) int {
	d.start = i
	name := t.unknownName
	if number, _, _ := d.tag(s); t.lookup(number) != nil {
		name = t.lookup(number).name
	}
	decodekit.EnterField(d.Arena, name)
	defer decodekit.LeaveField(d.Arena)
	_, _, last := d.repeats(s)
	end, depth := max(last, d.fieldEnd(s, i, d.depth)), d.depth
	d.leave(depth, d.message(t, p, s[:end], i))
	return end
}

// nested does opCheckedMessage and the rarer cases of opMessage, and returns the
// index after the value. The value starts at i and, unless it is a group, has
// that length.
func (d *decoder) nested(f *step, to *unsafe.Pointer, s string, i int, length uint64) int {
	switch {
	case *to != nil && !f.fresh:
	case d.Account == nil:
		*to = d.alloc(f, 1)
	default:
		d.attach(to, f)
	}
	if !f.field.group {
		end := skip(s, i, length)
		if f.field.recursive && d.Arena == nil && i > d.recursionEnd {
			d.recurse(f.table, *to, s[:end], i)
		} else {
			d.delimited(f.table, *to, s[:end], i)
		}
		return end
	}
	outer, depth := d.seen, d.depth
	d.seen = 0
	end := d.message(f.table, *to, s, i)
	if d.depth++; end == 0 || d.depth != depth { // there was no end tag, or it was in a submessage
		panic(errWire)
	}
	if number, _, _ := d.tag(s); number != f.field.desc.Number() {
		panic(errWire)
	}
	d.incomplete, d.seen = d.incomplete || d.seen != f.table.required, outer
	return end
}
