package arenahttp

import (
	"net/http"
	"strings"
	"sync"
	"unsafe"
)

// A field is one entry of an http.Header.
type field struct {
	name   string
	values []string
}

// usualFields is how many fields are listed on the stack, with no allocation.
const usualFields = 32

func appendFields(fields []field, h http.Header) []field {
	for name, values := range h {
		fields = append(fields, field{name, values})
	}
	return fields
}

// setFields makes fields the only entries of h. Clearing h first makes sure
// that it keeps none of its old keys, which may be equal strings in an arena.
func setFields(h http.Header, fields []field) {
	clear(h)
	for _, f := range fields {
		h[f.name] = f.values
	}
}

// copyToHeap replaces every name, value and list of values in h with a copy on
// the heap. Strings that lie in known, the result of an earlier call, stay. It
// returns the text that it copied, which is empty if there was none.
//
// It never writes to a list of values, because responses may share one.
func copyToHeap(h http.Header, known string) (copied string) {
	if len(h) == 0 {
		return ""
	}
	var room [usualFields]field
	fields := appendFields(room[:0], h)
	bytes, values := 0, 0
	for _, f := range fields {
		bytes += bytesOutside(known, f.name)
		for _, v := range f.values {
			bytes += bytesOutside(known, v)
		}
		values += len(f.values)
	}

	b := spareBlocks.Get().(*blocks)
	b.reserve(bytes, values)
	start := b.text.Len()
	for i, f := range fields {
		fields[i] = field{b.copyString(f.name, known), b.copyList(f.values, known)}
	}
	copied = b.text.String()[start:]
	spareBlocks.Put(b)
	setFields(h, fields)
	return copied
}

// bytesOutside returns 0 if the bytes of s are part of those of text, and
// otherwise len(s). It needs package unsafe only to compare the two addresses,
// and follows neither. A text is on the heap, where addresses do not change.
func bytesOutside(text, s string) int {
	offset := uintptr(unsafe.Pointer(unsafe.StringData(s))) - uintptr(unsafe.Pointer(unsafe.StringData(text)))
	if offset < uintptr(len(text)) {
		return 0
	}
	return len(s)
}

// blocks are heap memory that the copies of several responses are cut from. No
// part of a block is handed out twice.
type blocks struct {
	text  strings.Builder
	lists []string
}

const (
	// textBlock is small because HTTP/2's compression table keeps a
	// connection's latest header values, and each value keeps its block.
	textBlock = 1024 // bytes
	listBlock = 128  // strings

	trailerRoom = 256 // bytes that a new block has left after a large header
)

var spareBlocks = sync.Pool{New: func() any { return new(blocks) }}

// reserve makes room for so many bytes and values, in one block of each kind.
func (b *blocks) reserve(bytes, values int) {
	if b.text.Cap()-b.text.Len() < bytes {
		b.text.Reset()
		b.text.Grow(max(bytes+trailerRoom, textBlock))
	}
	if cap(b.lists)-len(b.lists) < values {
		b.lists = make([]string, 0, max(values, listBlock))
	}
}

func (b *blocks) copyString(s, known string) string {
	if s == "" {
		return "" // even an empty string has an address
	}
	if bytesOutside(known, s) == 0 {
		return s
	}
	start := b.text.Len()
	b.text.WriteString(s)
	return b.text.String()[start:]
}

func (b *blocks) copyList(values []string, known string) []string {
	switch {
	case values == nil: // a reverse proxy tells nil from empty
		return nil
	case len(values) == 0:
		return []string{}
	}
	start := len(b.lists)
	for _, v := range values {
		b.lists = append(b.lists, b.copyString(v, known))
	}
	return b.lists[start:len(b.lists):len(b.lists)]
}
