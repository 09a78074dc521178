package arenajson

import (
	"reflect"
	"unicode/utf8"

	"github.com/quarry/quarry/arenajson/internal/fields"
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
	callsMethods bool // encoding/json may hand a part of its input to a user's method
	path         int  // about the length of the path to the value, as an error gives it
}

const (
	// errorBytes is about what encoding/json allocates for each value that does
	// not suit its type, although it reports only the first.
	errorBytes = 128
	// maxSteps is the most pointers and interfaces in a row that are followed.
	// Only a cycle has more.
	maxSteps = 100
)

func (e *estimate) value(pl *plan, p addr, i int) int {
	c := scan.At(e.text, i)
	for range maxSteps {
		if kind := pl.typ.Kind(); kind == reflect.Pointer && c != 'n' {
			pl, p = pl.elem, e.follow(p, 0, pl.elem)
		} else if kind == reflect.Interface && !p.isNil() && heldPointer(pl, p).IsValid() {
			held := heldPointer(pl, p)
			pl, p = planFor(held.Type()), addrOf(held)
		} else {
			break
		}
	}
	switch kind := pl.typ.Kind(); {
	case pl.hasMethod:
		e.callsMethods = true
		end := scan.Skip(e.text, i, 0)
		if c == '"' { // UnmarshalText gets it unquoted
			e.bytes += unquotedBytes(e.text[i:end])
		}
		return end
	case kind == reflect.Interface && pl.typ.NumMethod() == 0:
		return e.untyped(i, 0)
	case c == '[' && pl.elem != nil && (kind == reflect.Slice || kind == reflect.Array):
		return e.list(pl, p, i)
	case c == '{' && (kind == reflect.Map || pl.members != nil):
		return e.object(pl, p, i)
	}

	end := scan.Skip(e.text, i, 0)
	switch kind := pl.typ.Kind(); {
	case c == 'n':
	case kind == reflect.String && c == '"':
		e.bytes += unquotedBytes(e.text[i:end])
	case pl.typ == numberType, pl.typ == rawMessageType && pl.elem == nil:
		e.bytes += int64(end - i)
	case kind == reflect.Slice && c == '"' && pl.elem.typ.Kind() == reflect.Uint8:
		e.bytes += int64(end - i)
	case kind == reflect.Pointer: // to itself, for which encoding/json allocates without end
		e.bytes += e.limit + 1
	case pl.typ == timeType:
		e.bytes += zoneBytes
	case kind == reflect.Bool || reflect.Int <= kind && kind <= reflect.Float64:
		if c == '"' {
			i++ // the field may have the option "string"
		}
		if pl.decode(e.decoder, pl, addrTo(&e.number), i) < 0 {
			e.mismatch()
		}
	default:
		e.mismatch()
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

func (e *estimate) mismatch() {
	e.bytes += errorBytes
	if fields.OnV2 {
		e.bytes += int64(e.path)
	}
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
	e.path += 2
	i, more := scan.Open(e.text, i, ']')
	for n := 0; more; n++ {
		switch {
		case n < old.cap && !old.data.isNil():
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
	e.path -= 2
	return i
}

func (e *estimate) object(pl *plan, p addr, i int) int {
	if pl.members == nil {
		e.bytes += mapHeaderBytes + int64(pl.key.size+pl.elem.size)
		e.callsMethods = e.callsMethods || pl.key.hasMethod || pl.key.typ.Kind() == reflect.Pointer
	}
	i, more := scan.Open(e.text, i, '}')
	for n := 0; more; n++ {
		var key string
		key, i = e.readString(i)
		i = scan.Colon(e.text, i)
		e.path += len(key) + 1
		if pl.members != nil {
			i = e.member(pl, p, pl.members.lookup(key), i)
		} else {
			e.bytes += int64(len(key) + pl.mapCost.entry(n))
			i = e.value(pl.elem, addr{}, i)
		}
		e.path -= len(key) + 1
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
			p = e.follow(p, h.offset, h.to)
		}
		if !p.isNil() {
			p = p.plus(f.valueOffset)
		}
		return e.value(f.value, p, i)
	case !pl.members.complete:
		// The value may go anywhere in the struct, so assume the worst of each part.
		e.callsMethods = true
		return e.untyped(i, pl.members.largest)
	case e.DisallowUnknownFields:
		e.mismatch()
	}
	return scan.Skip(e.text, i, 0)
}

// untyped counts a value as if it went into an any, with extra bytes for each
// value in it, and for itself.
func (e *estimate) untyped(i int, extra int64) int {
	e.bytes += extra
	c := scan.At(e.text, i)
	if c != '[' && c != '{' {
		end := scan.Skip(e.text, i, 0)
		e.bytes += unquotedBytes(e.text[i:end]) + slotBytes
		return end
	}
	e.bytes += mapHeaderBytes
	closer := c + ('}' - '{')
	i, more := scan.Open(e.text, i, closer)
	for n := 0; more; n++ {
		if c == '{' {
			end := scan.SkipString(e.text, i)
			e.bytes += unquotedBytes(e.text[i:end]) + int64(anyMapCost.entry(n))
			i = scan.Colon(e.text, end)
		} else {
			e.bytes += slotBytes
		}
		i, more = scan.More(e.text, e.untyped(i, extra), closer)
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
