package arenajson

import (
	"reflect"
	"time"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// scalarDecoder returns the function for t's kind, or nil if that is not a
// boolean, a real number or a string.
func scalarDecoder(t reflect.Type) decodeFunc {
	switch t.Kind() {
	case reflect.Bool:
		return decodeBool
	case reflect.String:
		return decodeString
	case reflect.Float32:
		return decodeFloat32
	case reflect.Float64:
		return decodeFloat64
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return map[int]decodeFunc{8: decodeInt[int8], 16: decodeInt[int16], 32: decodeInt[int32], 64: decodeInt64}[t.Bits()]
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return map[int]decodeFunc{8: decodeUint[uint8], 16: decodeUint[uint16], 32: decodeUint[uint32], 64: decodeUint64}[t.Bits()]
	}
	return nil
}

func decodeBool(d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Bool(d.text, i)
	if next < 0 {
		return mismatch(d, pl, p, i)
	}
	*as[bool](p) = v
	return next
}

// decodeInt64 saves the commonest numbers the two calls that decodeInt adds.
func decodeInt64(d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Uint(d.text, i)
	if next < 0 || int64(v) < 0 {
		return decodeInt[int64](d, pl, p, i)
	}
	*as[int64](p) = int64(v)
	return next
}

func decodeUint64(d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Uint(d.text, i)
	if next < 0 {
		return mismatch(d, pl, p, i)
	}
	*as[uint64](p) = v
	return next
}

func decodeInt[T int8 | int16 | int32 | int64](d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Int(d.text, i)
	if next < 0 || int64(T(v)) != v {
		return mismatch(d, pl, p, i)
	}
	*as[T](p) = T(v)
	return next
}

func decodeUint[T uint8 | uint16 | uint32](d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Uint(d.text, i)
	if next < 0 || uint64(T(v)) != v {
		return mismatch(d, pl, p, i)
	}
	*as[T](p) = T(v)
	return next
}

func decodeFloat64(d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Float(d.text, i)
	if next < 0 {
		return floatMismatch(d, pl, p, i)
	}
	*as[float64](p) = v
	return next
}

func decodeFloat32(d *decoder, pl *plan, p addr, i int) int {
	v, next := scan.Float32(d.text, i)
	if next < 0 {
		return floatMismatch(d, pl, p, i)
	}
	*as[float32](p) = v
	return next
}

// decodeNumber decodes a json.Number, which may be written in quotes.
func decodeNumber(d *decoder, pl *plan, p addr, i int) int {
	s := d.text
	if scan.At(s, i) == '"' {
		end := scan.SkipNumber(s, i+1)
		if scan.At(s, end) != '"' {
			return delegate(d, pl, p, i)
		}
		*as[string](p) = d.keep(s[i+1 : end])
		return end + 1
	}
	end := scan.SkipNumber(s, i)
	if end < 0 {
		return mismatch(d, pl, p, i)
	}
	*as[string](p) = d.keep(s[i:end])
	return end
}

// zoneBytes is about what time.FixedZone allocates. It shares the zones of the
// whole hours that are in use on Earth.
const zoneBytes = 192

func decodeTime(d *decoder, pl *plan, p addr, i int) int {
	t, offset, utc, next := scan.Time(d.text, i)
	switch {
	case next < 0 && scan.At(d.text, i) == 'n':
		return scan.Null(d.text, i)
	case next < 0:
		return unusualTime(d, pl, p, i)
	case utc:
		t = t.UTC()
	default:
		// As in time.Parse, the local zone is used if it has this offset.
		if _, local := t.Zone(); local != offset {
			if offset%3600 != 0 || offset < -12*3600 || offset > 14*3600 {
				d.arena.Charge(zoneBytes)
			}
			t = t.In(time.FixedZone("", offset))
		}
	}
	*as[time.Time](p) = t
	return next
}

// unusualTime decodes a value that scan.Time does not take. v2 goes on after a bad
// time, so encoding/json is asked about the first error alone.
func unusualTime(d *decoder, pl *plan, p addr, i int) int {
	if !fields.OnV2 {
		return delegate(d, pl, p, i)
	}
	if text, next := d.readString(i); next >= 0 {
		d.allowScratch(textCopies * int64(len(text)))
		d.charge(zoneBytes + 2*int64(len(text))) // a zone, or an error that quotes the text
		var t time.Time
		if t.UnmarshalText(bytesOf(text)) == nil {
			*as[time.Time](p) = t
			return next
		}
	}
	return mismatch(d, pl, p, i)
}
