package arenajson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// Options adjusts decoding. The zero value decodes as [json.Unmarshal] does.
type Options struct {
	// UseNumber stores a number in an interface as a [json.Number] rather than
	// a float64, as [json.Decoder.UseNumber] does.
	UseNumber bool

	// DisallowUnknownFields makes it an error for an object to have a key that
	// matches no field of its struct, as [json.Decoder.DisallowUnknownFields] does.
	DisallowUnknownFields bool

	// ArenaStrings puts strings in the arena too. They then make no garbage,
	// but change when the arena is reused, so nothing may keep one: not a logger,
	// a cache, an error or a URL given to an HTTP client. Map keys and the
	// strings in interfaces stay stable.
	ArenaStrings bool

	_ struct{}
}

// Unmarshal decodes the JSON document data into the value that v points at,
// with the result and the error of [json.Unmarshal]. New pointers and slices
// lie in a, or on the heap if a is nil. Strings are stable, and
// nothing refers to data afterwards.
//
// Once a is reset, *v must be zeroed before it is used or decoded into again.
// A destination that points at memory which a has released is an error.
//
// At the arena's Limit the error matches [quarry.ErrLimit]. If *v was zero it is
// then zero again. Otherwise it may hold a part of the document.
func Unmarshal(a *arena.Arena, data []byte, v any) error {
	return Options{}.Unmarshal(a, data, v)
}

// UnmarshalRead reads r to its end, and decodes that as one document, as
// [Unmarshal] does. The bytes read count toward the arena's Limit, and reading
// stops there. An error from r is returned as it is, and leaves *v alone.
func UnmarshalRead(a *arena.Arena, r io.Reader, v any) error {
	return Options{}.UnmarshalRead(a, r, v)
}

// Unmarshal is like the function [Unmarshal], with the options o.
func (o Options) Unmarshal(a *arena.Arena, data []byte, v any) error {
	d, err := newDecoder(a, o)
	if err != nil {
		return err
	}
	err = d.unmarshal(data, v)
	d.release() // not deferred: after a panic the decoder is left to the GC
	return err
}

// UnmarshalRead is like the function [UnmarshalRead], with the options o.
func (o Options) UnmarshalRead(a *arena.Arena, r io.Reader, v any) error {
	d, err := newDecoder(a, o)
	if err != nil {
		return err
	}
	if err = d.read(r); d.refusal != nil {
		err = d.limitError()
	} else if err == nil {
		err = d.unmarshal(d.input, v)
	}
	d.release()
	return err
}

var errUntraced = errors.New("arenajson: cannot decode into an untraced arena: " +
	"the garbage collector would not see the strings and maps that the values refer to")

// unmarshal decodes data into the value that v points at.
func (d *decoder) unmarshal(data []byte, v any) error {
	t, p := reflect.TypeOf(v), dataOf(v)
	if p.isNil() || t != d.rootType {
		if p.isNil() || t.Kind() != reflect.Pointer {
			return json.Unmarshal(data, v) // which only makes the error
		}
		d.rootType, d.root = t, planFor(t)
	}
	d.setText(data)
	inArena := decodekit.Contains(d.arena, p.p)
	// A zero value on the heap needs no search. Only a checked arena knows of
	// released memory that it does not contain.
	wasZero := !inArena && !d.tracks && d.root.isZero(p)
	if !wasZero {
		if err := d.checkDestination(p); err != nil {
			return err
		}
		wasZero = d.root.isZero(p)
	}
	if d.store(data, p, wasZero); d.refusal != nil {
		d.failure = d.limitError()
	}
	if d.failure != nil { // store may have left these half done
		clear(d.values)
		clear(d.entries)
		d.stable.Flush(nil)
	}
	if wasZero && (d.refusal != nil || !d.isValid) {
		d.root.valueAt(p).SetZero()
	} else if !inArena && (d.taken > 0 || d.ArenaStrings) {
		decodekit.Wrote(d.arena, p.p, d.root.size)
	}
	return d.failure
}

// store decodes data, which is the text, into the destination at p. It leaves any
// error in d.failure or d.refusal.
func (d *decoder) store(data []byte, p addr, wasZero bool) {
	if d.limit > 0 {
		defer decodekit.Catch(&d.refusal)
	}
	defer d.catchInvalid(data)
	// Invalid JSON must leave the destination alone. One that is zero can be
	// put back, so only another needs the text checked first.
	if !wasZero || d.root.byFrom {
		d.requireValid()
	}
	if d.tracks {
		decodekit.EnterField(d.arena, "")
		defer decodekit.LeaveField(d.arena)
	}
	start, _ := scan.Next(d.text, 0)
	if d.root.byFrom { // without an envelope, which would add a level of nesting
		d.asks++
		d.failure = d.standard(d.stableBytes(d.text), d.root.pointerTo(p))
	} else if end, _ := scan.Next(d.text, d.root.decode(d, d.root, p, start)); end == len(d.text) {
		d.isValid = true
	} else if !d.valid() {
		return
	} else if !d.stopped {
		panic("arenajson: gave up on valid JSON; did the input change during the call?")
	}
	d.charge(d.owed)
	d.stable.Flush(d.arena)
}

func (d *decoder) limitError() error {
	return fmt.Errorf("arenajson: the document does not fit in the arena's Limit of %d bytes: %w", d.limit, quarry.ErrLimit)
}
