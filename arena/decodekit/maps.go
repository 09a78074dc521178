package decodekit

import "reflect"

// A MapCost estimates the heap memory of one type of builtin map, for
// [github.com/quarry/quarry/arena.Arena.Charge]. It errs on the high side.
type MapCost struct {
	slot     int // the bytes of a key, a value and a control byte in the table
	indirect int // those of a key or value that is too large to lie there
}

// These follow the runtime's maps.
const (
	mapHeader  = 48
	groupSlots = 8   // a map starts with room for so many entries
	maxInSlot  = 128 // the size of the largest key or value that a slot holds

	// Past the first group a table doubles when it is seven eighths full, and the
	// heap rounds its size up.
	slotsPerEntry = 3
)

// MapCostOf returns the MapCost of the map type t.
func MapCostOf(t reflect.Type) (c MapCost) {
	align := 1
	for _, part := range []reflect.Type{t.Key(), t.Elem()} {
		if part.Size() > maxInSlot {
			c.indirect += int(part.Size() + part.Size()/8) // with the heap's rounding
			part = reflect.TypeFor[*byte]()
		}
		c.slot += max(int(part.Size()), 1) // an empty last field is padded
		align = max(align, part.Align())
	}
	c.slot = (c.slot+align-1)/align*align + 1
	return c
}

// Make returns the cost of a map that is made with room for n entries, and then
// given them. Make(0) is that of an empty map.
func (c MapCost) Make(n int) int64 {
	size := mapHeader + int64(n)*int64(c.indirect)
	switch {
	case n == 0:
		return size
	case n <= groupSlots:
		return size + int64(c.group())
	}
	return size + mapHeader + int64(n)*int64(slotsPerEntry*c.slot)
}

// Add returns the cost of adding an entry to a map that has n, and was made empty.
func (c MapCost) Add(n int) int {
	switch {
	case n == 0:
		return c.indirect + c.group()
	case n < groupSlots:
		return c.indirect
	case n == groupSlots:
		return c.indirect + mapHeader + 2*c.group()
	}
	return c.indirect + slotsPerEntry*c.slot
}

// group returns the size of a group of slots, with one more for the heap's rounding.
func (c MapCost) group() int { return (groupSlots + 1) * c.slot }
