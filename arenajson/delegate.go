package arenajson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// This file has encoding/json decode single values: those that need a rare
// feature, and the first one that is an error. It may call users' methods, so it
// runs only once the whole text is known to be valid, and gets a copy of the bytes.

// An arenajsonEnvelope is what encoding/json decodes a value into. Its name and
// its key mark the errors whose path and offset count from the envelope.
type arenajsonEnvelope struct {
	Target any  `json:"arenajson"` // a pointer
	Done   bool // is left false by an error that stops decoding
}

const (
	envelopeKey  = "arenajson"
	envelopeHead = `{"` + envelopeKey + `":`
	envelopeTail = `,"Done":true}`

	// askBytes is about what a call of encoding/json allocates, with an error.
	askBytes = 512
)

// ask has encoding/json decode before+value+after through the pointer target, and
// notes the error. value stands for d.text[i:end]. before is empty, a bracket, or
// a brace that a key and a colon may follow. ask returns where decoding goes on.
func (d *decoder) ask(target any, i, end int, before, value, after string) int {
	d.requireValid()
	d.noteAsk(i)
	d.charge(askBytes + int64(len(value)))
	envelope := arenajsonEnvelope{Target: target}
	err := d.standard(slices.Concat([]byte(envelopeHead), bytesOf(before), bytesOf(value), bytesOf(after), []byte(envelopeTail)), &envelope)
	_, isSyntax := err.(*json.SyntaxError) //nolint:errorlint // a method's, and the only kind that stops v2
	stops := !envelope.Done && (isSyntax || !fields.OnV2)
	if err == nil {
		return end
	} else if !d.wants(stops) {
		d.charge(int64(len(value))) // the error may have quoted it
		return end
	}
	if e, ok := err.(*json.UnmarshalTypeError); ok { //nolint:errorlint // encoding/json does not unwrap either
		if e.Struct == reflect.TypeOf(envelope).Name() { // a method that goes on decoding may have named another root
			e.Struct = d.root.typ.Name()
		}
		if inner, ok := strings.CutPrefix(e.Field, envelopeKey); ok {
			at := i
			if before == "[" {
				at, inner = d.elementOf(i, inner)
			} else if name, ok := strings.CutPrefix(before, `{"`); ok {
				inner = strings.TrimPrefix(inner, "."+escapeKey(strings.TrimSuffix(name, `":`)))
			}
			if d.place(e, at, inner); !stops { // an error that stops is a method's, with an offset of its own
				e.Offset += int64(i - len(envelopeHead) - len(before))
			}
		}
	}
	d.fail(err, stops)
	return d.resume(end)
}

// delegate is the decodeFunc that has encoding/json decode one value, which may be an error.
func delegate(d *decoder, pl *plan, p addr, i int) int {
	d.requireValid()
	end := d.skip(i)
	value := d.text[i:end]
	switch {
	case pl.byFrom && value != "null": // only encoding/json can make that method's argument
		return d.ask(pl.pointerTo(p), i, end, "", value, "")
	case pl.asField != nil: // for the field's options, or since null would clear the envelope
		if pl.field != nil && (pl.elem == nil || pl.elem.kind != reflect.String) {
			d.quotable(value) // for its check of the Limit
		}
		return d.ask(rebox(pl.asField(), p), i, end, envelopeHead, value, "}")
	case pl.hiddenBy != nil:
		return d.ask(rebox(reflect.Zero(pl.hiddenBy).Interface(), p), i, end, "", d.quotable(value), "")
	}
	return d.ask(pl.pointerTo(p), i, end, "", d.quotable(value), "") // a time, a Number or a mismatch has no use for elements
}

// fieldSample returns a function that returns a nil pointer to a struct whose one
// field has the type t and the given options. reflect never frees a type, so the
// struct is made only once it is needed.
func fieldSample(t reflect.Type, options string) func() any {
	return sync.OnceValue(func() any {
		field := reflect.StructField{Name: "Value", Type: t, Tag: reflect.StructTag(`json:"` + envelopeKey + options + `"`)}
		return reflect.Zero(reflect.PointerTo(reflect.StructOf([]reflect.StructField{field}))).Interface()
	})
}

// delegateMembers has encoding/json decode, into the struct at p, the member whose
// key starts at start and whose value at i, and those after it that have no field.
func (d *decoder) delegateMembers(pl *plan, p addr, start, i int) int {
	d.requireValid()
	end := d.skip(i)
	for next, more := scan.More(d.text, end, '}'); more; next, more = scan.More(d.text, end, '}') {
		key, keyEnd := d.readString(next)
		if pl.members.lookup(key) != nil {
			break
		}
		end = d.skip(scan.Colon(d.text, keyEnd))
	}
	return d.ask(pl.pointerTo(p), start, end, "{", d.text[start:end], "}")
}

// standard decodes data, which is valid, with encoding/json.
func (d *decoder) standard(data []byte, v any) error {
	if !d.UseNumber && !d.DisallowUnknownFields {
		return json.Unmarshal(data, v)
	}
	d.charge(int64(len(data))) // a Decoder copies its input
	dec := json.NewDecoder(bytes.NewReader(data))
	if d.UseNumber {
		dec.UseNumber()
	}
	if d.DisallowUnknownFields {
		dec.DisallowUnknownFields()
	}
	return dec.Decode(v)
}
