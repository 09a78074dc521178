package tlsf

import (
	"errors"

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
// it takes at most half of what the process has left, because the Go runtime ends
// the program when it finds no addresses for itself.
func reserve(least, most int) ([]byte, error) {
	mapping, err := osmem.ReserveProtected(most, 0)
	if err == nil || osmem.OnGoHeap {
		return mapping, err
	}
	for n := most / 2; n > 2*least; n /= 2 {
		if probe, err := osmem.ReserveProtected(wholePages(n), 0); err == nil {
			if err := osmem.Unmap(probe); err != nil {
				return nil, err
			}
			return osmem.ReserveProtected(wholePages(n/2), 0)
		}
	}
	return osmem.ReserveProtected(least, 0)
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

func wholePages(n int) int {
	page := osmem.PageSize()
	return (n + page - 1) &^ (page - 1)
}
