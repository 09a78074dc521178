package arenajson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// This file deals with errors in valid JSON. Like encoding/json, the decoder keeps
// the first one and goes on, unless an error is of a kind that stops it, and that
// one is then reported. The words of an error come from encoding/json, which is
// shown the offending value alone. Only its place in the document is added here.
// That takes a walk over the text, so it is done only for an error that is kept.

// textCopies is about how often a value or a path is copied on its way into an
// error. A byte of invalid UTF-8 becomes three.
const textCopies = 8

// wants reports whether an error would be kept.
func (d *decoder) wants(stops bool) bool { return stops || d.failure == nil }

// fail keeps err if it is wanted.
func (d *decoder) fail(err error, stops bool) {
	if d.wants(stops) {
		d.failure, d.stopped = err, stops
	}
}

// resume returns the index at which decoding goes on after a value that ends at end.
func (d *decoder) resume(end int) int {
	if d.stopped {
		return scan.Bad
	}
	return end
}

// mismatch is the decodeFunc for a value that changes nothing: null, or one that
// is sure to be an error for pl's type. p may be nil. If pl is nil, the caller
// only tries the value, and gets scan.Bad.
func mismatch(d *decoder, pl *plan, p addr, i int) int {
	if pl == nil {
		return scan.Bad
	} else if end := scan.Null(d.text, i); end >= 0 {
		return end
	} else if !d.wants(false) {
		return d.skip(i)
	} else if !d.valid() { // most syntax errors come here, and need no panic
		return scan.Bad
	}
	if p.isNil() {
		p = addrOf(reflect.New(pl.typ))
	}
	end := delegate(d, pl, p, i)
	if e, ok := d.failure.(*json.UnmarshalTypeError); ok && !fields.OnV2 { //nolint:errorlint // as encoding/json made it
		if pl.hiddenBy == anyStruct {
			e.Type = pl.typ
		} else if pl.byText {
			_, _, e.Type = d.fieldsTo(i)
		}
	}
	return end
}

// quotable returns the JSON value v without its elements, if it has any, and ends
// the call if an error that quotes the result would pass the Limit.
func (d *decoder) quotable(v string) string {
	if v[0] == '[' || v[0] == '{' {
		return v[:1] + v[len(v)-1:]
	}
	d.allowScratch(textCopies * int64(len(v)))
	return v
}

// numberErrorBytes is about the size of strconv's error, without its copy of the number.
const numberErrorBytes = 64

// floatMismatch is mismatch for a float. A number here was refused by strconv.
func floatMismatch(d *decoder, pl *plan, p addr, i int) int {
	if end := scan.SkipNumber(d.text, i); end >= 0 {
		d.charge(numberErrorBytes + int64(end-i))
	}
	return mismatch(d, pl, p, i)
}

// unknownField notes the error of DisallowUnknownFields.
func (d *decoder) unknownField(key string) {
	if d.wants(false) {
		d.allowScratch(textCopies * int64(len(key)))
		d.fail(fmt.Errorf("json: unknown field %q", key), false)
	}
}

var errCycle = errors.New("arenajson: the destination has a cycle of pointers or interfaces, with no value to decode into")

// cycle stops at a destination where encoding/json would never return.
func (d *decoder) cycle() int {
	d.fail(errCycle, true)
	return scan.Bad
}

// syntaxError returns the error for data, which is not valid JSON.
func (d *decoder) syntaxError(data []byte) error {
	if fields.OnV2 && d.limit > 0 { // v2 spells out the path to the error, and then drops it
		_, longest := stepsTo(d.text, len(d.text))
		d.allowScratch(textCopies * int64(longest))
	}
	return json.Unmarshal(data, new(struct{}))
}

// place gives e the path to the value at i, followed by inner. That is the path
// within the value, with a dot before each name.
func (d *decoder) place(e *json.UnmarshalTypeError, i int, inner string) {
	var path string
	if fields.OnV2 {
		path = d.keysTo(i)
	} else {
		path, e.Struct, _ = d.fieldsTo(i)
	}
	if path += inner; path == "" {
		e.Struct = ""
	}
	e.Field = strings.TrimPrefix(path, ".")
}

// escapeKey writes a key as a JSON Pointer does, and so as v2's paths do.
var escapeKey = strings.NewReplacer("~", "~0", "/", "~1").Replace

// keysTo returns v2's path to the value at i: each key and index, after a dot.
func (d *decoder) keysTo(i int) string {
	var path strings.Builder
	steps, _ := stepsTo(d.text, i)
	for _, s := range steps {
		if s.key > 0 {
			d.allowScratch(textCopies * int64(s.keyBytes))
			key, _ := d.readString(s.key)
			path.WriteString("." + escapeKey(key))
		} else if s.inArray {
			path.WriteString("." + strconv.Itoa(s.index))
		}
	}
	return path.String()
}

// fieldsTo returns the path that errors had before v2, for the value at i, which
// is being decoded: each struct field, after a dot. It also returns the name of
// the last struct, and the value's type before any pointer is followed.
func (d *decoder) fieldsTo(i int) (path, owner string, declared reflect.Type) {
	var names []byte
	pl, held, declared := d.root, d.held, d.rootType
	steps, _ := stepsTo(d.text, i)
	for _, s := range steps {
		for pl.kind == reflect.Pointer || pl.kind == reflect.Interface && len(held) > 0 {
			if pl = pl.elem; pl == nil {
				pl, held = held[0], held[1:]
			}
		}
		if pl.members != nil && s.key > 0 {
			key, _ := d.readString(s.key)
			f := pl.members.lookup(key)
			for _, sf := range f.Path[:len(f.Path)-1] {
				names = append(append(names, '.'), sf.Name...)
			}
			names, owner, pl = append(append(names, '.'), f.Name...), pl.typ.Name(), f.value
		} else if pl = pl.elem; pl == nil {
			break
		}
		declared = pl.typ
	}
	return string(names), owner, declared
}

// A step is an array or object that is open, and the element that it has reached.
type step struct {
	inArray  bool
	index    int
	key      int // where the element's key starts, or 0
	keyBytes int // the length of all keys up to this one
}

// stepsTo returns the arrays and objects that are open at s[end], and the most
// keyBytes on the way there. It means little beyond a syntax error, but is safe.
func stepsTo(s string, end int) (open []step, longest int) {
	open = []step{{inArray: true}} // stands for the outside of the document
	for i := 0; i < end && len(open) <= scan.MaxDepth+1; i++ {
		switch top := &open[len(open)-1]; s[i] {
		case '[', '{':
			open = append(open, step{inArray: s[i] == '[', keyBytes: top.keyBytes})
		case ']', '}':
			open = open[:max(len(open)-1, 1)]
		case ',':
			top.index++
			top.key = 0
		case '"':
			next := scan.SkipString(s, i)
			if next < 0 {
				return open[1:], longest
			}
			if !top.inArray && top.key == 0 {
				top.key, top.keyBytes = i, open[len(open)-2].keyBytes+next-i
				longest = max(longest, top.keyBytes)
			}
			i = next - 1
		}
	}
	return open[1:], longest
}
