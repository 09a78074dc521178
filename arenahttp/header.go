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

// A snapshot lists a header's fields. Snapshots are pooled, so that taking one
// allocates nothing however large the header is.
type snapshot struct{ fields []field }

var spareSnapshots = sync.Pool{New: func() any { return new(snapshot) }}

func takeSnapshot(h http.Header) *snapshot {
	s := spareSnapshots.Get().(*snapshot)
	for name, values := range h {
		s.fields = append(s.fields, field{name, values})
	}
	return s
}

// restore makes the fields the only entries of h. Clearing h first makes sure
// that it keeps none of its old keys, which may be equal strings in an arena.
func (s *snapshot) restore(h http.Header) {
	clear(h)
	for _, f := range s.fields {
		h[f.name] = f.values
	}
}

func (s *snapshot) release() {
	clear(s.fields)
	s.fields = s.fields[:0]
	spareSnapshots.Put(s)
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
	s := takeSnapshot(h)
	defer s.release()
	bytes, values := 0, 0
	for _, f := range s.fields {
		bytes += bytesOutside(known, f.name)
		for _, v := range f.values {
			bytes += bytesOutside(known, v)
		}
		values += len(f.values)
	}

	b := spareBlocks.Get().(*blocks)
	b.reserve(bytes, values)
	start := b.text.Len()
	for i, f := range s.fields {
		s.fields[i] = field{b.copyString(f.name, known), b.copyList(f.values, known)}
	}
	copied = b.text.String()[start:]
	spareBlocks.Put(b)
	s.restore(h)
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

// These are the least sizes of a block.
const (
	// textBlock is small because HTTP/2's compression table keeps a
	// connection's latest header values, and each value keeps its block.
	textBlock = 1024 // bytes
	listBlock = 128  // strings
)

var spareBlocks = sync.Pool{New: func() any { return new(blocks) }}

// reserve makes room for so many bytes and values, in one block of each kind.
// A new block has room for several such headers, so that even large ones cost
// less than one allocation for each response.
func (b *blocks) reserve(bytes, values int) {
	if b.text.Cap()-b.text.Len() < bytes {
		b.text.Reset()
		b.text.Grow(max(3*bytes, textBlock))
	}
	if cap(b.lists)-len(b.lists) < values {
		b.lists = make([]string, 0, max(8*values, listBlock))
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
