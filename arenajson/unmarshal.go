package arenajson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arena"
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
	// a cache, an error or a URL given to an HTTP client. Map keys stay stable.
	ArenaStrings bool

	_ struct{}
}

// Unmarshal decodes the JSON document data into the value that v points at,
// with the result and the error of [json.Unmarshal]. New pointers, slices and
// interface values lie in a, or on the heap if a is nil. Strings are stable, and
// nothing refers to data afterwards.
//
// Once a is reset, *v must be zeroed before it is used or decoded into again.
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
	if err = d.try(func() error { return d.read(r) }); err == nil {
		err = d.unmarshal(d.input, v)
	}
	d.release()
	return err
}

var errUntraced = errors.New("arenajson: cannot decode into an untraced arena: " +
	"the garbage collector would not see the strings and maps that the values refer to")

func (d *decoder) unmarshal(data []byte, v any) error {
	dst := reflect.ValueOf(v)
	if dst.Kind() != reflect.Pointer || dst.IsNil() {
		return json.Unmarshal(data, v) // which only makes the error
	}
	if d.checked {
		if err := findStale(d.arena, dst); err != nil {
			return err
		}
	}
	if t := dst.Type(); t != d.rootType {
		d.rootType, d.root = t, planFor(t)
	}
	d.setText(data)
	pl, p := d.root, addrOf(dst)

	// Invalid JSON must leave the destination alone. One that is zero can be
	// put back, so only another needs the text checked first.
	wasZero := pl.isZero(p)
	err := d.try(func() error {
		start, _ := scan.Next(d.text, 0)
		if wasZero || d.valid() {
			if end, _ := scan.Next(d.text, pl.decode(d, pl, p, start)); end == len(d.text) {
				d.chargeStrings()
				return nil
			}
		}
		if wasZero {
			dst.Elem().SetZero()
		}
		return d.replay(data, v, p, start)
	})
	if d.refused && wasZero {
		dst.Elem().SetZero()
	}
	return err
}

// try calls f, and turns the arena's panic at its Limit into an error.
func (d *decoder) try(f func() error) error {
	if d.limit == 0 {
		return f()
	}
	var err error
	if d.refused = arena.Try(func() error { err = f(); return nil }) != nil; d.refused {
		return fmt.Errorf("arenajson: the document does not fit in the arena's Limit of %d bytes: %w", d.limit, quarry.ErrLimit)
	}
	return err
}
