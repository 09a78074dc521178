package arenajson

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// This file calls the methods of users' types. They run only once the whole text
// is known to be valid, and get their own bytes on the heap, which they may keep.

func callUnmarshalJSON(d *decoder, pl *plan, p addr, i int) int {
	d.requireValid()
	end := d.skip(i)
	if err := pl.pointerTo(p).(json.Unmarshaler).UnmarshalJSON(d.stableBytes(d.text[i:end])); err != nil {
		d.methodFailed(err, &failingJSON{err}, i)
	}
	return d.resume(end)
}

func callUnmarshalText(d *decoder, pl *plan, p addr, i int) int {
	if c := scan.At(d.text, i); c != '"' {
		if c == 'n' && !fields.OnV2 && (pl.kind == reflect.Slice || pl.kind == reflect.Map) {
			pl.valueAt(p).SetZero()
		}
		return mismatch(d, pl, p, i)
	}
	end, _ := d.unmarshalText(pl, p, i)
	return end
}

// unmarshalText gives the string at i to the method of the value at p.
func (d *decoder) unmarshalText(pl *plan, p addr, i int) (next int, ok bool) {
	d.requireValid()
	text, end := d.readString(i)
	err := pl.pointerTo(p).(encoding.TextUnmarshaler).UnmarshalText(d.stableBytes(text))
	if err != nil {
		d.methodFailed(err, &failingText{err}, i)
	}
	return d.resume(end), err == nil
}

// These types fail with a given error, to show what encoding/json makes of it.
type (
	failingJSON struct{ err error }
	failingText struct{ err error }
)

func (f *failingJSON) UnmarshalJSON([]byte) error { return f.err }
func (f *failingText) UnmarshalText([]byte) error { return f.err }

// methodFailed notes the error of the method for the value at i. again is a
// value whose method fails in the same way.
//
//nolint:errorlint // encoding/json does not unwrap either
func (d *decoder) methodFailed(err error, again any, i int) {
	stops := !fields.OnV2 || reflect.TypeOf(err).String() == "*jsontext.SyntacticError"
	if !d.wants(stops) {
		return
	}
	e, isTypeError := err.(*json.UnmarshalTypeError)
	if fields.OnV2 { // which rewords its own kinds of error
		err = json.Unmarshal([]byte(`""`), again)
		if e, ok := err.(*json.UnmarshalTypeError); ok && !isTypeError && e.Struct != "" {
			e.Struct = d.root.typ.Name()
		}
	} else if isTypeError {
		if path, owner, _ := d.fieldsTo(i); path != "" {
			if e.Field != "" {
				path += "." + e.Field
			}
			e.Struct, e.Field = owner, path[1:]
		}
	}
	d.fail(err, stops)
}
