package arenajson

import (
	"math"
	"reflect"
	"unicode/utf8"

	"github.com/quarry/quarry/arenajson/internal/scan"
)

// An estimate adds up the heap memory that encoding/json will take for a part
// of a valid text, so that the arena can be charged, or refuse, before it runs.
// Without that, a type error at the start of a document would lift the Limit.
//
// It walks the text and the plans together, and stores nothing. Its methods take
// the address of the Go value, or nil for one that is yet to be made, because an
// interface in the destination may hold a pointer to any type. They return the
// index after the JSON value.
type estimate struct {
	*decoder
	bytes        int64
	callsMethods bool  // encoding/json may hand a part of its input to a user's method
	path         int64 // about the length of the path to the value, as an error gives it

	// kept holds the values of the destination that the text has cut short so
	// far, by null or a short array, and how many old elements each still has.
	// What a pointer or an interface points at counts as one element.
	kept map[place]int
}

// A place is a value in the destination. A struct and its first field differ by plan.
type place struct {
	pl *plan
	p  addr
}

const (
	// placeBytes is about what an entry of estimate.kept takes.
	placeBytes = 64
	// maxSteps is the most pointers and interfaces in a row that are followed.
	// Only a cycle has more.
	maxSteps = 100
)

// stopAtLimit ends the call as soon as the sum alone passes the Limit. The rest
// of the walk would take time, and finding an error can allocate.
func (e *estimate) stopAtLimit() { e.allowScratch(e.bytes) }

// cutShort notes that the value at p loses its old elements from the nth on.
// A duplicate key then makes encoding/json allocate them again.
func (e *estimate) cutShort(pl *plan, p addr, n int) {
	if p.isNil() || !e.keeps(pl, p, n) {
		return
	}
	if e.kept == nil {
		e.kept = map[place]int{}
	}
	e.kept[place{pl, p}] = n
	e.allowScratch(int64(len(e.kept)) * placeBytes)
}

// keeps reports whether the value at p still has its nth old element.
func (e *estimate) keeps(pl *plan, p addr, n int) bool {
	if p.isNil() {
		return false
	}
	count, isCut := e.kept[place{pl, p}]
	return !isCut || n < count
}

// target follows the pointers and interfaces from p to where the JSON value goes.
func (e *estimate) target(pl *plan, p addr, isNull bool) (*plan, addr) {
	for range maxSteps {
		kind := pl.typ.Kind()
		if kind != reflect.Pointer && kind != reflect.Interface && kind != reflect.Slice {
			break
		}
		if !e.keeps(pl, p, 0) || pl.isZero(p) {
			p = addr{}
		}
		var held reflect.Value
		if kind == reflect.Interface && !p.isNil() {
			held = heldPointer(pl, p)
		}
		switch {
		case held.IsValid() && (!isNull || held.Elem().Kind() == reflect.Pointer):
			pl, p = planFor(held.Type()), addrOf(held)
		case isNull:
			e.cutShort(pl, p, 0)
			return pl, p
		case kind == reflect.Pointer:
			pl, p = pl.elem, e.follow(p, 0, pl.elem)
		default:
			return pl, p
		}
	}
	return pl, p
}

func (e *estimate) value(pl *plan, p addr, i int) int {
	e.stopAtLimit()
	c := scan.At(e.text, i)
	pl, p = e.target(pl, p, c == 'n')
	kind := pl.typ.Kind()
	switch {
	case kind == reflect.Interface && pl.typ.NumMethod() == 0:
		return e.untyped(i, nil)
	case c == '[' && pl.elem != nil && (kind == reflect.Slice || kind == reflect.Array):
		return e.list(pl, p, i)
	case c == '{' && (pl.key != nil || pl.members != nil):
		return e.object(pl, p, i)
	}

	end := scan.Skip(e.text, i, 0)
	token := e.text[i:end]
	e.callsMethods = e.callsMethods || pl.method != noMethod
	switch {
	case c == 'n':
	case kind == reflect.Pointer: // to itself, for which encoding/json allocates without end
		e.allowScratch(math.MaxInt64)
	case !e.suits(pl, i, end):
		e.mismatch(token)
	case pl.typ == timeType:
		e.bytes += zoneBytes
	case c == '"':
		e.bytes += unquotedBytes(token)
	case pl.typ == numberType, pl.typ == rawMessageType:
		e.bytes += int64(len(token))
	}
	return end
}

// unquotedBytes returns the most bytes that a token's value can take. Each byte
// of invalid UTF-8 becomes a replacement character.
func unquotedBytes(token string) int64 {
	if utf8.ValidString(token) {
		return int64(len(token))
	}
	return int64(len(token)) * int64(utf8.RuneLen(utf8.RuneError))
}

// follow returns the pointer at offset from p, and counts its target if it is nil.
func (e *estimate) follow(p addr, offset uintptr, target *plan) addr {
	if !p.isNil() {
		p = *as[addr](p.plus(offset))
	}
	if p.isNil() {
		e.bytes += int64(target.size)
	}
	return p
}

func (e *estimate) list(pl *plan, p addr, i int) int {
	isSlice := pl.typ.Kind() == reflect.Slice
	old := sliceHeader{data: p, cap: pl.length}
	if isSlice {
		if old = (sliceHeader{}); !p.isNil() {
			old = *as[sliceHeader](p)
		}
	}
	e.path += indexBytes
	n := 0
	i, more := scan.Open(e.text, i, ']')
	for ; more; n++ {
		switch {
		case n < old.cap && e.keeps(pl, p, n):
			i = e.value(pl.elem, old.data.plus(uintptr(n)*pl.elem.size), i)
		case isSlice:
			e.bytes += int64(pl.elem.size)
			fallthrough
		case n < old.cap:
			i = e.value(pl.elem, addr{}, i)
		default:
			i = scan.Skip(e.text, i, 0)
		}
		i, more = scan.More(e.text, i, ']')
	}
	e.path -= indexBytes
	// An array zeroes the elements that are not given. A slice keeps them past
	// its length, unless it becomes empty.
	if n < old.cap && (!isSlice || n == 0) {
		e.cutShort(pl, p, n)
	}
	return i
}

func (e *estimate) object(pl *plan, p addr, i int) int {
	if pl.members == nil {
		e.bytes += mapHeaderBytes + int64(pl.key.size+pl.elem.size)
		e.callsMethods = e.callsMethods || pl.key.method != noMethod || pl.key.typ.Kind() == reflect.Pointer
	} else if !pl.members.complete {
		e.mismatch("") // v2 may refuse the struct's tags
	}
	i, more := scan.Open(e.text, i, '}')
	for n := 0; more; n++ {
		key, end := e.readString(i)
		token, step := e.text[i:end], int64(len(key))+1
		e.path += step
		if pl.members != nil {
			f := pl.members.lookup(key)
			if f == nil || token[1:len(token)-1] != f.name {
				e.bytes += 2 * step // the key is unquoted, and then folded
			}
			i = e.member(pl, p, f, scan.Colon(e.text, end))
		} else {
			if !e.suitsKey(pl.key, i, end) {
				e.mismatch(token)
			}
			e.bytes += step + int64(pl.mapCost.entry(n))
			i = e.value(pl.elem, addr{}, scan.Colon(e.text, end))
		}
		e.path -= step
		i, more = scan.More(e.text, i, '}')
	}
	return i
}

// member counts the value of one member of the struct at p. Its field f may be nil.
func (e *estimate) member(pl *plan, p addr, f *field, i int) int {
	switch {
	case f != nil:
		for _, h := range f.hops {
			// An embedded struct is made once, but is counted for each of its fields.
			if p = e.follow(p, h.offset, h.to); p.isNil() && !h.settable {
				e.mismatch("")
			}
		}
		if !p.isNil() {
			p = p.plus(f.valueOffset)
		}
		if f.quoted {
			return e.quoted(f.value, p, i)
		}
		return e.value(f.value, p, i)
	case !pl.members.complete:
		e.callsMethods = true
		return e.untyped(i, pl.members)
	case e.DisallowUnknownFields:
		e.mismatch("")
	}
	return scan.Skip(e.text, i, 0)
}

// quoted is value for a field that has the option "string". All but null and a
// plain number or boolean in quotes is counted as an error too.
func (e *estimate) quoted(pl *plan, p addr, i int) int {
	c, end := scan.At(e.text, i), scan.Skip(e.text, i, 0)
	if scalar, _ := e.target(pl, addr{}, false); c == '"' && e.parses(scalar, i+1, end-1) {
		return end
	}
	if c != 'n' {
		e.mismatch(e.text[i:end])
	}
	return e.value(pl, p, i)
}

// untyped counts a value that goes into an any. If within is not nil, the value
// may go anywhere in that struct instead, so each part of it is also counted as
// the struct's largest part, and as an error.
func (e *estimate) untyped(i int, within *members) int {
	e.stopAtLimit()
	if within != nil {
		e.bytes += within.largest
	}
	c := scan.At(e.text, i)
	if c != '[' && c != '{' {
		end := scan.Skip(e.text, i, 0)
		e.bytes += unquotedBytes(e.text[i:end]) + slotBytes
		if within != nil || (c == '-' || c-'0' <= 9) && !e.UseNumber && !e.parses(floatPlan, i, end) {
			e.mismatch(e.text[i:end])
		}
		return end
	}
	if e.bytes += mapHeaderBytes; within != nil {
		e.mismatch("")
	}
	closer := c + ('}' - '{')
	i, more := scan.Open(e.text, i, closer)
	for n := 0; more; n++ {
		step := int64(indexBytes)
		if c == '{' {
			end := scan.SkipString(e.text, i)
			step = unquotedBytes(e.text[i:end])
			e.bytes += step + int64(anyMapCost.entry(n))
			i = scan.Colon(e.text, end)
		} else {
			e.bytes += slotBytes
		}
		e.path += step
		i, more = scan.More(e.text, e.untyped(i, within), closer)
		e.path -= step
	}
	return i
}

// largestPart returns the most bytes that one JSON value can make encoding/json
// allocate at once, anywhere inside a value of type t.
func largestPart(t reflect.Type, seen map[reflect.Type]bool) (size int64) {
	if seen[t] {
		return 0
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		for sf := range t.Fields() {
			if sf.IsExported() || sf.Anonymous {
				size = max(size, largestPart(sf.Type, seen))
			}
		}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		size = int64(t.Elem().Size())
		fallthrough
	case reflect.Array:
		size = max(size, largestPart(t.Elem(), seen))
	}
	return size
}
