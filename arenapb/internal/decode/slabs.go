package decode

import (
	"math"
	"unsafe"

	"github.com/quarry/quarry/arena"
)

// On the heap, a value that is kept holds its slab, and so all that its neighbours
// point at, and their slabs in turn. Two rules for classes with pointers keep that
// chain short:
//
//   - A field that is long on the wire takes nothing from a slab: neither its value,
//     nor the list or wrapper that holds it. A group has no length, and counts as long.
//     So does the slice that an opaque message points at, since it may yet grow.
//   - In a recursion, where a message lies within one of its own type, values get
//     no slabs. Or else a leaf could share one with its own ancestors.
const (
	longestSharedOnHeap = 256

	// No slab is begun for so much input after a recursion, since more may well follow.
	recursionWake = 256

	// A slab with pointers and two blocks of strings are under 1 KB.
	maxHeapSlab   = 448
	maxHeapValues = 32

	// It has room for what so much input is expected to take, since values that are far
	// apart hold a block of strings each.
	heapSlabReach = 3072

	// In an arena, a class's slabs grow to maxSlab bytes, so a call leaves less than
	// that unused for each. Under a limit, slabs start at about minSlab, also on the heap.
	minSlab = 128
	maxSlab = 4096
)

// A slab is a run of values, of which the bytes from off to end are free.
type slab struct {
	typ      *types
	base     unsafe.Pointer
	off, end uintptr
}

// A usage is how fast the input uses up a class.
type usage struct {
	since int    // the index of the first field that needed it
	bytes uint64 // taken from its earlier slabs
	prior uint64 // taken for each KiB of input, in the latest call that used it

	pointers bool    // the present slab's class has some
	end      uintptr // that slab's true end, during a recursion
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

// obtain returns n values of f's class from the arena or the heap: the old values
// at p, and then zero ones. All slabs come from here, and every value of a
// tracked arena but its strings.
func (d *decoder) obtain(f *step, p unsafe.Pointer, old, n int) unsafe.Pointer {
	if d.Arena != nil {
		d.tookArena = true
	} else if d.Account != nil {
		d.Account.Charge(int(min(uint64(n)*uint64(f.size), math.MaxInt)))
	}
	if old != 0 {
		return d.Arena.ReallocType(f.typ.one, p, old, n)
	}
	if d.Arena == nil && uint64(n)*uint64(f.size) == uint64(f.heapSlab) {
		return d.Arena.AllocType(f.typ.slab, 1)
	}
	return d.Arena.AllocType(f.typ.one, n)
}

// alloc returns n zero values of f's class. n is positive.
func (d *decoder) alloc(f *step, n int) unsafe.Pointer {
	b, size := &d.slabs[f.slot], uint64(n)*uint64(f.size)
	if size <= uint64(b.room(&f.class)) {
		return b.take(uintptr(size))
	}
	most := uint64(maxSlab)
	if d.Arena == nil {
		if most = uint64(f.heapSlab); f.pointers && d.start < d.aloneUntil {
			most = 0
		}
	}
	if size > min(most/2, maxSlab/4) || d.Tracked {
		return d.obtain(f, nil, 0, n)
	}
	// Like append, take no less than 8 bytes, so that a short list is moved no more often.
	n = max(n, int(uint32(min(max(d.expected(f), 8), most))/f.size))
	p := d.obtain(f, nil, 0, n)
	if b.typ == nil {
		d.slots[uint8(d.inUse)] = f.slot
		d.inUse++
	}
	b.typ, b.base, b.off, b.end = f.typ, p, uintptr(size), uintptr(n)*uintptr(f.size)
	d.usages[f.slot].pointers = f.pointers
	return p
}

// expected returns the bytes of f's class that the rest of the input will take,
// at the rate so far. The first slab goes by the previous call, except under a limit:
// whether an input fits must not depend on what was decoded before.
func (d *decoder) expected(f *step) uint64 {
	b, u, rest := &d.slabs[f.slot], &d.usages[f.slot], uint64(len(d.in)-d.start)
	spare, growth := uint64(f.size/2), uint64(8)
	if d.Arena == nil {
		if growth = 2; f.pointers {
			rest = min(rest, heapSlabReach)
		}
	} else if d.Limited {
		spare = minSlab
	}
	if b.typ == f.typ {
		u.bytes += uint64(b.off)
		return min(u.bytes*rest/uint64(d.start-u.since+1)+spare, growth*u.bytes)
	}
	switch u.since, u.bytes = d.start, 0; {
	case b.typ != nil:
		return 0 // another class has the slot, and may soon take it back
	case !d.Limited:
		return u.prior*rest>>10 + spare
	}
	return min(2*rest, minSlab)
}

// attach points *to at a new value of f's class. A list's length, a oneof or a
// presence bit may already say that the value is there. So even when the arena panics
// at its limit, attach leaves one, on the heap.
func (d *decoder) attach(to *unsafe.Pointer, f *step) {
	*to = nil
	defer func() {
		if *to == nil {
			*to = (*arena.Arena)(nil).AllocType(f.typ.one, 1)
		}
	}()
	*to = d.alloc(f, 1)
}

// grow makes room in l for n more elements of f's class, and returns the address
// of the first. n is positive.
func (d *decoder) grow(l *list, f *step, n int) unsafe.Pointer {
	b, size := &d.slabs[f.slot], uintptr(f.size)
	switch lack := n - (l.cap - l.len); {
	case lack <= 0:
	case l.cap == 0:
		l.data, l.cap = d.alloc(f, n), n
	case uint64(lack)*uint64(size) <= uint64(b.room(&f.class)) && b.follows(l, size):
		b.take(uintptr(lack) * size)
		l.cap += lack
	default:
		d.move(l, f, lack)
	}
	return l.at(l.len, size)
}

// move gives l memory of its own, with room for at least n more elements.
func (d *decoder) move(l *list, f *step, n int) {
	capacity := l.cap + max(n, l.cap)
	l.data, l.cap = d.obtain(f, l.data, l.cap, capacity), capacity
}

// extend makes room in l, which is full, for the current field and for those with
// the same tag that follow it.
func (d *decoder) extend(l *list, f *step, s string) {
	if d.Arena != nil && f.next.table != nil {
		d.grow(l, f, 1) // counting takes time, and spare pointers are little beside their messages
		return
	}
	n, longest, end := d.repeats(s)
	// The elements may prove damaged, so a long list that would be larger than its
	// input must first fill a sixteenth.
	if n > 64+16*l.len && n > (end-d.start-longest)/int(f.size) {
		n /= 16
	}
	if uint64(longest) > d.longestShared {
		d.move(l, f, n)
	} else {
		d.grow(l, f, n)
	}
}

// recurse is delimited for the outermost message of a recursion on the heap. Meanwhile
// it hides the free values of the slabs with pointers.
func (d *decoder) recurse(t *table, p unsafe.Pointer, s string, i int) {
	d.recursionEnd, d.aloneUntil = len(s), len(s)+recursionWake
	for _, slot := range d.slots[:d.inUse] {
		if b, u := &d.slabs[slot], &d.usages[slot]; u.pointers {
			u.end, b.end = b.end, b.off
		}
	}
	d.delimited(t, p, s, i)
	for _, slot := range d.slots[:d.inUse] {
		if u := &d.usages[slot]; u.pointers { // so no other class has taken the slot
			d.slabs[slot].end = u.end
		}
	}
}
