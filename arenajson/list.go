package arenajson

import (
	"reflect"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
	"github.com/quarry/quarry/internal/goruntime"
)

func decodePointer(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) == 'n' {
		return decodeNil(d, pl, p, i)
	}
	elem := pl.elem
	return elem.decode(d, elem, d.follow(elem, p), i)
}

// follow returns what the pointer at p points at, and makes that if there is nothing.
func (d *decoder) follow(elem *plan, p addr) (target addr) {
	goruntime.Inline(func() {
		if target = *as[addr](p); !target.isNil() {
			d.wrote(elem, target)
			return
		}
		d.take(int64(elem.size))
		target = d.alloc(elem, 1)
		*as[addr](p) = target
	})
	return target
}

// decodeEndlessPointer serves a pointer type that leads only to more pointers.
func decodeEndlessPointer(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != 'n' {
		return d.cycle()
	}
	return decodeNil(d, pl, p, i)
}

// decodeNil decodes null into a pointer or a map. Any other value is a mismatch.
func decodeNil(d *decoder, pl *plan, p addr, i int) int {
	end := scan.Null(d.text, i)
	if end < 0 {
		return mismatch(d, pl, p, i)
	}
	*as[addr](p) = addr{}
	return end
}

// spareBytes is how much room a new slice gets, and how much unused room one may
// keep. Giving back less would cost more than it saves.
const spareBytes = 64

// decodeSlice decodes each element in its place. Like encoding/json, it decodes
// over the old elements, even those between the length and the capacity.
func decodeSlice(d *decoder, pl *plan, p addr, i int) int {
	s, dst, elem := d.text, as[sliceHeader](p), pl.elem
	if c := scan.At(s, i); c != '[' {
		if c == '"' && elem.kind == reflect.Uint8 {
			return decodeBase64(d, pl, p, i)
		}
		if end := scan.Null(s, i); end >= 0 {
			*dst = sliceHeader{}
			return end
		}
		return mismatch(d, pl, p, i)
	}
	d.enter()
	i, c := scan.Next(d.text, i+1)
	if c == ']' {
		d.depth--
		*dst = sliceHeader{data: nowhere}
		return i + 1
	}

	data, room, n, start := dst.data, dst.cap, 0, i
	if room == 0 {
		d.take(int64(pl.length) * int64(elem.size))
		data, room = d.alloc(elem, pl.length), pl.length
	}
	for {
		if n == room {
			if room = d.nextCapacity(elem, n, start, i); room < 0 {
				return scan.Bad
			}
			d.take(int64(room) * int64(elem.size))
			data = resize(d.arena, elem.arenaType, data, n, room)
		}
		if i >= d.runsEnd {
			i = elem.decode(d, elem, data.plus(uintptr(n)*elem.size), i)
			n++
		} else {
			var run int
			run, i = d.decodeRun(pl, data.plus(uintptr(n)*elem.size), room-n, i)
			n += run
		}
		if i, c = scan.Next(d.text, i); c != ',' {
			break
		}
		i, _ = scan.Next(d.text, i+1)
	}
	if c != ']' {
		if !fields.OnV2 { // an error that stops decoding leaves the old elements too
			n = max(n, dst.len)
		}
		*dst = sliceHeader{data, n, room}
		return scan.Bad
	}
	if uintptr(room-n)*elem.size > spareBytes && room != dst.cap {
		data, room = resize(d.arena, elem.arenaType, data, room, n), n
	}
	d.depth--
	*dst = sliceHeader{data, n, room}
	return i + 1
}

// Each time that a slice doubles it leaves its old elements in the arena, so it can
// hold several times what it needs, and be refused although it fits the Limit. So a
// long slice has its remaining elements counted, and then grows for the last time.
const (
	// A slice is long once it has someSlice bytes, if the rest of the text could take
	// it to longSlice. It is long too once it has the Limit divided by maxCounts.
	someSlice = 32 << 10
	longSlice = 256 << 10

	// maxCounts is how often the text may be passed over to count. Long slices
	// that lie inside each other would otherwise take quadratic time.
	maxCounts = 16
)

// nextCapacity returns the capacity for a slice whose n elements, from start on, are
// in use, when another one starts at i. It returns scan.Bad if the text has proved invalid.
func (d *decoder) nextCapacity(elem *plan, n, start, i int) int {
	size := int64(n) * int64(elem.size)
	isLong := size >= someSlice && i > start && float64(size)*float64(len(d.text)-start)/float64(i-start) >= longSlice
	if !isLong && (d.limit == 0 || size <= d.limit/maxCounts) || d.counted > maxCounts*int64(len(d.text)) {
		if d.arena == nil && elem.size > spareBytes { // the heap takes no spare room back
			return 2 * n
		}
		return max(2*n, 4)
	}
	start = i
	for more := true; more; n++ {
		i, more = scan.More(d.text, d.skip(i), ']')
	}
	if i < 0 {
		return scan.Bad
	}
	d.counted += int64(i - start)
	return n
}

// decodeArray drops the elements that do not fit, and zeroes those not given.
func decodeArray(d *decoder, pl *plan, p addr, i int) int {
	s, elem := d.text, pl.elem
	if scan.At(s, i) != '[' {
		return mismatch(d, pl, p, i)
	}
	d.enter()
	n := 0
	i, c := scan.Next(s, i+1)
	for more := c != ']'; more; n++ {
		if n < pl.length {
			i = elem.decode(d, elem, p.plus(uintptr(n)*elem.size), i)
		} else {
			i = d.skip(i)
		}
		i, c = scan.Next(d.text, i)
		if more = c == ','; more {
			i, _ = scan.Next(d.text, i+1)
		}
	}
	if c != ']' {
		return scan.Bad
	}
	if n < pl.length {
		pl.valueAt(p).Slice(n, pl.length).Clear()
	}
	d.depth--
	return i + 1
}
