package arenajson

import (
	"reflect"

	"github.com/quarry/quarry/arenajson/internal/scan"
)

func decodePointer(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) == 'n' {
		return decodeNilPointer(d, pl, p, i)
	}
	elem, target := pl.elem, as[addr](p)
	if target.isNil() {
		*target = d.alloc(elem, 1)
	}
	return elem.decode(d, elem, *target, i)
}

// decodeNilPointer decodes null into a pointer or a map.
func decodeNilPointer(d *decoder, _ *plan, p addr, i int) int {
	if i = scan.Null(d.text, i); i >= 0 {
		*as[addr](p) = addr{}
	}
	return i
}

// spareBytes is how much unused room a slice may keep. Giving back less would
// cost more than it saves.
const spareBytes = 64

// firstCapacity returns how many elements of the given size a new slice has room for.
func firstCapacity(size uintptr) int {
	return int(max(1, spareBytes/max(size, 4)))
}

// decodeSlice decodes each element in its place. Like encoding/json, it decodes
// over the old elements, even those between the length and the capacity.
func decodeSlice(d *decoder, pl *plan, p addr, i int) int {
	s, dst, elem := d.text, as[sliceHeader](p), pl.elem
	if c := scan.At(s, i); c != '[' {
		if c == '"' && elem.typ.Kind() == reflect.Uint8 {
			return decodeBase64(d, pl, p, i)
		}
		if i = scan.Null(s, i); i >= 0 {
			*dst = sliceHeader{}
		}
		return i
	}
	if !d.enter() {
		return scan.Bad
	}
	i, c := scan.Next(s, i+1)
	if c == ']' {
		d.depth--
		*dst = sliceHeader{data: nowhere}
		return i + 1
	}

	data, room, n := dst.data, dst.cap, 0
	if room == 0 {
		data, room = d.alloc(elem, pl.length), pl.length
	}
	for {
		if n == room {
			room = d.nextCapacity(elem, n, i)
			data = resize(d.arena, elem.arenaType, data, n, room)
		}
		i = elem.decode(d, elem, data.plus(uintptr(n)*elem.size), i)
		n++
		if scan.Tight(d.text, i, ',') {
			i++
		} else if i, c = scan.Next(d.text, i); c == ',' {
			i, _ = scan.SkipSpace(d.text, i+1)
		} else {
			break
		}
	}
	if c != ']' {
		return scan.Bad
	}
	if uintptr(room-n)*elem.size > spareBytes && room != dst.cap {
		data, room = resize(d.arena, elem.arenaType, data, room, n), n
	}
	d.depth--
	*dst = sliceHeader{data, n, room}
	return i + 1
}

// nextCapacity returns the capacity for a slice whose n elements are in use,
// when another one starts at i.
//
// Doubling can waste three times what a slice needs, and so refuse a document
// that fits the Limit. So a slice that has taken a sixteenth of the Limit has
// its remaining elements counted. That can happen only sixteen times.
func (d *decoder) nextCapacity(elem *plan, n, i int) int {
	if d.limit == 0 || int64(n)*int64(elem.size) <= d.limit/16 {
		return max(2*n, 4)
	}
	for more := true; more; n++ {
		i, more = scan.More(d.text, scan.Skip(d.text, i, d.depth), ']')
	}
	return n
}

// decodeArray drops the elements that do not fit, and zeroes those not given.
func decodeArray(d *decoder, pl *plan, p addr, i int) int {
	s, elem := d.text, pl.elem
	if scan.At(s, i) != '[' {
		return scan.Null(s, i)
	}
	if !d.enter() {
		return scan.Bad
	}
	n := 0
	i, c := scan.Next(s, i+1)
	for more := c != ']'; more; n++ {
		if n < pl.length {
			i = elem.decode(d, elem, p.plus(uintptr(n)*elem.size), i)
		} else {
			i = scan.Skip(d.text, i, d.depth)
		}
		if scan.Tight(d.text, i, ',') {
			i++
		} else if i, c = scan.Next(d.text, i); c == ',' {
			i, _ = scan.SkipSpace(d.text, i+1)
		} else {
			more = false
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
