package arenahttp

import (
	"bytes"
	"context"
	"net/http"
	"reflect"
	"unsafe"
)

// A request gets a new context only by being copied. This file keeps the server
// and outer middleware from noticing that the handler has a copy.

// innerRequest returns a copy of r with ctx.
func innerRequest(ctx context.Context, r *http.Request) *http.Request {
	// HTTP/1 puts undeclared trailers in a new map of r's, unless r has one.
	if r.Trailer == nil && len(r.TransferEncoding) > 0 {
		r.Trailer = http.Header{}
	}
	return r.WithContext(ctx)
}

// A requestField is the place of one field in an http.Request.
type requestField struct {
	typ          reflect.Type
	offset, size uintptr
}

var requestFields = func() (all []requestField) {
	for f := range reflect.TypeFor[http.Request]().Fields() {
		all = append(all, requestField{f.Type, f.Offset, f.Type.Size()})
	}
	return all
}()

// copyChanges gives outer each field that the handler has changed, such as a parsed
// form, whose files the server removes. It writes no other field, since goroutines
// of outer middleware may be reading those.
//
// It needs package unsafe because the fields behind PathValue are not exported.
// Fields are compared as bytes, but copied as their types, for the GC's sake.
func copyChanges(outer, before, after *http.Request) {
	was, is := bytesOf(before), bytesOf(after)
	if bytes.Equal(was, is) {
		return
	}
	for _, f := range requestFields {
		if !bytes.Equal(was[f.offset:][:f.size], is[f.offset:][:f.size]) {
			f.in(outer).Set(f.in(after))
		}
	}
}

func bytesOf(r *http.Request) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(r)), unsafe.Sizeof(*r))
}

func (f requestField) in(r *http.Request) reflect.Value {
	return reflect.NewAt(f.typ, unsafe.Add(unsafe.Pointer(r), f.offset)).Elem()
}
