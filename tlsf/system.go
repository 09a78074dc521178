package tlsf

import (
	"errors"
	"runtime"

	"github.com/quarry/quarry/internal/osmem"
)

// takeFromOS returns addresses for up to limit bytes, of which the first size are
// ready for use. The rest is protected until the heap grows into it, so it does
// not count toward ulimit -d, and mlockall does not make it resident.
func takeFromOS(size, limit int) ([]byte, error) {
	if size == limit {
		return osmem.Map(wholePages(size))
	}
	mapping, err := reserve(wholePages(size), wholePages(limit))
	if err != nil {
		return nil, err
	}
	if err := makeUsable(mapping[:wholePages(size)]); err != nil {
		return nil, errors.Join(err, osmem.Unmap(mapping))
	}
	return mapping, nil
}

// reserve returns from least to most bytes of addresses. If the OS refuses most,
// it takes at most half of what is left. The heap may never use them, and the Go
// runtime ends the program when it finds no addresses for itself.
func reserve(least, most int) ([]byte, error) {
	mapping, err := osmem.Reserve(most, 0)
	if err == nil || osmem.OnGoHeap {
		return mapping, err
	}
	for n := most / 2; n > 2*least; n /= 2 {
		if probe, err := osmem.Reserve(wholePages(n), 0); err == nil {
			if err := osmem.Unmap(probe); err != nil {
				return nil, err
			}
			return osmem.Reserve(wholePages(n/2), 0)
		}
	}
	return osmem.Reserve(least, 0)
}

// makeUsable prepares reserved pages, of which there may be none, for use.
func makeUsable(pages []byte) error {
	if len(pages) == 0 {
		return nil
	}
	if err := osmem.Unprotect(pages); err != nil {
		return err
	}
	return osmem.Commit(pages)
}

// unmapWhenDropped has the GC unmap a region from the OS, if the region becomes
// unreachable while it has no live block. A method that can free the last block
// must therefore keep the region alive until it has finished writing to it.
//
// This is a finalizer, not a cleanup, because it must read the region. It is set on
// the region, not on the Heap, so that a program can set its own finalizer there.
func unmapWhenDropped(r *region) {
	if osmem.OnGoHeap {
		return
	}
	runtime.SetFinalizer(r, func(r *region) {
		if first := *r.header(0); first == r.tag|uint64(r.end)|freeBit {
			_ = r.unmap() // there is no caller to report a failure to
		}
	})
}

// unmap gives a region from the OS back, with the addresses reserved for its growth.
func (r *region) unmap() error {
	runtime.SetFinalizer(r, nil)
	return osmem.Unmap(r.whole[:cap(r.whole)])
}

func wholePages(n int) int {
	page := osmem.PageSize()
	return (n + page - 1) &^ (page - 1)
}
