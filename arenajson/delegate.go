package arenajson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/quarry/quarry/arenajson/internal/scan"
)

// This file holds every call of code that is not ours: the methods of users'
// types, and encoding/json, which may call them too. Such code runs only once
// the whole text is known to be valid. It gets its own copy of the bytes, on the
// heap, since it may keep them.

// heapCopy returns a copy of s on the heap, and charges for it.
func (d *decoder) heapCopy(s string) []byte {
	d.arena.Charge(len(s))
	return []byte(s)
}

// failed notes err, and reports whether it is an error.
func (d *decoder) failed(err error) bool {
	d.failure = err
	return err != nil
}

func callUnmarshalJSON(d *decoder, pl *plan, p addr, i int) int {
	end := scan.Skip(d.text, i, d.depth)
	if end < 0 || !d.valid() || d.failed(pl.pointerTo(p).(json.Unmarshaler).UnmarshalJSON(d.heapCopy(d.text[i:end]))) {
		return scan.Bad
	}
	return end
}

func callUnmarshalText(d *decoder, pl *plan, p addr, i int) int {
	if scan.At(d.text, i) != '"' {
		if kind := pl.typ.Kind(); kind == reflect.Slice || kind == reflect.Map {
			return delegate(d, pl, p, i) // releases of Go disagree about null
		}
		return scan.Null(d.text, i)
	}
	text, end := d.readString(i)
	if end < 0 || !d.unmarshalText(pl, p, text) {
		return scan.Bad
	}
	return end
}

func (d *decoder) unmarshalText(pl *plan, p addr, text string) (ok bool) {
	return d.valid() && !d.failed(pl.pointerTo(p).(encoding.TextUnmarshaler).UnmarshalText(d.heapCopy(text)))
}

// delegate has encoding/json decode one value.
func delegate(d *decoder, pl *plan, p addr, i int) int {
	end := scan.Skip(d.text, i, d.depth)
	if end < 0 || !d.valid() {
		return scan.Bad
	}
	d.delegated = true
	e := estimate{decoder: d}
	e.value(pl, p, i)
	d.charge(e.bytes)
	if d.failed(d.standard(d.heapCopy(d.text[i:end]), pl.pointerTo(p))) {
		return scan.Bad
	}
	return end
}

// delegateField has encoding/json decode one field of the struct at p.
func delegateField(d *decoder, pl *plan, p addr, i int) int {
	return d.delegateMember(pl.field.owner, p, pl.field, pl.field.label, i)
}

// delegateMember has encoding/json decode into the struct at p an object with
// one member: label, which is a key and a colon, and the value at i. The member's
// field is f, or nil if that is not known.
func (d *decoder) delegateMember(pl *plan, p addr, f *field, label string, i int) int {
	end := scan.Skip(d.text, i, d.depth)
	if end < 0 || !d.valid() || pl.members.hidesMethods {
		return scan.Bad
	}
	d.delegated = true
	e := estimate{decoder: d}
	e.member(pl, p, f, i)
	d.charge(e.bytes)
	size := len(label) + end - i + len("{}")
	d.arena.Charge(size)
	object := append(append(append(append(make([]byte, 0, size), '{'), label...), d.text[i:end]...), '}')
	if d.failed(d.standard(object, pl.pointerTo(p))) {
		return scan.Bad
	}
	return end
}

// replay has encoding/json decode all of data, after the decoder has given up
// on it. So the error and the partial result are those of the running Go. The
// destination v points at p, and the document's value starts at i.
func (d *decoder) replay(data []byte, v any, p addr, i int) error {
	d.replayed = true
	if !d.valid() {
		if d.limit > 0 {
			d.allowScratch(syntaxErrorBytes(d.text))
		}
		return json.Unmarshal(data, v) // which only makes the error
	}
	d.chargeStrings()
	e := estimate{decoder: d}
	e.value(d.root, p, i)
	d.charge(e.bytes)
	if e.callsMethods {
		data = d.heapCopy(view(data))
	}
	if err := d.standard(data, v); err != nil {
		return err
	}
	return d.failure // a method that failed once need not fail again
}

// standard decodes data, which is valid, with encoding/json.
func (d *decoder) standard(data []byte, v any) error {
	if !d.UseNumber && !d.DisallowUnknownFields {
		return json.Unmarshal(data, v)
	}
	d.allowScratch(int64(len(data))) // a Decoder copies its input
	dec := json.NewDecoder(bytes.NewReader(data))
	if d.UseNumber {
		dec.UseNumber()
	}
	if d.DisallowUnknownFields {
		dec.DisallowUnknownFields()
	}
	return dec.Decode(v)
}
