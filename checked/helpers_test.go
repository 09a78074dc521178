package checked_test

import (
	"io"
	"strings"
	"testing"
	"unsafe"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/checked"
	"github.com/quarry/quarry/offheap"
	"github.com/quarry/quarry/tlsf"
)

func newTLSF(t testing.TB, size int64) *tlsf.Heap {
	t.Helper()
	h, err := tlsf.New(tlsf.Options{Size: size})
	closeLater(t, h, err)
	return h
}

func newOffheap(t testing.TB, limit int64) *offheap.Heap {
	t.Helper()
	h, err := offheap.New(offheap.Options{Limit: limit})
	closeLater(t, h, err)
	return h
}

// closeLater ignores the error of Close: these tests leak and damage on purpose.
func closeLater(t testing.TB, c io.Closer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
}

func newChecked(t testing.TB) *checked.Allocator {
	return checked.Wrap(newTLSF(t, 1<<20), checked.Options{})
}

func alloc(t testing.TB, a quarry.Allocator, size int) []byte {
	t.Helper()
	b, err := a.Alloc(size, 0)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// at reaches outside b, as C or assembly can. The offset must stay within the
// header and footer, which are part of the same block of the parent.
func at(b []byte, offset int) *byte {
	return (*byte)(unsafe.Add(unsafe.Pointer(&b[0]), offset))
}

// wantInOrder checks that a report has each of parts, one after another.
func wantInOrder(t *testing.T, report string, parts ...string) {
	t.Helper()
	rest := report
	for _, part := range parts {
		var ok bool
		if _, rest, ok = strings.Cut(rest, part); !ok {
			t.Fatalf("want %q, in order, in:\n%s", parts, report)
		}
	}
}
