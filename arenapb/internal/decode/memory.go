package decode

import (
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
)

// A list is the representation of any slice.
type list struct {
	data     unsafe.Pointer
	len, cap int
}

// at returns the address of element i, which is below l.cap.
func (l *list) at(i int, size uintptr) unsafe.Pointer { return unsafe.Add(l.data, uintptr(i)*size) }

// A text is the representation of a string.
type text struct {
	data unsafe.Pointer
	len  int
}

// An iface is the representation of an interface with methods that holds a pointer.
type iface struct{ itab, data unsafe.Pointer }

// itabOf returns the first word of an interface of type oneof that holds a *wrapper.
func itabOf(oneof, wrapper reflect.Type) unsafe.Pointer {
	v := reflect.New(oneof)
	v.Elem().Set(reflect.New(wrapper))
	return (*iface)(v.UnsafePointer()).itab
}

// view returns b as a string, which takes one register less.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesAt returns the bytes of the input from index i, which the caller has
// checked that it has. They may reach past s, the part that is being decoded.
func bytesAt[T [4]byte | [8]byte | window](s string, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))
}

// messageAt returns the struct at p as a message.
func (t *table) messageAt(p unsafe.Pointer) proto.Message {
	return reflect.NewAt(t.typ, p).Interface().(proto.Message)
}

// A class's slabs grow from about minSlab bytes to maxSlab. So a call leaves
// less than maxSlab unused at the end of each class.
const (
	minSlab = 128
	maxSlab = 4096
)

// A slab is a run of values, of which the bytes from off to end are free.
type slab struct {
	typ      *arena.Type
	base     unsafe.Pointer
	off, end uintptr
}

// has reports whether b has a free value of class c.
func (b *slab) has(c *class) bool { return b.typ == c.typ && b.off < b.end }

// take hands out size bytes, which are more than none and are known to be free.
func (b *slab) take(size uintptr) unsafe.Pointer {
	p := unsafe.Add(b.base, b.off)
	b.off += size
	return p
}

// follows reports whether the free values of b begin where l, which is not
// empty, ends. Some of a slab is always taken, so l then lies in it, and not in
// a neighbouring object.
func (b *slab) follows(l *list, size uintptr) bool {
	return uintptr(l.data)+uintptr(l.cap)*size == uintptr(b.base)+b.off
}

// room returns the free bytes that b has for class c.
func (b *slab) room(c *class) uintptr {
	if b.typ != c.typ {
		return 0
	}
	return b.end - b.off
}

// alloc returns n zero values of class c. n is positive.
func (d *decoder) alloc(c *class, n int) unsafe.Pointer {
	b, size := &d.slabs[c.slot], uint64(n)*uint64(c.size)
	if size <= uint64(b.room(c)) {
		return b.take(uintptr(size))
	}
	if size > maxSlab/4 || d.Checked {
		return d.arena.AllocType(c.typ, n)
	}
	if want := d.slabSize(c); want >= uint32(size)+c.size {
		n = int(want / c.size)
	}
	p := d.arena.AllocType(c.typ, n)
	if b.typ == nil {
		d.slots[uint8(d.inUse)] = c.slot
		d.inUse++
	}
	d.since[c.slot] = d.start
	b.typ, b.base, b.off, b.end = c.typ, p, uintptr(size), uintptr(n)*uintptr(c.size)
	return p
}

// attach points *to at a new value of class c. A list's length, a oneof or a
// presence bit may already say that the value is there. So even when the arena
// panics at its limit, attach leaves one, on the heap.
func (d *decoder) attach(to *unsafe.Pointer, c *class) {
	var p unsafe.Pointer
	defer func() {
		if p == nil {
			p = (*arena.Arena)(nil).AllocType(c.typ, 1)
		}
		*to = p
	}()
	p = d.alloc(c, 1)
}

// slabSize returns the bytes for a new slab of class c: as many as the rest of
// the input would fill, at the rate at which the last slab was filled.
func (d *decoder) slabSize(c *class) uint32 {
	b, rest := &d.slabs[c.slot], uint64(len(d.in)-d.start)
	switch b.typ {
	case nil:
		return uint32(min(2*rest, minSlab))
	case c.typ:
		expected := uint64(b.end) * rest / uint64(d.start-d.since[c.slot]+1)
		return uint32(min(expected+minSlab, 8*uint64(b.end), maxSlab))
	default:
		return 0 // another class has the slot, and may soon take it back
	}
}

// grow makes room in l for n more elements of class c, and returns the address
// of the first. n is positive.
func (d *decoder) grow(l *list, c *class, n int) unsafe.Pointer {
	b, size := &d.slabs[c.slot], uintptr(c.size)
	switch lack := n - (l.cap - l.len); {
	case lack <= 0:
	case l.cap == 0:
		l.data, l.cap = d.alloc(c, n), n
	case uint64(lack)*uint64(size) <= uint64(b.room(c)) && b.follows(l, size):
		b.take(uintptr(lack) * size)
		l.cap += lack
	default:
		capacity := l.cap + max(lack, l.cap)
		l.data, l.cap = d.arena.ReallocType(c.typ, l.data, l.cap, capacity), capacity
	}
	return l.at(l.len, size)
}

var byteClass = class{typ: arena.TypeOf(reflect.TypeFor[byte]()), size: 1}

// appendBytes appends b, which is not empty, to the []byte at p.
func (d *decoder) appendBytes(p unsafe.Pointer, b []byte) {
	l := (*list)(p)
	copy(unsafe.Slice((*byte)(d.grow(l, &byteClass, len(b))), len(b)), b)
	l.len += len(b)
}
