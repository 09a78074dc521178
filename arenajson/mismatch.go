package arenajson

import (
	"reflect"
	"strings"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// This file is the part of an estimate that counts errors. encoding/json makes
// one for each value that does not suit its type, although it reports only the
// first. An error may quote its value, and on v2 it spells out the path there,
// so a small document can make a great deal of garbage that way.

const (
	errorBytes = 128 // about the size of an error, without its texts
	textCopies = 4   // about how often a value or a path is copied on its way into an error
	indexBytes = 3   // about what an array's index adds to a path
)

// mismatch counts the error for a JSON value that does not suit its type.
func (e *estimate) mismatch(value string) {
	e.bytes += errorBytes
	if c := scan.At(value, 0); c != '[' && c != '{' {
		e.bytes += textCopies * unquotedBytes(value)
	}
	if fields.OnV2 {
		e.bytes += textCopies * e.path
	}
}

// suits reports whether encoding/json is sure to accept text[i:end] for pl, or
// to pass it to a method. It is not for null, nor for an array or an object that
// is decoded part by part. A wrong no costs only an estimate that is too high.
func (e *estimate) suits(pl *plan, i, end int) bool {
	isString := e.text[i] == '"'
	switch kind := pl.typ.Kind(); {
	case pl.method == textMethod:
		return isString
	case pl.method == jsonMethod, pl.typ == rawMessageType:
		return true
	case pl.typ == timeType:
		_, _, _, next := scan.Time(e.text, i)
		return next == end
	case pl.typ == numberType && isString:
		return scan.SkipNumber(e.text, i+1) == end-1
	case pl.typ == numberType:
		return scan.SkipNumber(e.text, i) == end
	case kind == reflect.String:
		return isString
	case kind == reflect.Slice && isString && pl.elem.typ.Kind() == reflect.Uint8:
		text, _ := e.readString(i)
		return isBase64(text)
	}
	return e.parses(pl, i, end)
}

// suitsKey is suits for the key of a map, which is always in quotes.
func (e *estimate) suitsKey(pl *plan, i, end int) bool {
	kind := pl.typ.Kind()
	return pl.method != noMethod || kind == reflect.String || kind != reflect.Bool && e.parses(pl, i+1, end-1)
}

// floatPlan stands for the float64 that a number becomes in an any.
var floatPlan = &plan{decode: decodeFloat64, typ: reflect.TypeFor[float64]()}

// parses reports whether pl is for a plain boolean or number, and text[i:end] is one that fits.
func (e *estimate) parses(pl *plan, i, end int) bool {
	if kind := pl.typ.Kind(); pl.method != noMethod || kind < reflect.Bool || kind > reflect.Float64 {
		return false
	}
	if c := e.text[i]; c == '-' || c-'0' <= 9 {
		e.allowScratch(int64(end - i)) // strconv copies a number that it refuses
	}
	return pl.decode(e.decoder, pl, addrTo(&e.number), i) == end
}

// isBase64 reports whether s is padded base64 without line breaks.
func isBase64(s string) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	padding := strings.TrimLeft(s, alphabet)
	return len(s)%4 == 0 && strings.HasPrefix("==", padding)
}

// syntaxErrorBytes returns about what encoding/json allocates to report the
// error in text, which is not valid. On v2 that is the path to the error.
func syntaxErrorBytes(text string) int64 {
	if !fields.OnV2 {
		return 0
	}
	start, _ := scan.Next(text, 0)
	path, _ := pathToError(text, start, 0)
	return textCopies * path
}

// pathToError is like scan.Skip. If next is scan.Bad, it also returns the
// length of the keys on the way to the error.
func pathToError(s string, i, depth int) (path int64, next int) {
	c := scan.At(s, i)
	if c != '[' && c != '{' || depth >= scan.MaxDepth {
		return 0, scan.Skip(s, i, depth)
	}
	closer := c + ('}' - '{')
	i, more := scan.Open(s, i, closer)
	for more {
		key := ""
		if c == '{' {
			end := scan.SkipString(s, i)
			if end < 0 {
				return 0, scan.Bad
			}
			key, i = s[i:end], scan.Colon(s, end)
		}
		path, i = pathToError(s, i, depth+1)
		if i, more = scan.More(s, i, closer); i < 0 {
			return path + unquotedBytes(key), scan.Bad
		}
	}
	return 0, i
}
